"""Reads a request's query parameters, and refuses a bad one by saying what would do."""

from collections.abc import Collection
from typing import TypeVar

from aiohttp import web

from bot.domain.errors import StationError
from bot.domain.text import printable
from bot.reports.tasks import Json, find, trace
from bot.store.database import Tx
from bot.web.source import SOURCE

Word = TypeVar("Word", bound=str)

TRACED = 50  # Of a task's turns, posts and children, this many of the newest are shown.
_TRACED_CHARACTERS = 600


def one_of(request: web.Request, name: str, choices: Collection[Word]) -> Word | None:
    """Return a query parameter, or None if it is not given. Answer 400 unless it is among the choices."""
    if not (value := request.query.get(name)):
        return None
    for choice in choices:
        if choice == value:
            return choice
    raise web.HTTPBadRequest(text=f"`{name}` must be one of: {', '.join(choices)}.")


def number(request: web.Request, name: str, *, default: int, most: int) -> int:
    value = request.query.get(name) or str(default)
    if not (value.isdecimal() and len(value) < 10 and 1 <= int(value) <= most):
        raise web.HTTPBadRequest(text=f"`{name}` must be a whole number from 1 to {most}.")
    return int(value)


async def traced_task(request: web.Request) -> Json:
    def traced(tx: Tx) -> Json:
        task = find(tx, printable(request.match_info["id"]))
        return trace(tx, task, last=TRACED, width=_TRACED_CHARACTERS)

    try:
        return await request.app[SOURCE].read(traced)
    except StationError as error:
        raise web.HTTPNotFound(text=str(error)) from None
