"""The person whom an export or an erasure is about."""

from dataclasses import dataclass

from bot.domain.errors import StationError
from bot.domain.signals import Author, Place
from bot.policy.admission import speaker_ids, speaker_of
from bot.workspace import Workspace
from bot.workspace.model import PEOPLE
from bot.workspace.spelling import suggest


@dataclass(frozen=True)
class Subject:
    """One person, under every id that they have."""

    workspace: Workspace
    person: str | None
    ids: frozenset[str]

    @classmethod
    def named(cls, workspace: Workspace, name: str) -> "Subject":
        """By their key in people.yaml, or by an id such as `slack:U0123ABCD`."""
        for key in workspace.people:
            ids = speaker_ids(workspace, key)
            if name == key or name in ids:
                return cls(workspace, key, frozenset(ids))
        platform, _, id = name.partition(":")
        if id and platform in workspace.extensions.platforms:
            return cls(workspace, None, frozenset({name}))
        fix = suggest(name, workspace.people, "Give a name from there, or an id such as slack:U0123ABCD.")
        raise StationError(f"There is no {name!r} in {PEOPLE}. {fix}")

    @property
    def accounts(self) -> list[str]:
        """They may have spoken before they had an entry in people.yaml."""
        return sorted({*self.ids, *filter(None, [self.person])})

    def is_author(self, place: Place, author: Author) -> bool:
        speaker = speaker_of(self.workspace, place, author)
        return not author.is_self and (speaker.id in self.ids or speaker.account in self.accounts)
