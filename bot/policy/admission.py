"""Decides who someone is, whether they are admitted, and whether they are talking to the bot at all."""

from collections.abc import Mapping, Set

from bot.domain.signals import Addressee, Author, Place, Platform, Signal
from bot.domain.terminal import REPL_CHANNEL
from bot.policy.model import Location, Speaker
from bot.policy.names import require
from bot.policy.places import GUEST, REPL, canonical_id, is_attended
from bot.policy.watching import webhook_id
from bot.workspace.manifest import Channel
from bot.workspace.model import PEOPLE, Workspace

_NOT_STAFF = frozenset({"guests", "external"})


def identify(workspace: Workspace, platform: Platform, author: Author) -> Speaker:
    """Return the speaker that an author on a platform is.

    Roles come from people.yaml, else from the platform's role map. A bot has none.
    """
    id = f"{platform}:{author.id}"
    if author.bot_ids:
        # A workflow can post under a person's user id, and must not gain what that person has.
        return Speaker(id, author.name, bot_ids=author.bot_ids)
    person = people_on(workspace, platform).get(canonical_id(workspace, platform, author.id))
    return Speaker(id, author.name, person, roles_of(workspace, platform, person, author.groups))


def roles_of(
    workspace: Workspace, platform: Platform, person: str | None, groups: Set[str]
) -> frozenset[str]:
    if person is not None and (roles := workspace.people[person].roles) is not None:
        return frozenset(roles)
    if groups & _NOT_STAFF:
        groups = groups - {"members"}
    return frozenset(role for group, role in role_map(workspace, platform).items() if group in groups)


def at_keyboard(workspace: Workspace, *, role: str, person: str | None, name: str) -> Speaker:
    """Return the speaker for whoever runs `dev` or `explain`.

    `role` stands in for what a platform's role map would give.
    """
    if person is None:
        return Speaker(f"{REPL}:{name}", name, roles=frozenset({role}))
    require("person", person, workspace.people, fix=f"add them to {PEOPLE}")
    roles = workspace.people[person].roles
    return Speaker(f"{REPL}:{person}", person, person, frozenset((role,) if roles is None else roles))


def keyboard_author(workspace: Workspace, *, role: str, person: str | None, login: str) -> Author:
    """Return `dev`'s flags as an author, so that they are stored with the mail for `speaker_of` to read."""
    speaker = at_keyboard(workspace, role=role, person=person, name=login)
    id = f"person:{person}" if person else login  # A login of the same name is someone else.
    return Author(id, speaker.name, frozenset({role}), person=person)


def speaker_of(workspace: Workspace, place: Place, author: Author) -> Speaker:
    """Return who an author is in this workspace: a daemon, the operator, or someone on a platform."""
    if author.daemon:
        return Speaker(author.id, author.name, daemon=author.daemon)
    place = author.read_in or place
    if not is_attended(workspace, place.platform):
        return identify(workspace, place.platform, author)
    [role] = author.groups
    person = author.person if author.person in workspace.people else None
    return at_keyboard(workspace, role=role, person=person, name=author.name)


def refusal_reason(workspace: Workspace, location: Location, speaker: Speaker) -> str | None:
    """Return why this speaker is refused here, or None if they are admitted."""
    name, channel = location.channel, workspace.manifest.channels[location.channel]
    if speaker.daemon:
        wiring = workspace.manifest.daemons.get(speaker.daemon)
        if not wiring or wiring.channel != name:
            return f"the daemon {speaker.daemon} is not wired to {name}"
    if name == REPL_CHANNEL and _is_at_keyboard(workspace, speaker):
        return None
    if location.is_external and not channel.external:
        return f"this place is public or shared with outsiders, and {name} does not set `external: true`"
    if speaker.daemon:
        return None
    if speaker.bot_ids:
        listed = (*channel.bots, *map(webhook_id, channel.webhooks))
        return None if speaker.bot_ids.intersection(listed) else f"{name} does not list this bot"
    if not speaker.roles:
        return "blocked in people.yaml" if _is_blocked(workspace, speaker) else "holds no role"
    if any(admits_role(channel, role) for role in speaker.roles):
        return None
    return f"{name} does not admit {' or '.join(sorted(speaker.roles))}"


def admits_role(channel: Channel, role: str) -> bool:
    return role != GUEST if channel.roles is None else role in channel.roles


def is_guest(speaker: Speaker) -> bool:
    """Return whether a speaker is a person with no role, or none but `guest`. Everyone else is staff."""
    return not (speaker.daemon or speaker.bot_ids) and speaker.roles <= {GUEST}


def may_approve(workspace: Workspace, channel: str, speaker: Speaker) -> bool:
    """Return whether a speaker may approve calls in a channel.

    An approver may, and so may the person at the keyboard.
    """
    return _is_at_keyboard(workspace, speaker) or is_approver(workspace.manifest.channels[channel], speaker)


def is_approver(channel: Channel, speaker: Speaker) -> bool:
    return not speaker.bot_ids and not speaker.roles.isdisjoint(channel.approvers)


def anyone_approves(workspace: Workspace, channel: str, platform: Platform) -> bool:
    """Return whether a card posted in this channel on this platform could ever be answered."""
    if is_attended(workspace, platform):
        return True
    rules, people = workspace.manifest.channels[channel], people_on(workspace, platform).values()
    # One person may be in any of the platform's groups. An approver who is not admitted cannot press.
    holders = [set(role_map(workspace, platform).values())]
    holders += [set(workspace.people[person].roles or ()) for person in people]
    return any(
        not roles.isdisjoint(rules.approvers) and any(admits_role(rules, role) for role in roles)
        for roles in holders
    )


def wants_answer(reply_mode: str, signal: Signal, *, in_conversation: bool) -> bool:
    """Return whether a signal calls for an answer under a reply mode.

    `in_conversation` means that this bot has a task in the thread, and was the last bot addressed there.
    """
    if signal.author.is_self or signal.event or signal.addressee is Addressee.OTHER:
        return False
    if signal.addressee is Addressee.BOT:
        return True
    return reply_mode == "always" or (reply_mode == "thread" and in_conversation)


def role_map(workspace: Workspace, platform: Platform) -> Mapping[str, str]:
    return workspace.manifest.settings_of(platform).roles


def known_roles(workspace: Workspace) -> set[str]:
    """Return the roles that have a profile, or that anyone holds."""
    return {
        *workspace.profiles,
        *(role for person in workspace.people.values() for role in person.roles or ()),
        *(
            role
            for platform in workspace.extensions.platforms
            for role in role_map(workspace, platform).values()
        ),
    }


def people_on(workspace: Workspace, platform: Platform) -> Mapping[str, str]:
    """Return people's names, by their id on a platform."""
    return workspace.people_by_id.get(platform, {})


def speaker_ids(workspace: Workspace, person: str) -> set[str]:
    """Return every `Speaker.id` that someone in people.yaml can have, the terminal's included."""
    entry, platforms = workspace.people[person], workspace.extensions.remote_platforms
    return {f"{REPL}:{person}", *(f"{each}:{id}" for each in platforms if (id := entry.id_on(each)))}


def _is_at_keyboard(workspace: Workspace, speaker: Speaker) -> bool:
    platform, colon, _ = speaker.id.partition(":")
    return bool(colon) and is_attended(workspace, platform)


def _is_blocked(workspace: Workspace, speaker: Speaker) -> bool:
    person = workspace.people.get(speaker.person or "")
    return person is not None and person.roles == ()
