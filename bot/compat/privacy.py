"""The released `Holdings`, whose fields came in another order."""

from typing import Any

from bot.privacy.records import PersonalRecords


class Holdings(PersonalRecords):
    def __init__(
        self,
        mail: Any,
        tasks: Any,
        turns: Any,
        reminders: Any,
        approvals: Any,
        receipts: Any,
        events: Any,
        spending: Any,
        direct_spaces: Any,
        attachments: Any,
    ) -> None:
        elsewhere = (reminders, receipts, events, spending, direct_spaces, attachments)
        super().__init__(mail, tasks, turns, approvals, *elsewhere)
