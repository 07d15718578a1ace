"""Finding the folder that a run works on, and its language pack."""

import shlex
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, UndefinedError

from bot.jobs.workflows.state import Site
from bot.repos import latest_checkout
from bot.roster.packs import PACKS, detect
from bot.store.tables import Task
from bot.workspace.model import SPACES
from bot.workspace.workflows.templates import PACK, Shell

NO_PACK = "no language pack fits the files here, so name one"


class NoPack(UndefinedError):
    """A template asked for a command of the language pack, and there is none."""


def find_site(root: Path, task: Task, pack: str | None) -> Site:
    checkout = latest_checkout(root, task.folder, task.root)
    detected = detect(root / SPACES / task.folder / (checkout or ""))
    return Site(checkout=checkout, pack=pack or (detected.name if detected else None))


def pack_at(site: Site) -> dict[str, Any]:
    """Return the pack for templates. With none, its guidance is empty, and a missing command fails."""
    if not (pack := PACKS.get(site.pack or "")):
        missing = StrictUndefined(NO_PACK, exc=NoPack)
        return {**dict.fromkeys(PACK, ""), "test": missing, "lint": missing}
    return {
        **{part: getattr(pack, part) for part in PACK},
        "test": Shell(pack.test),
        "lint": Shell(pack.lint),
    }


def where(site: Site) -> str:
    return f"The checkout is in {site.checkout}." if site.checkout else ""


def in_site(site: Site, command: str) -> str:
    return f"cd {shlex.quote(site.checkout)} && {command}" if site.checkout else command
