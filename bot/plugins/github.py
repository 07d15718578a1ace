"""Declares GitHub as a platform."""

import re
from typing import TYPE_CHECKING

from bot.domain.plugins import Finding, Form, Permalink, PlatformContext, PlatformSpec, Plugin
from bot.plugins.examinations import WEBHOOK_ADVICE, examine_tracker
from bot.workspace.manifest import GitHub

if TYPE_CHECKING:
    from bot.domain.connector import Connector

_LINK = r"//[^/]+/([\w.-]+/[\w.-]+)/(?:issues|pull)/([0-9]+)(?:[/?][^#]*)?(?:#(.*))?$"


def _connect(context: PlatformContext) -> "Connector":
    from bot.connectors.github import GitHubConnector

    return GitHubConnector(context.settings, context.environ, list(context.places))


async def _examine(context: PlatformContext) -> list[Finding]:
    return await examine_tracker(_connect(context))


def _read_link(url: str) -> Permalink | None:
    """Parse a link to GitHub into a form that compares, or return None.

    One comment is on several tabs, each with its own spelling of the link.
    """
    if not (found := re.search(_LINK, url.lower())):
        return None
    comment = re.sub(r"^(discussion_|issue-[0-9]+$)", "", found[3] or "")
    return Permalink(stem=found[1], anchor=f"{found[2]}#{comment}")


GITHUB = PlatformSpec(
    "github",
    _connect,
    title="GitHub",
    settings=GitHub,
    places=Form(r"\*|[\w.-]+/[\w.-]+", "owner/repository"),
    ids=Form(r"[\w\[\]-]+", "a login, without the @"),
    ignores_case=True,
    groups=("collaborators", "everyone"),
    outsiders="everyone",
    examine=_examine,
    read_link=_read_link,
    unheard_advice=WEBHOOK_ADVICE,
)

plugin = Plugin(platforms=(GITHUB,))
