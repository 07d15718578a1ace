"""A folder's instruction files, such as CLAUDE.md."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from bot.workspace.model import INSTRUCTION_FILES
from bot.workspace.text import Unreadable, read_text, real

log = logging.getLogger(__name__)


def read_instructions(folder: Path) -> str:
    """Return the text of a folder's instruction files.

    Never raises, and never follows a link out of the folder: an agent may have planted it.
    """
    texts = []
    home = real(folder)
    for name in INSTRUCTION_FILES:
        path = real(home / name)
        if not os.path.lexists(path):
            continue
        # Only to a sibling: a subfolder could be swapped for a link between this check and the read.
        if path.parent != home:
            log.warning("%s is ignored, since it links out of its folder.", folder / name)
            continue
        try:
            texts.append(read_text(path, follow_link=False))
        except Unreadable as error:
            log.warning("%s is ignored. %s", folder / name, error)
    return join_instructions(texts)


def join_instructions(texts: Iterable[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, map(str.strip, texts))))
