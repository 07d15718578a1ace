"""Finding the folder that a run works on, and its language pack."""

import shlex
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined

from bot.jobs.workflows.state import Site
from bot.repos import latest_checkout
from bot.roster.packs import PACKS, detect
from bot.store.tables import Task
from bot.workspace.model import SPACES
from bot.workspace.workflows.templates import PACK, Shell

NO_PACK = "no language pack fits the files here, so name one"


def find_site(root: Path, task: Task, pack: str | None) -> Site:
    checkout = latest_checkout(root, task.folder, task.root)
    detected = detect(root / SPACES / task.folder / (checkout or ""))
    return Site(checkout=checkout, pack=pack or (detected.name if detected else None))


def pack_at(site: Site) -> dict[str, Any]:
    """As templates see it. With no pack its guidance is empty, but a missing command must never pass."""
    if not (pack := PACKS.get(site.pack or "")):
        missing = StrictUndefined(NO_PACK)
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
