"""Extends the models of the manifest and people.yaml with a key for each declared platform."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic import Field, create_model

from bot.workspace.extensions import Extensions
from bot.workspace.manifest import Channel, Manifest, People, Person, PlatformSettings
from bot.workspace.scalars import Explicit, Section, Text


class Models(NamedTuple):
    """The models that one workspace's files are checked against."""

    manifest: type[Manifest]
    channel: type[Channel]
    people: type[People]


def models_for(extensions: Extensions) -> Models:
    """Return the models that validate the manifest and people.yaml, with keys for plugins' platforms."""
    sections = tuple(
        (name, platform.settings or PlatformSettings)
        for name, platform in extensions.remote_platforms.items()
        if name not in Manifest.model_fields
    )
    return _extended(sections) if sections else Models(Manifest, Channel, People)


@cache  # Values of two classes are never equal, and two loads of the same files must be.
def _extended(sections: tuple[tuple[str, type[PlatformSettings]], ...]) -> Models:
    places = {name: (Explicit, Field((), alias=name)) for name, _ in sections}
    ids = {name: (Text | None, Field(None, alias=name)) for name, _ in sections}
    # Unvalidated, since a section with a required key still needs a value once its fault is reported.
    settings = {name: (model, Field(model.model_construct(), alias=name)) for name, model in sections}
    channel, person = _subclass(Channel, places), _subclass(Person, ids)
    section: Any = Section
    return Models(
        _subclass(Manifest, {"channels": (section[channel], {}), **settings}),
        channel,
        _subclass(People, {"people": (section[person], {})}),
    )


def _subclass(base: type, fields: Mapping[str, Any]) -> Any:
    return create_model(base.__name__, __base__=base, **fields)
