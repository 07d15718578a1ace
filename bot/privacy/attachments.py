"""Finding and removing the files that came with a message."""

from contextlib import suppress
from pathlib import Path

from bot.domain.nofollow import open_folder
from bot.store.tables import Mail, Task
from bot.turns.attachments import ATTACHMENTS
from bot.workspace.model import SPACES


def attachment_folders(root: Path, task: Task, mail: Mail) -> list[Path]:
    """Return the folder of each file that was saved for a message."""
    if not mail.signal.attachments:
        return []
    return list((root / SPACES / task.folder / ATTACHMENTS / task.id).glob(f"{mail.id}-*"))


def remove_attachment(folder: Path) -> None:
    """Remove `<space>/attachments/<task>/<name>`. The agent may have put a link in place of any part."""
    with suppress(OSError), open_folder(folder.parents[2], "/".join(folder.parts[-3:-1])) as parent:
        parent.remove(folder.name)
