"""Every public name of a release can still be imported from where it was."""

import importlib
import inspect
from functools import reduce
from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("names-*.txt"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.stem)
def test_no_released_name_is_gone(release):
    gone = []
    for module, *names in map(str.split, release.read_text().splitlines()):
        try:
            found = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if error.name.startswith("bot"):  # Else it is the `semantic` extra's.
                gone.append(module)
            continue
        for name in names:
            try:
                reduce(getattr, name.split("."), found)
            except AttributeError:
                gone.append(f"{module}:{name}")

    assert gone == []


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        from bot.policy.model import Briefing  # noqa: F401


def test_a_model_whose_build_is_deferred_shows_its_fields_under_its_released_name():
    from bot.workspace.workflows.model import Slot

    assert {"id", "before"} <= inspect.signature(Slot).parameters.keys()
