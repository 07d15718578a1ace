"""`agents export codex`: the workspace's charters as Codex's custom agents."""

import re
import tomllib
from pathlib import Path

import tomli_w

from bot.authoring.changes import exclusively
from bot.authoring.copies import Copied, Copier
from bot.policy.tools import offered
from bot.workspace.documents import Files
from bot.workspace.loader import survey
from bot.workspace.model import Charter
from bot.workspace.text import Unreadable, read_text

FOLDER = ".codex/agents"
HEADING = "# Written by `openstation agents export codex`. Once edited, it is no longer refreshed.\n"
WRITERS = ("Edit", "Write", "NotebookEdit", "Bash", "Agent")


def export_agents(root: Path) -> Copied:
    with exclusively(root):
        before = survey(root)
        charters = before.workspace.charters
        copier = Copier(root)
        present = {file: _name_in(root / file) for file in Files(root).find(FOLDER, ".toml", deep=True)}
        theirs = {name: file for file, name in present.items() if not copier.is_unedited(file)}
        owners: dict[str, str] = {}  # By file, without case, as some disks see it.
        # A name that needs no change to be a file's has first call on that file.
        for name in sorted(charters, key=lambda name: (_stem(name) != name, name)):
            file = f"{FOLDER}/{_stem(name)}.toml"
            if not charters[name].prompt:
                copier.skip(name, file, "Codex needs instructions, and this charter has none")
            elif (owner := owners.setdefault(file.casefold(), name)) != name:
                copier.skip(name, file, f"{name!r} and {owner!r} would share it. Rename one")
            elif theirs.get(name, file) != file:
                copier.give_way(name, file, theirs[name])
            else:
                copier.put(name, file, _as_toml(charters[name]))
        for file, declared in present.items():
            if file.casefold() not in owners:
                copier.withdraw(declared or "", file, "it has no charter any more")
        return copier.finish(before)


def _as_toml(charter: Charter) -> str:
    """Return a charter as a Codex agent.

    Codex refuses keys that it does not know, and has neither Claude Code's tools nor its models.
    """
    fields = {
        "name": charter.name,
        "description": charter.description or charter.name,
        "developer_instructions": charter.prompt,
    }
    if not offered(charter.tools, WRITERS, charter.disallowed_tools):
        fields["sandbox_mode"] = "read-only"
    text = HEADING + tomli_w.dumps(fields, multiline_strings=True)
    return text.encode(errors="replace").decode()  # A name may come from a file name that is not UTF-8.


def _stem(name: str) -> str:
    """Return a file name for an agent.

    Codex goes by the `name` inside, so the file's own need only be safe.
    """
    return re.sub(r"[^\w-]+", "-", name).encode()[:200].decode(errors="ignore").strip("-") or "agent"


def _name_in(path: Path) -> str | None:
    try:
        name = tomllib.loads(read_text(path)).get("name")
    except (Unreadable, ValueError, RecursionError):
        return None
    return name.strip() if isinstance(name, str) else None
