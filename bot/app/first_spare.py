"""Getting a Claude Code process ready for the first message after a start.

A process serves one space and one authority, so this is a guess. A wrong one costs an idle process.
"""

import asyncio
import logging
from collections.abc import Iterator
from itertools import chain

from bot.app.station import Station
from bot.domain.signals import Author, BotId, MessageId, Place, Platform, ThreadId
from bot.engine import pool
from bot.engine.contract import Request
from bot.notes.question import Question
from bot.policy.places import is_chat
from bot.policy.selection import route
from bot.tasks.guessing import imagined_attempt, latest_speaker
from bot.tasks.tree import NewTask, Origin, unsaved
from bot.turns.access import AccessDenied
from bot.turns.offer import Offer
from bot.turns.space_notes import SpaceNotes

log = logging.getLogger(__name__)

_SAMPLE = "When is the launch?"


async def start_first_spare(station: Station, bot: BotId, platform: Platform) -> None:
    """Start a spare for whoever spoke last, or else for the first person in the first channel."""
    if not is_chat(station.workspace, platform):  # Elsewhere nobody notices half a second.
        return
    await asyncio.sleep(pool.LULL_SECONDS)  # Connecting, and catching up, go first.
    try:
        latest = await station.db.read(latest_speaker, bot, station.types.conversation_kind)
        for place, author in chain([latest] if latest else [], _listed(station, platform)):
            if request := await _request_of(station, bot, place, author):
                await station.engine.start_spare(request)
                return
    except Exception as error:  # The first turn will meet the same, and report it.
        log.debug("No spare process is made for the first message: %r", error)


def _listed(station: Station, platform: Platform) -> Iterator[tuple[Place, Author]]:
    """Yield each channel's places with each person in people.yaml, admitted there or not."""
    workspace = station.workspace
    for channel in workspace.manifest.channels:
        for entry in station.entries_of(channel, platform):
            place = Place(platform, entry, entry[1:] if entry.startswith("#") else None)
            for name, person in workspace.people.items():
                if id := person.id_on(platform):
                    yield place, Author(id, name)


async def _request_of(station: Station, bot: BotId, place: Place, author: Author) -> Request | None:
    """Return what the engine would be asked in a new thread of theirs, or None if they are refused there."""
    resolver = station.resolver
    try:
        location = resolver.admit(place, author)
        routed = route(station.workspace, station.selection, location.channel, "")
        origin = Origin(bot, place, ThreadId(""), MessageId(""), location.channel, location.folder)
        task = unsaved(origin, NewTask(resolver.conversation_kind, routed.agent, routed.reason))
        access = await resolver.turn_access(task, author)
    except AccessDenied:
        return None
    context = station.turn_context(imagined_attempt(task, author, access.speaker.account), access)
    await _warm_up_search(context.notes)
    return (await Offer.of(context, station.tools)).request("")


async def _warm_up_search(notes: SpaceNotes) -> None:
    """Have the patterns compiled and the space's index opened, which the first message would wait for."""
    await notes.opening_hits(_SAMPLE)
    await asyncio.to_thread(Question.parse, _SAMPLE)
