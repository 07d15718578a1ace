"""What a plugin's tools and commands may rely on being given."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from bot.domain.signals import Place


class Caller(Protocol):
    """The person, bot or daemon that a tool or a command acts for."""

    @property
    def id(self) -> str:
        """`<platform>:<id>`, such as `slack:U0123ABCD`."""

    @property
    def name(self) -> str: ...

    @property
    def person(self) -> str | None:
        """Their key in people.yaml."""

    @property
    def roles(self) -> frozenset[str]: ...


class _Surroundings(Protocol):
    @property
    def speaker(self) -> Caller: ...

    @property
    def place(self) -> Place: ...

    @property
    def folder(self) -> Path:
        """The folder of this place's space."""

    @property
    def environ(self) -> Mapping[str, str]:
        """The station's environment, with its secrets."""


class ToolContext(_Surroundings, Protocol):
    """The turn in which a tool is called."""

    @property
    def turn_id(self) -> str:
        """The same for every attempt at the turn."""


class CommandContext(_Surroundings, Protocol):
    """The message with which a chat command is run."""

    @property
    def argument(self) -> str:
        """What follows the command's name."""
