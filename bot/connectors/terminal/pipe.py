"""The screen for a pipe: a message for each line in, and on stdout the answers' Markdown and nothing else."""

import asyncio
import io
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from json import detect_encoding
from typing import TextIO

from bot.domain.posts import Card
from bot.domain.text import one_line


class PipeScreen:
    """Reads messages from stdin, and prints answers to stdout."""

    def __init__(self, output: TextIO | None = None) -> None:
        self._output = output or sys.stdout
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._reader: threading.Thread | None = None

    async def read(self) -> str | None:
        if not self._reader:
            # A daemon thread, so that a pipe which stays open cannot hold up the exit.
            self._reader = threading.Thread(
                target=self._read_all, args=[asyncio.get_running_loop()], daemon=True
            )
            self._reader.start()
        return await self._lines.get()

    async def approves(self, card: Card) -> bool:
        self.tool_called(
            one_line(f"{card.tool} needs approval, and with piped input nobody can give it.", 200)
        )
        return False

    def busy(self, interrupt: Callable[[], object]) -> AbstractContextManager[None]:
        return nullcontext()

    def say(self, markdown: str) -> None:
        with suppress(BrokenPipeError):  # Whoever was reading has seen enough.
            print(markdown, file=self._output, flush=True)

    def preview(self, markdown: str) -> None:
        pass

    def tool_called(self, line: str) -> None:
        print(f"· {line}", file=sys.stderr, flush=True)

    def _read_all(self, loop: asyncio.AbstractEventLoop) -> None:
        # Not `sys.stdin`, whose lock the interpreter wants at exit.
        source = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
        encoding = detect_encoding(source.peek(4))
        with suppress(RuntimeError):  # The loop has closed.
            for line in io.TextIOWrapper(source, encoding, errors="replace"):
                loop.call_soon_threadsafe(self._lines.put_nowait, line.removesuffix("\n"))
            loop.call_soon_threadsafe(self._lines.put_nowait, None)
