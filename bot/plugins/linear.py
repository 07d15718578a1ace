"""Declares Linear as a platform."""

import re
from typing import TYPE_CHECKING

from bot.domain.plugins import Finding, Form, Permalink, PlatformContext, PlatformSpec, Plugin
from bot.plugins.examinations import WEBHOOK_ADVICE, examine_tracker
from bot.workspace.manifest import Linear

if TYPE_CHECKING:
    from bot.domain.connector import Connector

_LINK = r"//[^/]+(?:/[^/]+)?/issue/(\w+-[0-9]+)(?:[/?][^#]*)?(?:#(?:comment-(\w{8}))?.*)?$"


def _connect(context: PlatformContext) -> "Connector":
    from bot.connectors.linear import LinearConnector

    return LinearConnector(context.settings, context.environ)


async def _examine(context: PlatformContext) -> list[Finding]:
    return await examine_tracker(_connect(context))


def _read_link(url: str) -> Permalink | None:
    """Parse a link to Linear into a form that compares, or return None.

    An issue's title is in its link and may change, so only its key and the comment count.
    """
    found = re.search(_LINK, url.lower())
    return Permalink(stem=found[1], anchor=found[2] or "") if found else None


LINEAR = PlatformSpec(
    "linear",
    _connect,
    settings=Linear,
    places=Form(r"\*|[\w-]+", "a team's key, such as ENG"),
    ids=Form(r"\S+", "a user id"),
    examine=_examine,
    read_link=_read_link,
    unheard_advice=WEBHOOK_ADVICE,
    loggers=("gql",),
)

plugin = Plugin(platforms=(LINEAR,))
