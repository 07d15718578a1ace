"""python -m bench.speed [PART ...] [--nanobot PYTHON] [--write]"""

import argparse
import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from bench.speed.bots import Nanobot, OpenStation
from bench.speed.machine import hardware, measure_unit
from bench.speed.parts import COMPARED, PARTS
from bench.speed.table import Table
from tests.support import REPOSITORY, clean_env

DOCS = REPOSITORY / "docs/performance.md"


async def measure(parts, nanobot):
    table = Table(await measure_unit())
    for name in parts:
        bots = [OpenStation, *([Nanobot.run_by(nanobot)] if nanobot and name in COMPARED else [])]
        for bot in bots:
            print(f"{name}: {bot.name}", file=sys.stderr)
            async for label, figure in PARTS[name](bot):
                table.add(label, bot.name, figure)
                print(f"  {label}: {table.cell(label, bot.name)}", file=sys.stderr)
    return table


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.speed")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    parser.add_argument(
        "--nanobot", type=Path, metavar="PYTHON", help="the Python that has nanobot installed"
    )
    parser.add_argument("--write", action="store_true", help=f"put the table into docs/{DOCS.name}")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no part is called {', '.join(sorted(unknown))}. Choose from {', '.join(PARTS)}.")
    if options.write and options.parts:
        parser.error("--write replaces the whole table, so it needs every part.")
    if options.nanobot and not options.nanobot.is_file():
        parser.error(f"{options.nanobot} is not a file. docs/{DOCS.name} says how to install nanobot.")

    machine = hardware()
    with tempfile.TemporaryDirectory() as home:
        environ = clean_env(home, CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK="1")
        os.environ.clear()  # The SDK hands all of it to Claude Code.
        os.environ.update(environ)
        table = asyncio.run(measure(options.parts or PARTS, options.nanobot))
    print(report := f"{machine}\n\n{table}")
    if options.write:
        marks = r"(?s)(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)"
        DOCS.write_text(re.sub(marks, lambda _: f"{report}\n", DOCS.read_text()))


if __name__ == "__main__":
    main()
