"""Whether each platform that a channel names lets the bot in. Only then is its library imported."""

from collections.abc import Coroutine, Iterator, Mapping, Sequence

from bot.connectors.installation import Finding, Installer, Room
from bot.domain.connector import Connector
from bot.domain.signals import PLATFORMS, Platform
from bot.policy.places import ANY, DM, locate, places_on
from bot.workspace import Workspace
from bot.workspace.loader import Survey
from bot.workspace.model import MANIFEST


def examinations(
    found: Survey, environ: Mapping[str, str]
) -> dict[str, Coroutine[None, None, list[Finding]]]:
    channels = found.workspace.manifest.channels.values()
    named = (each for each in PLATFORMS if any(places_on(channel, each) for channel in channels))
    return {platform: _check(found, platform, environ) for platform in named}


async def _check(found: Survey, platform: Platform, environ: Mapping[str, str]) -> list[Finding]:
    workspace, manifest = found.workspace, found.workspace.manifest
    # With its address in doubt, the token could be sent to the wrong host.
    if any(error.file == MANIFEST and error.key.partition(".")[0] == platform for error in found.errors):
        return [Finding("warning", "", f"Not checked until the errors under `{platform}` are mended.")]
    match platform:
        case "slack":
            from bot.connectors.slack.setup import SlackInstaller

            return await _chat(workspace, SlackInstaller(manifest.slack), environ)
        case "discord":
            from bot.connectors.discord.setup import DiscordInstaller

            return await _chat(workspace, DiscordInstaller(manifest.discord), environ)
        case "github":
            from bot.connectors.github import GitHubConnector

            return await _tracker(GitHubConnector(manifest.github, environ))
        case _:
            from bot.connectors.linear import LinearConnector

            return await _tracker(LinearConnector(manifest.linear, environ))


async def _tracker(connector: Connector) -> list[Finding]:
    try:
        return [Finding("ok", "", f"Signs in as {await connector.open()}, and has a webhook secret.")]
    finally:
        await connector.close()


async def _chat(workspace: Workspace, installer: Installer, environ: Mapping[str, str]) -> list[Finding]:
    found = await installer.inspect(environ)
    return [*found.findings, *(() if found.rooms is None else _membership(workspace, installer, found.rooms))]


def _membership(workspace: Workspace, installer: Installer, rooms: Sequence[Room]) -> Iterator[Finding]:
    for name, channel in workspace.manifest.channels.items():
        for entry in places_on(channel, installer.platform):
            # Slack lists no DM among its channels, and their ids start with a D.
            if entry in (DM, ANY) or entry.startswith("D"):
                continue
            room = next((each for each in rooms if entry in (each.place.id, f"#{each.place.name}")), None)
            if not room:
                cause = f"The bot is not in this place, which channels.{name} names."
                yield Finding("error", entry, f"{cause} {installer.how_to_add}")
            else:
                yield _state(workspace, room)


def _state(workspace: Workspace, room: Room) -> Finding:
    location, subject = locate(workspace, room.place), f"#{room.place.name}"
    assert location
    if location.is_external and not workspace.manifest.channels[location.channel].external:
        fix = f"To serve it, set `external: true` on channels.{location.channel}."
        return Finding(
            "error", subject, f"Another organisation shares it, so nobody there is answered. {fix}"
        )
    return room.fault or Finding("ok", subject, f"The bot is in it, as the channel {location.channel}.")
