"""From a place on a platform to its channel, its folder and the other spaces that it may read."""

from hashlib import sha256
from typing import Final
from urllib.parse import quote

from bot.domain.signals import PLATFORMS, Place, Platform
from bot.policy.model import Location
from bot.workspace.manifest import Channel
from bot.workspace.model import Workspace

REPL: Final = "repl"
GUEST = "guest"
DM = "dm"
ANY = "*"

_LONGEST_ID = 120  # With a digest after it, this still fits in a file name.


def locate(workspace: Workspace, place: Place) -> Location | None:
    """None if no channel names the place. In the terminal, a place's id is a channel's name."""
    found = _simulated(workspace, place.id) if place.platform == REPL else _matched(workspace, place)
    if found is None:
        return None
    channel, is_shared = found
    space = space_of(workspace, channel)
    folder = space if space and is_shared else _private_folder(place)
    return Location(channel, folder, space, place.is_external)


def readable(workspace: Workspace, location: Location) -> tuple[str, ...]:
    """The space's `reads`. Where guests or outsiders may be listening, only the public ones."""
    if location.space is None:
        return ()
    spaces, channel = workspace.manifest.spaces, workspace.manifest.channels[location.channel]
    is_exposed = location.is_external or channel.external or GUEST in (channel.roles or ())
    return tuple(
        name
        for name in dict.fromkeys(spaces[location.space].reads)
        if name != location.folder and (spaces[name].public or not is_exposed)
    )


def space_of(workspace: Workspace, channel: str) -> str | None:
    return next(
        (name for name, space in workspace.manifest.spaces.items() if channel in space.channels), None
    )


def places_on(channel: Channel, platform: Platform) -> tuple[str, ...]:
    """What a channel lists for one platform: ids, "#name", dm and "*"."""
    return () if platform == REPL else getattr(channel, platform)


def canonical(platform: Platform, id: str) -> str:
    """GitHub's names are the same in any case; other platforms' ids are exact."""
    return id.lower() if platform == "github" else id


def _matched(workspace: Workspace, place: Place) -> tuple[str, bool] | None:
    """The channel that names a place most exactly, and whether the place shares its space's folder."""
    channels = {
        entry.lower() if entry.startswith("#") else canonical(place.platform, entry): name
        for name, channel in workspace.manifest.channels.items()
        for entry in places_on(channel, place.platform)
    }
    wanted = [canonical(place.platform, place.id)]
    if place.name and not place.is_dm:
        wanted.append(f"#{place.name.lower()}")
    for entry in wanted:
        if entry in channels and entry not in (DM, ANY):
            return channels[entry], not place.is_dm
    rest = channels.get(DM if place.is_dm else ANY)
    return None if rest is None else (rest, False)


def _simulated(workspace: Workspace, name: str) -> tuple[str, bool] | None:
    channel = workspace.manifest.channels.get(name)
    if channel is None:
        return None
    entries = {entry for platform in PLATFORMS for entry in places_on(channel, platform)}
    return name, not (entries and entries <= {DM, ANY})


def _private_folder(place: Place) -> str:
    # Percent-encoding can be undone, so two ids never meet; it never leaves the `+` that marks a digest.
    name = quote(canonical(place.platform, place.id), safe="", errors="surrogatepass")
    if len(name) > _LONGEST_ID:
        name = f"{name[:_LONGEST_ID]}+{sha256(name.encode()).hexdigest()}"
    return f"_private/{place.platform}-{name}"
