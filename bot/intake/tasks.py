"""Finding or starting the task that a signal belongs to."""

from dataclasses import replace
from datetime import UTC, datetime

from bot.domain.signals import BotId, Signal
from bot.policy.admission import speaker_of
from bot.policy.model import Location
from bot.policy.selection import route
from bot.store.database import Tx
from bot.store.tables import AT_REST, Mail, MailKind, Status, Task, new_id
from bot.turns import control
from bot.turns.lifecycle import has_their_share
from bot.turns.mailbox import deliver, set_status
from bot.turns.station import Station

_THE_BEGINNING = datetime.fromtimestamp(0, UTC)


def mail_to_task(
    tx: Tx,
    station: Station,
    bot: BotId,
    signal: Signal,
    location: Location,
    task: Task | None,
    kind: MailKind = MailKind.MESSAGE,
) -> Task:
    """`task` is the thread's latest, if it has had one."""
    if task and task.open_thread and task.folder != location.folder:
        # The manifest has moved this place to another space, and the transcript must not go with it.
        control.close(tx, station, task, signal)
    if not (task and task.open_thread):
        routed = route(station.workspace, station.selection, location.channel, signal.text)
        signal = replace(signal, text=routed.text)
        task = Task(
            id=(id := new_id()),
            root=id,
            bot=bot,
            thread=signal.thread,
            open_thread=signal.thread,
            signal=signal.id,
            place=signal.place,
            channel=location.channel,
            folder=location.folder,
            agent=routed.agent,
            route=routed.reason,
            # After `!new`, to read the thread again would bring back just what was to be left behind.
            unread_since=_THE_BEGINNING if signal.follows and not task else None,
        )
        tx.add(task)
    task.place, task.channel = signal.place, location.channel
    mail = Mail(task=task.id, kind=kind, signal=signal, at=signal.at)
    account = speaker_of(station.workspace, signal.place, signal.author).account
    if task.status in AT_REST and has_their_share(tx, station, account):
        # A nudge would only find the same, and other people's would have to queue behind it.
        tx.add(mail)
        task.held_for = account
        set_status(task, Status.QUEUED)
    else:
        deliver(tx, station.queue, task, mail)
    return task
