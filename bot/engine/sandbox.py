"""Whether Claude Code's sandbox works on this machine."""

import shutil
import subprocess
import sys
from pathlib import Path

_TRIAL = ("--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all", "--proc", "/proc", "/bin/sh", "-c", ":")


def sandbox_fault(search_path: str, workspace: Path) -> str | None:
    """Return why there is no sandbox, and the fix.

    Having bubblewrap is not enough: containers often forbid it.
    """
    if sys.platform == "darwin":
        is_pattern = not set("*?[]").isdisjoint(str(workspace))
        return (
            f"its sandbox may read {workspace} as a pattern. Rename it without * ? [ ]."
            if is_pattern
            else None
        )
    bwrap = shutil.which("bwrap", path=search_path)
    if not bwrap or not shutil.which("socat", path=search_path):
        return "its sandbox needs bubblewrap and socat. Install both."
    try:
        trial = subprocess.run(
            [bwrap, *_TRIAL], env={}, capture_output=True, text=True, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap did not run ({error}). Install it again."
    if trial.returncode:
        return f"bubblewrap cannot make a sandbox here ({trial.stderr.strip()}). Allow it user namespaces."
    return None
