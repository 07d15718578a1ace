"""Reads profiles, whose format is our own and so a strict one."""

import json
from pathlib import PurePosixPath

from bot.workspace.charters import TOOL
from bot.workspace.documents import Document
from bot.workspace.frontmatter import split_frontmatter
from bot.workspace.manifest import Strict
from bot.workspace.model import Profile
from bot.workspace.rules import check_tool_names
from bot.workspace.scalars import Text, is_blank
from bot.workspace.validation import validate
from bot.workspace.yaml_files import parse_yaml

NO_AUTHORITY = "A profile carries no authority. Put claudeSettings on a person, a space or an agent."


class Frontmatter(Strict):
    """The keys at the top of a profile."""

    tools: tuple[Text, ...] = ()
    model: Text | None = None


def parse_profile(document: Document, plugin_tools: tuple[str, ...] = ()) -> Profile | None:
    front, prompt = split_frontmatter(document.text)
    data = parse_yaml(document, front or "")
    tools = data.get("tools", []) if isinstance(data, dict) else []
    if not tools or isinstance(tools, str):
        written = TOOL.findall(tools) if isinstance(tools, str) and not is_blank(tools) else []
        example = json.dumps(written or ["Read", "Glob", "Grep"])
        document.error(
            "tools", f"A profile needs tools, as a YAML list of at least one. Write: tools: {example}"
        )
        data = data | {"tools": []} if isinstance(data, dict) else data
    fields = validate(
        Frontmatter, data, document, dict.fromkeys(("claudeSettings", "permissions"), NO_AUTHORITY)
    )
    if fields is None:
        return None
    for at, tool in enumerate(fields.tools):
        if len(several := TOOL.findall(tool)) > 1:
            document.error(f"tools.{at}", f"Each tool is an item of its own. Write: {json.dumps(several)}")
        else:
            check_tool_names(document, f"tools.{at}", [tool], plugin_tools)
    model = None if fields.model == "inherit" else fields.model
    return Profile(PurePosixPath(document.file).stem, document.file, prompt, fields.tools, model)
