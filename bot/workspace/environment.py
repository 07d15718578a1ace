"""Reads secrets from `.env` and its like. The real environment wins over them."""

import io
import os
from pathlib import Path

from dotenv.parser import parse_stream

from bot.domain.errors import StationError
from bot.workspace.text import Unreadable, read_text


def read_environment(root: Path, env_file: Path | None = None) -> dict[str, str]:
    """Return the variables that are set, from the real environment, else `env_file`, else `.env`.

    A `$` in a value is only a `$`.
    """
    if env_file and not env_file.exists():
        raise StationError(f"There is no file {env_file}. Check the path given to --env-file.")
    shared = _read(root / ".env") if (root / ".env").exists() else {}
    named = _read(env_file) if env_file else {}
    # A blank, as in the example file, means unset. In the named file it also masks the shared value.
    return {name: value for name, value in (shared | named).items() if value} | dict(os.environ)


def _read(path: Path) -> dict[str, str | None]:
    try:
        text = read_text(path)
    except Unreadable as error:
        raise StationError(f"{path}: {error}") from error
    values = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.value or "").startswith(("“", "‘")):
            source = binding.original.string  # It may hold a secret, so it is never shown.
            line = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
            raise StationError(
                f"{path}:{line}: Write each line as NAME=value, with any quotes straight and closed."
            )
        if binding.key:
            values[binding.key] = binding.value
    return values
