"""A station to be killed: one turn, with its transcript and bookmark in files.

Usage: station.py FOLDER MODEL_URL MODEL_KEY sandboxed|bare
"""

import asyncio
import json
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

from tests.engine.rig import Listener, Rig


async def main(folder, url, key, kind):
    rig = Rig(Path(folder), SimpleNamespace(env={"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, lambda: None)  # It would be draining.

    async def append(*batch):
        with Path(folder, "transcripts").open("a") as lines:
            print(json.dumps(batch), file=lines)

    async def began(bookmark):
        Path(folder, "session").write_text(bookmark.session)

    host = Listener()
    rig.transcripts.append, host.began = append, began
    brief = rig.brief(tools=None, allow=("Bash",), sandbox={"enabled": kind == "sandboxed"})
    await rig.run(brief, "Deploy the site.", host=host)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
