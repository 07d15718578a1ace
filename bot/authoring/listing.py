"""What `agents list` and `agents show` say of each charter."""

from typing import Any

from bot.domain.errors import StationError
from bot.workspace.loader import Survey
from bot.workspace.manifest import Agent
from bot.workspace.model import Charter
from bot.workspace.spelling import suggest


def list_agents(found: Survey) -> list[dict[str, Any]]:
    """Describe the manifest's agents, then every other charter."""
    return [_describe(charter, agent) for charter, agent in _everyone(found)]


def show_agent(found: Survey, name: str) -> dict[str, Any]:
    for charter, agent in _everyone(found):
        if charter.name == name:
            return _describe(charter, agent) | {"prompt": charter.prompt}
    raise unknown_agent(found, name)


def unknown_agent(found: Survey, name: str) -> StationError:
    others = (charter.name for charter, _ in _everyone(found) if charter.name != name)
    fix = suggest(name, others, "See `openstation agents list` and `openstation check`.")
    return StationError(f"There is no charter for {name!r}. {fix}")


def _everyone(found: Survey) -> list[tuple[Charter, Agent | None]]:
    charters = found.workspace.charters
    wired = [
        (charters[name], agent) for name, agent in found.workspace.manifest.agents.items() if name in charters
    ]
    taken = {charter.file for charter, _ in wired}
    return [*wired, *((charter, None) for charter in found.charters if charter.file not in taken)]


def _describe(charter: Charter, agent: Agent | None) -> dict[str, Any]:
    return {
        "name": charter.name,
        "description": charter.description,
        "tools": None if charter.tools is None else list(charter.tools),
        "model": charter.model,
        "file": charter.file,
        "manifest": agent and agent.model_dump(mode="json", by_alias=True),
    }
