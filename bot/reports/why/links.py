"""From the link to a message to its receipts. Hosts are not looked at, since they differ by customer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col, select

from bot.domain.errors import StationError
from bot.domain.signals import MessageId, Platform
from bot.store.database import Tx
from bot.store.tables import Bot, Receipt

LONGEST = 2000

_LINEAR = re.compile(r"//[^/]+(?:/[^/]+)?/issue/(\w+-[0-9]+)(?:[/?][^#]*)?(?:#(?:comment-(\w{8}))?.*)?$")
_GITHUB = re.compile(r"//[^/]+/([\w.-]+/[\w.-]+)/(?:issues|pull)/([0-9]+)(?:[/?][^#]*)?(?:#(.*))?$")


@dataclass(frozen=True)
class Link:
    url: str
    platform: Platform
    message: MessageId | None = None  # Only a chat platform's link gives these two away.
    at: datetime | None = None

    def receipts(self, tx: Tx) -> Sequence[Receipt]:
        bots = tx.exec(select(Bot.id).where(col(Bot.id).startswith(f"{self.platform}:"))).all()
        query = select(Receipt).where(col(Receipt.bot).in_(bots)).order_by(col(Receipt.at))
        if self.message:
            return tx.exec(query.where(Receipt.message == self.message)).all()
        wanted = _on_tracker(self.url)
        assert wanted
        near = tx.exec(query.where(col(Receipt.link).icontains(wanted[1], autoescape=True)))
        return [each for each in near if _on_tracker(each.link or "") == wanted]


def parse(text: str) -> Link:
    url = text.strip().strip("<>")
    if len(url) <= LONGEST:
        if found := _on_tracker(url):
            return Link(url, found[0])
        if "/channels/" in url:
            from bot.connectors.discord.setup import permalink as on_discord

            if posted := on_discord(url):
                return Link(url, "discord", posted.message, posted.at)
        else:
            from bot.connectors.slack.setup import permalink as on_slack

            if posted := on_slack(url):
                return Link(url, "slack", posted.message, posted.at)
    raise StationError(
        "That is not a link to a message in Slack, Discord, GitHub or Linear. "
        "Choose Copy link in the message's own menu, and put it in quotes."
    )


def _on_tracker(url: str) -> tuple[Platform, str, str] | None:
    """What all spellings of one link share: an issue's title changes, and a comment is on several tabs."""
    if found := _LINEAR.search(url.lower()):
        return "linear", found[1], found[2] or ""
    if found := _GITHUB.search(url.lower()):
        comment = re.sub(r"^(discussion_|issue-[0-9]+$)", "", found[3] or "")
        return "github", found[1], f"{found[2]}#{comment}"
    return None
