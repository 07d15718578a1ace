"""Small things that many tests need."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests import warm

REPOSITORY = Path(__file__).parent.parent
OPENSTATION = [sys.executable, "-m", "bot"]


async def until(condition, *, seconds=60):
    """Wait for a condition, and return its value."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        await asyncio.sleep(pause := min(pause * 1.2, 0.1))  # Looking often would slow what it waits for.
    return value


def clean_env(home, **more):
    """An environment with nothing of the developer's: no keys, no proxy and a scratch home."""
    Path(home).mkdir(parents=True, exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **more}


def openstation(*words, cwd, stdin="", env=None, cold=False):
    """Run the real command. Only a `cold` one starts a new interpreter."""
    env = clean_env(os.environ["HOME"], **(env or {}))
    if cold:
        command = [*OPENSTATION, *map(str, words)]
        return subprocess.run(command, cwd=cwd, input=stdin, env=env, capture_output=True, text=True)
    with tempfile.TemporaryDirectory() as folder:
        given, out, err = (Path(folder, name) for name in ("in", "out", "err"))
        given.write_bytes(stdin.encode())
        status = warm.Process(words, cwd=cwd, env=env, stdin=given, stdout=out, stderr=err).join()
        return subprocess.CompletedProcess(words, status, out.read_text(), err.read_text())


def need(*programs):
    """Skip where a system package is missing, except in CI, which must have installed it."""
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {' and '.join(missing)}")


def sample(path):
    """A file that someone else wrote, kept beside the repository and never in it."""
    found = REPOSITORY.parent / "shared/samples" / path
    if not found.exists():
        pytest.skip(f"needs the third-party sample {found}")
    return found
