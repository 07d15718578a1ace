"""Files that people attach, saved where the agent can read them: `attachments/` in its space."""

import asyncio
import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.domain.connector import CarriesFiles
from bot.domain.errors import AttachmentError
from bot.domain.signals import MAX_ATTACHMENT_BYTES, Attachment, MessageId
from bot.domain.text import one_line, plain
from bot.notes.folder import Folder
from bot.outbox.posting import post_in, post_once
from bot.store.tables import Mail, MailKind
from bot.turns.context import TurnContext

log = logging.getLogger(__name__)

ATTACHMENTS = "attachments"
TOO_LARGE = f"It is over {MAX_ATTACHMENT_BYTES >> 20} MB."
MOST_EARLIER_FILES = 5


def safe_name(name: str) -> str:
    """Return one plain, visible file name, with its ending kept."""
    last = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).name
    path = PurePosixPath(re.sub(r"[^\w.-]+", "_", last).lstrip(".-") or "file")
    return path.stem[:50] + path.suffix[:10]


async def save_attachments(context: TurnContext, mail: Sequence[Mail]) -> dict[MessageId, list[str]]:
    """Save the mail's files. Returns, for each message, a line for the model about each of its files."""
    wanted = [
        (letter, index, file) for letter in mail for index, file in enumerate(letter.signal.attachments)
    ]
    earlier = [each for each in wanted if each[0].kind is MailKind.HISTORY]
    lines: dict[MessageId, list[str]] = {}
    for letter, index, file in wanted:
        if (letter, index, file) not in earlier[:-MOST_EARLIER_FILES]:
            lines.setdefault(letter.signal.id, []).append(await _fetch(context, letter, index, file))
    return lines


async def _fetch(context: TurnContext, letter: Mail, index: int, file: Attachment) -> str:
    task, space = context.attempt.task, Folder(context.folder)
    path = f"{ATTACHMENTS}/{task.id}/{letter.id}-{index}/{safe_name(file.name)}"
    try:
        if not await asyncio.to_thread(space.status, path):
            await _save(context, file, space, path)
    except AttachmentError as error:
        if letter.kind is not MailKind.HISTORY:
            notice = f"I could not take {plain(one_line(file.name, 100))}. {error}"
            await context.db.write(lambda tx: post_once(tx, post_in(task, f"file:{path}", notice)))
        return f"[The attached {safe_name(file.name)} is not available. {error}]"
    return f"[Attached: {space.root / path}]"


async def _save(context: TurnContext, file: Attachment, space: Folder, path: str) -> None:
    if file.size > MAX_ATTACHMENT_BYTES:
        raise AttachmentError(TOO_LARGE)
    if not isinstance(context.connector, CarriesFiles):
        raise AttachmentError("Files cannot be fetched from here.")
    content = await context.connector.download(file)
    try:
        await asyncio.to_thread(lambda: space.write(path, context.secrets.redact_bytes(content)))
    except OSError as error:
        log.error("An attachment could not be saved: %s", error, extra={"task": context.attempt.task.id})
        raise AttachmentError("It could not be saved.") from error
