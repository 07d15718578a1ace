"""Work that the operator starts from the command line."""

import logging
from dataclasses import replace

from sqlmodel import select

from bot.app.dev import run_here
from bot.app.running import Running
from bot.app.serve import connectors_for
from bot.app.setup import Setup
from bot.connectors.terminal.connector import Screen
from bot.domain.clock import now
from bot.domain.errors import DeliveryError, StationError
from bot.domain.signals import Author, BotId, MessageId, Place, Signal, ThreadId
from bot.jobs.activations import Venue, activate, venue_of
from bot.outbox.posting import post_once
from bot.policy.names import require
from bot.store.database import Tx
from bot.store.tables import Mail, Post, Status, Task, TaskKind, new_id
from bot.turns import tree
from bot.turns.control import cancel_reminders
from bot.turns.lifecycle import halt
from bot.turns.mailbox import deliver, lock, tidy, waiting_mail
from bot.turns.standing import Refused, standing_at
from bot.turns.station import Station

log = logging.getLogger(__name__)


async def add_task(live: Running, channel: str, author: Author, text: str, screen: Screen) -> Task:
    station, id = live.station, new_id()

    def start(tx: Tx, bot: BotId, place: Place, thread: ThreadId) -> Task:
        if started := tx.exec(select(Task).filter_by(thread=thread, signal=id)).first():
            return started  # A transaction is run again when the answer to its commit is lost.
        signal = tidy(Signal(MessageId(id), place, thread, author, text, now()), station.secrets)
        task = root_task(station, bot, signal, TaskKind.DELEGATED)
        tx.add(task)
        deliver(tx, station.queue, task, Mail(task=task.id, signal=signal, at=signal.at))
        return task

    return await run_here(live, channel, author, start, screen)


def root_task(station: Station, bot: BotId, signal: Signal, kind: TaskKind) -> Task:
    """A task for something said at the keyboard, which ends when it is answered."""
    try:
        standing = standing_at(station, signal.place, signal.author)
    except Refused as reason:
        raise StationError(f"You are not admitted there: {reason}. Pass --as or --person.") from None
    id = new_id()
    return Task(
        id=id,
        root=id,
        kind=kind,
        bot=bot,
        thread=signal.thread,
        open_thread=None,
        signal=signal.id,
        place=signal.place,
        channel=standing.location.channel,
        folder=standing.location.folder,
        agent=standing.agent,
        route="from the command line",
    )


def delegate(tx: Tx, station: Station, parent_id: str, agent: str, text: str, key: str) -> Task:
    """In the name of whoever last spoke to the parent. It runs where its root does."""
    require("agent", agent, station.workspace.charters, fix="add it with `openstation agents add`")
    parent = lock(tx, parent_id)
    orders = replace(tree.orders_of(tx, parent), text=station.secrets.redact(text))
    child = tree.spawn(tx, station.queue, parent, agent, orders, key=key)
    if parent.status not in (Status.QUEUED, Status.RUNNING):
        parent.status, parent.reports = Status.WAITING, True
    return child


def stop(tx: Tx, station: Station, task_id: str) -> bool:
    task = lock(tx, task_id)
    had_reminders = not task.parent and cancel_reminders(tx, task) > 0
    return halt(tx, station, task, waiting_mail(tx, task)) or had_reminders


async def run_daemon(live: Running, setup: Setup, daemon: str, screen: Screen) -> Task:
    """Run it in this process, and then post what it says as its schedule would."""
    station, venue = live.station, await _open_venue(live, setup, daemon)
    key = f"{daemon}@{new_id()}"

    def start(tx: Tx, bot: BotId, place: Place, thread: ThreadId) -> Task:
        here = Venue(bot, venue.place if venue else place, thread)
        return activate(tx, station, daemon, here, key=key, cause="it was run by hand")

    channel = station.workspace.manifest.daemons[daemon].channel
    # Whoever is at the keyboard needs to be admitted there, to stop the run and to decide its approvals.
    roles = station.workspace.manifest.channels[channel].roles or ("member",)
    task = await run_here(live, channel, Author("operator", "operator", frozenset(roles[:1])), start, screen)
    if venue and task.result and task.status is Status.DONE:
        post = Post(
            bot=venue.bot, thread=venue.thread, task=task.id, key=f"run:{task.id}", markdown=task.result
        )
        await station.db.write(post_once, post)
        await station.outbox.flush()
    return task


async def _open_venue(live: Running, setup: Setup, daemon: str) -> Venue | None:
    """Signs in only to post: it takes neither the bot's messages nor its work."""
    for connector in connectors_for(setup):
        live.connectors.append(connector)
        try:
            live.station.connectors[bot := await connector.open()] = connector
            if venue := await venue_of(live.station, bot, daemon):
                return venue
        except (StationError, DeliveryError) as error:
            log.warning("The result will not be posted on %s: %s", connector.platform, error)
    return None
