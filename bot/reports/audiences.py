"""Lists everyone whom either of two versions of a workspace knows: roles, groups, people and bots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.domain.plugins import PlatformSpec
from bot.domain.signals import Platform
from bot.domain.terminal import REPL_CHANNEL
from bot.policy.admission import at_keyboard, known_roles, people_on, role_map, roles_of
from bot.policy.model import Speaker
from bot.policy.places import places_on
from bot.workspace.model import Workspace

Versions = tuple[Workspace, Workspace]
Speakers = tuple[Speaker, Speaker]  # One speaker, before and after.


@dataclass(frozen=True)
class Audience:
    """A person, a bot or a group whose access is compared."""

    name: str
    likely: Speakers
    possible: Sequence[Speakers] = ()  # Only the platform knows which of its groups a person is in.
    role: str | None = None  # Set if this is simply everyone who holds a role.


def platforms_of(versions: Versions) -> dict[Platform, PlatformSpec]:
    """Return the platforms that a channel could name in either version."""
    before, after = versions
    return {**before.extensions.remote_platforms, **after.extensions.remote_platforms}


def audiences(versions: Versions, channel: str) -> Iterator[Audience]:
    """Yield everyone who might speak in a channel. Roles come first, and their gains are not said twice."""
    for role in sorted({role for workspace in versions for role in known_roles(workspace)}):
        speaker = at_keyboard(versions[1], role=role, person=None, name=role)
        yield Audience(role if role.endswith("s") else f"{role}s", (speaker, speaker), role=role)

    wirings = [each.manifest.channels[channel] for each in versions if channel in each.manifest.channels]
    for platform, spec in platforms_of(versions).items():
        if any(places_on(wiring, platform) for wiring in wirings):
            yield from _on_platform(versions, spec)
    for id in sorted({id for wiring in wirings for id in wiring.bots}):
        speaker = Speaker(id, id, bot_ids=frozenset({id}))
        yield Audience(f"the bot {id}", (speaker, speaker))
    if channel == REPL_CHANNEL:
        before, after = versions
        for name in after.people:
            old = at_keyboard(
                before, role="member", person=name if name in before.people else None, name=name
            )
            new = at_keyboard(after, role="member", person=name, name=name)
            yield Audience(name, (old, new))


def _on_platform(versions: Versions, spec: PlatformSpec) -> Iterator[Audience]:
    platform, everyone = spec.name, {"everyone"}.intersection(spec.groups)
    before, after = (people_on(workspace, platform) for workspace in versions)

    def speaker(workspace: Workspace, person: str | None, group: str) -> Speaker:
        return Speaker(platform, group, person, roles_of(workspace, platform, person, {group, *everyone}))

    def speakers(id: str, group: str) -> Speakers:
        return speaker(versions[0], before.get(id), group), speaker(versions[1], after.get(id), group)

    groups = sorted({group for workspace in versions for group in role_map(workspace, platform)})
    for group in groups:
        yield Audience(f"the {platform} group {group}", speakers("", group))
    for id, name in {**before, **after}.items():
        who = name if before.get(id) == after.get(id) else f"{name} ({platform} {id})"
        yield Audience(who, speakers(id, "members"), [speakers(id, group) for group in ("", *groups)])
