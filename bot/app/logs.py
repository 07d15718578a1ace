"""Sets up logging: readable on a terminal, JSON elsewhere, and with no known secret in either."""

import json
import logging
import sys
from collections.abc import Iterable
from datetime import UTC, datetime

from bot.domain.secrets import Secrets
from bot.domain.text import printable

# A platform declares its own.
_CHATTY = ("alembic", "asyncio", "charset_normalizer", "claude_agent_sdk", "dbos", "mcp")


class _Formatter(logging.Formatter):
    def __init__(self, secrets: Secrets, *, as_json: bool) -> None:
        super().__init__()
        self._secrets = secrets
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at, level = datetime.fromtimestamp(record.created, UTC), record.levelname.lower()
        message, task = self._secrets.redact(super().format(record)), getattr(record, "task", None)
        if self._as_json:
            line = {"at": at.isoformat(), "level": level, "logger": record.name, "message": message}
            return json.dumps(line | ({"task": task} if task else {}))
        return printable(f"{at.astimezone():%H:%M:%S} {level:7} {message}{f' (task {task})' if task else ''}")


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up each time, since the REPL's live display stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def start_logging(secrets: Secrets, *, level: int, as_json: bool) -> None:
    handler = _Stderr(level)
    handler.setFormatter(_Formatter(secrets, as_json=as_json))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # Else it adds one that does not redact.
    keep_to_warnings(_CHATTY)


def keep_to_warnings(loggers: Iterable[str]) -> None:
    for name in loggers:
        logging.getLogger(name).setLevel(logging.WARNING)
