"""Stopping a task, and handing its thread to a new one. Callers hold the task's lock."""

from bot.domain.signals import Signal
from bot.store.database import Tx
from bot.store.tables import MailKind, Status, Task
from bot.turns.lifecycle import halt
from bot.turns.mailbox import is_same, reminders_in, set_status, unfinished_turn, waiting_mail
from bot.turns.station import Station


def stop(tx: Tx, station: Station, task: Task, by: Signal) -> bool:
    """End the turn, and drop what its speaker and the stopper have waiting. Others still get their answers.

    Returns whether there was anything to stop.
    """
    turn = unfinished_turn(tx, task)
    waiting = waiting_mail(tx, task)
    silenced = [by.author, *([turn.author] if turn else [mail.signal.author for mail in waiting[:1]])]
    dropping = [
        mail
        for mail in waiting
        if mail.kind is not MailKind.MESSAGE
        or (mail.at <= by.at and any(is_same(mail.signal.author, each) for each in silenced))
    ]
    return halt(tx, station, task, dropping)


def cancel_reminders(tx: Tx, task: Task) -> int:
    for alarm in (alarms := reminders_in(tx, task)):
        tx.delete(alarm)
    return len(alarms)


def close(tx: Tx, station: Station, task: Task, by: Signal) -> None:
    """Stop the task, and free its thread for another."""
    stop(tx, station, task, by)
    task.open_thread = None
    if task.status not in (Status.RUNNING, Status.QUEUED):
        set_status(task, Status.DONE)
    tx.flush()
