"""Explains why a message left no receipt, by the likeliest cause that the records allow."""

from datetime import timedelta

from sqlmodel import col, select

from bot.domain.clock import now
from bot.policy.places import platforms_in_use
from bot.reports.why.diagnosis import Diagnosis, is_running
from bot.reports.why.links import Link
from bot.store.database import Tx
from bot.store.tables import Bot
from bot.workspace import Workspace


def absence(tx: Tx | None, workspace: Workspace, link: Link) -> Diagnosis:
    """Return why a linked message has no receipt. `tx` is None where there is no database."""
    manifest, platform = workspace.manifest, link.platform
    spec = workspace.extensions.platforms[platform]
    bots = tx.exec(select(Bot).where(col(Bot.id).startswith(f"{platform}:"))).all() if tx else ()
    age = now() - (link.at or now())
    if platform not in platforms_in_use(workspace):
        reason = f"No channel names {platform}, so the station does not listen there."
        fix = spec.setup_advice
    elif not (tx and bots):
        reason = f"No station has signed in to {platform} with this database."
        fix = "Run `openstation doctor`, then `openstation serve`."
    elif link.at and link.at < min(bot.first_started for bot in bots):
        reason, fix = "It was sent before the station's first start.", "Send it again."
    elif manifest.retention and age > timedelta(days=manifest.retention.days):
        return Diagnosis("forgotten", f"Records are kept for {manifest.retention.days} days.", "")
    elif not any(is_running(tx, workspace, bot.id) for bot in bots):
        hours = manifest.limits.catch_up_hours
        reason = f"No station is running on {platform}."
        fix = f"Run `openstation serve`. It fetches what it missed in the last {hours} hours."
    else:
        reason = (
            "A station is running, and was not told of it. (Edits and the bot's own posts leave no record.)"
        )
        fix = spec.unheard_advice
    return Diagnosis("never received", reason, fix)
