"""Count lost and doubled replies and notes through kills and faults: python -m bench.chaos [--postgres].

Real `serve` processes and real Claude Code, against stand-ins for Slack, Discord and the model.
"""

import argparse
import asyncio
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from bot.engine.scripted import ScriptedModel
from tests.durability.chaos import Chaos, Tally
from tests.durability.cluster import cluster_in
from tests.standins.postgres import Postgres


async def run(options: argparse.Namespace, folder: Path) -> Tally:
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    with Postgres() if options.postgres else nullcontext() as server:
        database, workers = (server.new_database(), 3) if server else (None, 1)
        async with ScriptedModel() as claude, cluster_in(folder, claude, database) as cluster:
            chaos = Chaos(cluster, seed=options.seed, workers=workers, report=partial(print, file=sys.stderr))
            return await chaos.run(messages=options.messages, kills=options.kills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--postgres", action="store_true", help="three workers on PostgreSQL, not one on SQLite"
    )
    parser.add_argument("--messages", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder, path = Path(tempfile.mkdtemp(prefix="chaos-")), os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(folder / "home"))

    began = time.monotonic()
    tally = asyncio.run(run(options, folder))
    print(
        f"{tally.messages} messages, {tally.notes} of them to be filed, in {time.monotonic() - began:.0f} s"
    )
    print("injected:", ", ".join(f"{kind} ×{times}" for kind, times in sorted(tally.injected.items())))
    print(f"turns cut off: {tally.interrupted_turns}; messages set aside: {len(tally.set_aside)}")
    for kind, found in tally.wrong.items():
        print(f"{kind}: {len(found)}", *found)
    if any(tally.wrong.values()):
        sys.exit(f"The workspace and the logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
