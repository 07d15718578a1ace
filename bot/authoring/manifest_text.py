"""Adding and removing a manifest's agents, so that every other byte stays as it was."""

import re
from collections.abc import Mapping

from bot.authoring.yaml_text import YamlText
from bot.domain.errors import StationError
from bot.workspace.model import MANIFEST

Entry = Mapping[str, bool | str | list[str]]


class ManifestText(YamlText):
    """The text of `openstation.yaml`, with edits to its agents."""

    def __init__(self, data: bytes) -> None:
        super().__init__(MANIFEST, data)
        if "agents" not in self._top.entries:
            raise StationError(f"{MANIFEST} has no `agents:` key of its own. Add one, and try again.")
        self._agents = self._top.entries["agents"]

    def with_agent(self, name: str, entry: Entry) -> bytes:
        return self._set(["agents", name], entry)

    def without_agent(self, name: str) -> bytes:
        entry = self._agents.entries.get(name)
        if entry is None:
            raise StationError(
                f"The agent {name!r} is merged into {MANIFEST} by an alias. Remove it by hand."
            )
        if self._agents.is_flow:
            if comma := re.search(r", *\Z", self._text[: entry.start]):
                return self._splice(comma.start(), entry.end, "")
            comma = re.match(r"\s*, *", self._text[entry.end :])
            return self._splice(entry.start, entry.end + (comma.end() if comma else 0), "")
        start = len(re.sub(r"(\r\n|\r|\n) *\Z", "", self._text[: entry.start]))
        return self._splice(start, self._end_of_block(entry.end, entry.column), "")
