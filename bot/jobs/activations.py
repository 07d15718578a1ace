"""One run of a daemon: a task of its own, which starts from the daemon's orders and its last result."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from bot.domain.clock import now
from bot.domain.connector import Announces
from bot.domain.errors import StationError
from bot.domain.signals import Addressee, Author, BotId, MessageId, Place, Platform, Signal, ThreadId
from bot.policy.places import ANY, DM, REPL, locate, places_on
from bot.store.database import Tx
from bot.store.tables import FINISHED, Mail, MailKind, Task, TaskKind, new_id
from bot.turns.mailbox import deliver
from bot.turns.station import Station
from bot.workspace.manifest import Channel
from bot.workspace.model import Orders

LONGEST_MEMORY = 4_000
MOST_REMEMBERED = 50  # People. Past that, the chain of results is dropped, and their narrowing with it.
MATCHED = "matched:"  # Opens the key of a run that a watch started.


@dataclass(frozen=True)
class Venue:
    """Where a daemon's task works and posts."""

    bot: BotId
    place: Place
    thread: ThreadId


def home_of(channel: Channel) -> Platform | None:
    """The one platform whose bot keeps a schedule: the first with a place to post at the top level of."""
    chats: tuple[Platform, ...] = ("slack", "discord")
    return next((each for each in chats if set(places_on(channel, each)) - {DM, ANY}), None)


async def venue_of(station: Station, bot: BotId, daemon: str) -> Venue | None:
    """The top level of the first place that the daemon's channel names on this bot's platform."""
    manifest, connector = station.workspace.manifest, station.connectors[bot]
    named = places_on(manifest.channels[manifest.daemons[daemon].channel], connector.platform)
    for entry in named:
        if (
            entry not in (DM, ANY)
            and isinstance(connector, Announces)
            and (found := await connector.top_level(entry))
        ):
            return Venue(bot, *found)
    return None


def is_active(tx: Tx, daemon: str) -> bool:
    """A run in someone's terminal does not count: if that was killed, it would block the daemon for ever."""
    query = select(Task.id).filter_by(daemon=daemon, kind=TaskKind.ACTIVATION)
    unfinished = query.where(col(Task.status).not_in(FINISHED), ~col(Task.bot).startswith(f"{REPL}:"))
    return bool(tx.exec(unfinished).first())


def _forerunner(tx: Tx, task: Task) -> Task | None:
    """The last run in the same folder, so that nothing crosses between spaces.

    What a watch started may repeat anyone's words, so runs of a watch and runs of a clock remember apart.
    """
    query = select(Task).filter_by(daemon=task.daemon, kind=TaskKind.ACTIVATION, folder=task.folder)
    by_watch = col(Task.key).startswith(MATCHED)
    query = query.where(by_watch if str(task.key).startswith(MATCHED) else ~by_watch)
    return tx.exec(query.order_by(col(Task.created).desc()).limit(1)).first()


def activate(
    tx: Tx,
    station: Station,
    daemon: str,
    venue: Venue,
    *,
    key: str,
    cause: str,
    triggers: Sequence[Signal] = (),
) -> Task:
    """Once for each `key`. The authors of `triggers` narrow the daemon's authority, like any contributor."""
    if task := tx.exec(select(Task).where(Task.key == key)).first():
        return task
    task = daemon_task(station, daemon, venue, TaskKind.ACTIVATION, key, cause)
    previous = _forerunner(tx, task)
    if previous and previous.result and len(previous.contributors) <= MOST_REMEMBERED:
        # Their words may be in its result, so they narrow this too.
        task.contributors = previous.contributors
    text = _briefing(station.workspace.daemons[daemon], cause, previous, quotes=bool(task.contributors))
    task.signal = triggers[0].id if triggers else task.signal
    tx.add_all(
        [task, *(Mail(task=task.id, kind=MailKind.HISTORY, signal=each, at=each.at) for each in triggers)]
    )
    deliver(tx, station.queue, task, daemon_mail(task, text))
    return task


def daemon_task(station: Station, daemon: str, venue: Venue, kind: TaskKind, key: str, cause: str) -> Task:
    if not (location := locate(station.workspace, venue.place)):
        raise StationError(f"No channel names {venue.place.id}, where the daemon {daemon} would work.")
    id = new_id()
    return Task(
        id=id,
        root=id,
        kind=kind,
        key=key,
        daemon=daemon,
        bot=venue.bot,
        thread=venue.thread,
        open_thread=None,
        signal=MessageId(key),
        place=venue.place,
        channel=location.channel,
        folder=location.folder,
        agent=station.workspace.manifest.daemons[daemon].agent,
        route=f"the daemon {daemon}: {cause}",
    )


def daemon_mail(task: Task, text: str) -> Mail:
    name = f"daemon:{task.daemon}"
    author = Author(name, name, daemon=task.daemon)
    signal = Signal(task.signal, task.place, task.thread, author, text, now(), Addressee.NOBODY)
    return Mail(task=task.id, kind=MailKind.ASSIGNMENT, signal=signal, at=signal.at)


def _briefing(orders: Orders, cause: str, previous: Task | None, *, quotes: bool) -> str:
    def listed(heading: str, items: Sequence[str]) -> str:
        return "\n- ".join([heading, *items]) if items else ""

    memory = "This is your first run."
    if previous:
        said = f"It said:\n{previous.result[:LONGEST_MEMORY]}" if previous.result and quotes else ""
        when = f"{previous.created:%Y-%m-%d %H:%M} UTC"
        memory = f"Your last run, at {when}, is {previous.status}. {said}"
    paragraphs = (
        f"You are running as the daemon {orders.id}, because {cause}. What you answer is posted.",
        f"Purpose: {orders.purpose}",
        listed("Routines:", orders.routines),
        listed("Never:", orders.deny),
        orders.policy,
        memory,
    )
    return "\n\n".join(filter(None, paragraphs))
