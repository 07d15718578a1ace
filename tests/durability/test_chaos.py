"""A short run of what bench/chaos.py does at length."""

import pytest

from tests.durability.chaos import Chaos


@pytest.mark.parametrize("database, workers", [("sqlite", 1), ("postgres", 2)], indirect=["database"])
async def test_nothing_is_lost_or_doubled_through_kills_and_faults(cluster, workers):
    tally = await Chaos(cluster, seed=1, workers=workers).run(messages=16, kills=2)

    assert {kind: found for kind, found in tally.wrong.items() if found} == {}
    assert (tally.messages, tally.injected["kill"], tally.set_aside) == (16, 2, [])
