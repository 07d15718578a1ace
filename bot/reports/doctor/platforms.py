"""Checks that each platform that a channel names lets the bot in. Only then is its library imported."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping

from bot.domain.plugins import Finding, PlatformContext, resolve
from bot.domain.signals import Platform
from bot.policy.places import platform_context, platforms_in_use
from bot.workspace.loader import Survey
from bot.workspace.model import MANIFEST


def examinations(
    found: Survey, environ: Mapping[str, str]
) -> dict[str, Coroutine[None, None, list[Finding]]]:
    return {platform: _check(found, platform, environ) for platform in platforms_in_use(found.workspace)}


async def _check(found: Survey, platform: Platform, environ: Mapping[str, str]) -> list[Finding]:
    # With its address in doubt, the token could be sent to the wrong host.
    if any(error.file == MANIFEST and error.key.partition(".")[0] == platform for error in found.errors):
        return [Finding("warning", "", f"Not checked until the errors under `{platform}` are mended.")]
    spec = found.workspace.extensions.platforms[platform]
    context = platform_context(found.workspace, platform, environ)
    if spec.examine:
        examine: Callable[[PlatformContext], Awaitable[Iterable[Finding]]] = resolve(spec.examine)
        return list(await examine(context))
    connector = spec.connector(context)
    try:
        return [Finding("ok", "", f"Signs in as {await connector.open()}.")]
    finally:
        await connector.close()
