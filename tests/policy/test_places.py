from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bot.domain.signals import Place
from bot.policy.places import locate, readable
from tests.policy.company import channel, company


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (Place("slack", "C1", "eng"), ("eng", "eng", "eng")),
        (Place("slack", "C2", "renamed"), ("eng", "eng", "eng")),
        (Place("slack", "C3", "eng"), ("review", None, "_private/slack-C3")),
        (Place("slack", "C5", "random"), ("rest", "personal", "_private/slack-C5")),
        (Place("slack", "C6", "dm"), ("rest", "personal", "_private/slack-C6")),
        (Place("slack", "D1", "eng", is_dm=True), ("dms", "personal", "_private/slack-D1")),
        (Place("slack", "C2", is_dm=True), ("eng", "eng", "_private/slack-C2")),
        (Place("discord", "100"), ("help", "community", "community")),
        (Place("github", "Acme/API"), ("api", None, "_private/github-acme%2Fapi")),
        (Place("repl", "repl"), ("repl", "eng", "eng")),
        (Place("repl", "help"), ("help", "community", "community")),
        (Place("repl", "dms"), ("dms", "personal", "_private/repl-dms")),
        (Place("repl", "rest"), ("rest", "personal", "_private/repl-rest")),
    ],
)
def test_a_place_has_its_channel_its_space_and_its_folder(workspace, place, expected):
    location = locate(workspace, place)

    assert (location.channel, location.space, location.folder) == expected


@pytest.mark.parametrize(
    "place", [Place("discord", "C2"), Place("discord", "5", is_dm=True), Place("repl", "x")]
)
def test_a_place_that_no_channel_names_is_not_served(workspace, place):
    assert locate(workspace, place) is None


def test_a_star_never_matches_a_dm(tmp_path):
    workspace = company(tmp_path, ("openstation.yaml", "slack: dm", "discord: dm"))

    assert locate(workspace, Place("slack", "D1", is_dm=True)) is None


@given(st.lists(st.text(min_size=1), min_size=2, unique=True))
@example(["../../eng", "a/b", "a%2Fb", "a_b", "..", "\0", "\ud800", "x" * 999, "x" * 1000])
def test_private_folders_are_safe_and_never_shared(workspace, ids):
    folders = [locate(workspace, Place("slack", id, is_dm=True)).folder for id in ids]

    assert len(set(folders)) == len(ids)
    for folder in folders:
        name = folder.removeprefix("_private/")
        assert name.startswith("slack-") and name.isascii() and name.isprintable() and len(name) < 255
        assert set(name).isdisjoint("/\\*?[]() ")


def test_a_private_folder_reads_what_its_space_reads_but_not_the_space(workspace):
    assert readable(workspace, channel(workspace, "dms")) == ("eng", "handbook")
    assert readable(workspace, channel(workspace, "review")) == ()


def test_where_outsiders_listen_only_public_spaces_are_read(workspace):
    assert readable(workspace, replace(channel(workspace, "rest"), is_external=True)) == ("handbook",)
