"""Policy, applied to someone in some place as things are now. Nothing that it decides is ever stored."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.domain.signals import Author, Place, Signal
from bot.notes.model import Provenance
from bot.policy import layering
from bot.policy.admission import refusal_reason, speaker_of
from bot.policy.authority import allows_by_name
from bot.policy.model import Location, Speaker, TurnConfig
from bot.policy.places import locate
from bot.store.tables import Event, Task, TaskKind
from bot.turns.station import Station
from bot.workspace import read_instructions
from bot.workspace.model import SPACES


class Refused(Exception):
    """The speaker has no standing here, for the reason given."""


@dataclass(frozen=True)
class Standing:
    speaker: Speaker
    location: Location
    agent: str
    payer: str  # The root task's agent, since cost follows the root.
    brief: TurnConfig
    task: str | None

    def may_use(self, station_tool: str) -> bool:
        return allows_by_name(self.brief.authority, f"mcp__station__{station_tool}")

    def provenance(self, signal: Signal, *, by_agent: bool) -> Provenance:
        agent = self.agent if by_agent else None
        return Provenance(self.speaker.account, self.speaker.name, signal.at, agent, signal.link)

    def event(self, kind: str, result: str, subject: str, detail: str = "") -> Event:
        return Event(
            kind=kind,
            result=result,
            speaker=self.speaker.id,
            person=self.speaker.person,
            channel=self.location.channel,
            space=self.location.folder,
            agent=self.agent,
            task=self.task,
            files=self.brief.authority.files,
            subject=subject,
            detail=detail,
        )


def standing_at(station: Station, place: Place, author: Author, task: Task | None = None) -> Standing:
    """One person's own standing: for what they do themselves, with no model and nobody else's words."""
    return _resolve(station, place, author, task, contributors=())


def standing_in(station: Station, task: Task, author: Author) -> Standing:
    """A turn's standing, narrowed by everyone whose words the task holds."""
    standing = _resolve(station, task.place, author, task, task.contributors)
    if standing.location.folder != task.folder:
        raise Refused("this place has moved to another space since the conversation began")
    return standing


def agent_of(station: Station, task: Task | None) -> str:
    """Under `--route` a conversation keeps its agent. Otherwise the process's one agent answers them all."""
    if task and task.kind is not TaskKind.CONVERSATION:
        return task.agent
    if task and station.selection.route and task.agent in station.workspace.manifest.agents:
        return task.agent
    return station.selection.agent


def _resolve(
    station: Station, place: Place, author: Author, task: Task | None, contributors: Iterable[Author]
) -> Standing:
    workspace, agent = station.workspace, agent_of(station, task)
    speaker = speaker_of(workspace, place, author)
    if not (location := locate(workspace, place)):
        raise Refused("no channel names this place")
    if reason := refusal_reason(workspace, location, speaker):
        raise Refused(reason)
    lineage = task.lineage if task else ()
    payer = lineage[0] if lineage else agent
    if payer not in workspace.manifest.agents or not {agent, *lineage} <= workspace.charters.keys():
        raise Refused("an agent of this task is no longer in the workspace")
    brief = layering.brief(
        workspace,
        agent=agent,
        fallback_profile=station.selection.fallback_profile,
        location=location,
        speaker=speaker,
        contributors=[speaker_of(workspace, place, other) for other in contributors],
        space_instructions=read_instructions(workspace.root / SPACES / location.folder),
        lineage=lineage,
    )
    return Standing(speaker, location, agent, payer, brief, task.id if task else None)
