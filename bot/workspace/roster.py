"""Finding every charter, and among them each manifest agent's."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from bot.workspace.charters import parse_charter, tools_line
from bot.workspace.documents import Document, Files
from bot.workspace.mcp import check_server
from bot.workspace.model import CHARTERS, MANIFEST, MCP, Charter
from bot.workspace.rules import check_tool_names
from bot.workspace.spelling import suggest


def read_charters(files: Files, shared_servers: Collection[str]) -> list[Charter]:
    found = []
    for file in files.find(CHARTERS, ".md", deep=True):
        if not file.lower().endswith("/readme.md") and (charter := files.read(file, parse_charter)):
            servers = _own_servers(files.documents[file], charter.mcp_servers, shared_servers)
            found.append(replace(charter, mcp_servers=servers))
    return found


def name_charters(
    files: Files, found: list[Charter], agents: Collection[str], plugin_tools: tuple[str, ...] = ()
) -> dict[str, Charter]:
    """Return the charters by name.

    A fault in one that no manifest agent uses only warns, and leaves it out.
    """
    named = {agent: charter for agent in agents if (charter := _charter_of(agent, files, found))}
    in_use = {f"{CHARTERS}/{agent}.md" for agent in agents} | {charter.file for charter in named.values()}
    faulty: set[str] = set()
    for file, document in files.documents.items():
        if file.startswith(f"{CHARTERS}/") and file not in in_use:
            faulty.update(file for problem in document.problems if problem.severity == "error")
            document.problems = [replace(problem, severity="warning") for problem in document.problems]
    for charter in sorted(found, key=lambda charter: charter.file != f"{CHARTERS}/{charter.name}.md"):
        document = files.documents[charter.file]
        if charter.file in in_use:
            _check_manifest_agent(document, charter, plugin_tools)
        if charter.file in faulty:
            continue
        winner = named.setdefault(charter.name, charter)
        if winner.file != charter.file and charter.file not in in_use:
            document.warn("name", f"{winner.file} has this name too, and is the one in use. Rename one.")
    return named


def _charter_of(agent: str, files: Files, found: list[Charter]) -> Charter | None:
    file = f"{CHARTERS}/{agent}.md"
    if file in files.documents:
        return next((replace(charter, name=agent) for charter in found if charter.file == file), None)
    matches = [charter for charter in found if charter.name == agent]
    if len(matches) == 1:
        return matches[0]
    if matches:
        listed = ", ".join(charter.file for charter in matches)
        message = f"The charter is ambiguous: {listed} all have this name. Rename the others."
    else:
        fix = suggest(agent, (charter.name for charter in found), "Write it, or remove this agent.")
        message = f"There is no charter {file}, and no other has the name {agent!r}. {fix}"
    files.documents[MANIFEST].error(f"agents.{agent}", message)
    return None


def _check_manifest_agent(document: Document, charter: Charter, plugin_tools: tuple[str, ...]) -> None:
    if "tools.0" in document.lines:
        fix = f"Write: {tools_line(charter.tools)}" if charter.tools else "For all tools, remove it."
        document.error("tools", f"A charter's tools are a comma-separated string, not a list. {fix}")
    check_tool_names(document, "tools", charter.tools or (), plugin_tools)


def _own_servers(document: Document, servers: Mapping[str, Any], shared: Collection[str]) -> dict[str, Any]:
    for name, definition in servers.items():
        if definition is not None:
            check_server(document, "mcpServers", name, definition)
        elif name not in shared:
            fix = suggest(name, shared, "Define it there, or remove it here.")
            document.warn("mcpServers", f"{MCP} has no server {name!r}, so its tools are missing. {fix}")
    return {name: definition for name, definition in servers.items() if definition is not None}
