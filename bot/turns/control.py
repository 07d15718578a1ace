"""Stopping a task, and handing its thread to a new one. Callers hold the task's lock."""

from bot.domain.signals import Signal
from bot.store.database import Tx
from bot.store.tables import Phase, Status, Task
from bot.turns import decisions
from bot.turns.lifecycle import end
from bot.turns.mailbox import is_same, set_status, unfinished_turn, waiting_mail
from bot.turns.station import Station


def stop(tx: Tx, station: Station, task: Task, by: Signal) -> bool:
    """End the turn, and drop what its speaker and the stopper have waiting. Others still get their answers.

    Returns whether there was anything to stop.
    """
    turn = unfinished_turn(tx, task)
    silenced = [by.author, *([turn.author] if turn else [])]
    dropped = [
        mail
        for mail in waiting_mail(tx, task)
        if mail.approval or (mail.at <= by.at and any(is_same(mail.signal.author, each) for each in silenced))
    ]
    for mail in dropped:
        tx.delete(mail)
    withdrawn = decisions.withdraw(tx, task)
    if turn:
        turn.stop = True
        tx.announce(turn.id)
        if turn.phase is Phase.PAUSED:
            end(tx, station, task, turn, "stopped", status=Status.STOPPED)
    elif (dropped or withdrawn) and not waiting_mail(tx, task):
        set_status(task, Status.STOPPED)
    return bool(turn or dropped or withdrawn)


def close(tx: Tx, station: Station, task: Task, by: Signal) -> None:
    """Stop the task, and free its thread for another."""
    stop(tx, station, task, by)
    task.open_thread = None
    if task.status not in (Status.RUNNING, Status.QUEUED):
        set_status(task, Status.DONE)
    tx.flush()
