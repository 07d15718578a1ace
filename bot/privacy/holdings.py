"""Finding everything that is stored about one person."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Text, type_coerce
from sqlmodel import col, or_, select

from bot.privacy.subject import Subject
from bot.store.database import Tx
from bot.store.tables import Alarm, Approval, DirectSpace, Event, Mail, Receipt, Spend, Task, Turn
from bot.turns.attachments import ATTACHMENTS
from bot.workspace.model import SPACES


@dataclass(frozen=True)
class Holdings:
    mail: Sequence[Mail]  # What they said, and what was asked in their name.
    tasks: Sequence[Task]  # Every task whose transcript may hold their words.
    turns: Sequence[Turn]
    reminders: Sequence[Alarm]
    approvals: Sequence[Approval]
    receipts: Sequence[Receipt]
    events: Sequence[Event]
    spending: Sequence[Spend]
    direct_spaces: Sequence[DirectSpace]
    attachments: Sequence[Path]  # Folders, one for each file.

    @property
    def names(self) -> set[str]:
        return {mail.signal.author.name for mail in self.mail} | {each.name for each in self.receipts}


def holdings_of(tx: Tx, subject: Subject) -> Holdings:
    accounts = subject.accounts
    # The text search only narrows the field. Who wrote each one is then read from the signal.
    raw = type_coerce(Mail.signal, Text)
    likely = or_(
        *(raw.icontains(account.partition(":")[2] or account, autoescape=True) for account in accounts)
    )
    mail = [
        each
        for each in tx.exec(select(Mail).where(likely).order_by(col(Mail.id)))
        if subject.is_author(each.signal.place, each.signal.author)
    ]
    roots = {tx.get_one(Task, task).root for task in {each.task for each in mail}}
    remembering = tx.exec(select(Task).where(col(Task.daemon).is_not(None)))  # Each run quotes the last.
    roots |= {
        task.root
        for task in remembering
        if any(subject.is_author(task.place, each) for each in task.contributors)
    }
    tasks = [task for root in sorted(roots) for task in tx.exec(select(Task).where(Task.root == root))]
    places = {task.id: task.place for task in tasks}
    folders = {
        task.id: subject.workspace.root / SPACES / task.folder / ATTACHMENTS / task.id for task in tasks
    }
    return Holdings(
        mail=mail,
        tasks=tasks,
        turns=tx.exec(select(Turn).where(col(Turn.account).in_(accounts))).all(),
        reminders=[
            alarm
            for alarm in tx.exec(select(Alarm))
            if alarm.signal and subject.is_author(alarm.signal.place, alarm.signal.author)
        ],
        approvals=[
            each
            for each in tx.exec(select(Approval))
            if each.task in places and subject.is_author(places[each.task], each.asker)
        ],
        receipts=tx.exec(select(Receipt).where(col(Receipt.account).in_(accounts))).all(),
        events=tx.exec(
            select(Event).where(col(Event.speaker).in_(accounts) | col(Event.person).in_(accounts))
        ).all(),
        spending=tx.exec(select(Spend).where(col(Spend.account).in_(accounts))).all(),
        direct_spaces=tx.exec(select(DirectSpace).where(col(DirectSpace.speaker).in_(accounts))).all(),
        attachments=[
            folder
            for each in mail
            if each.signal.attachments
            for folder in folders[each.task].glob(f"{each.id}-*")
        ],
    )
