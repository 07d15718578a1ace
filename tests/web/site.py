"""A station's web port, and made-up records for it to show."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

import aiohttp

from bot.domain.clock import now
from bot.domain.signals import Author, Place, Signal
from bot.store.tables import Mail, MailKind, Phase, Status, Task, Turn, new_id
from bot.web.server import web_server

TOKEN = "a-token-for-the-console"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
BROWSER = {"Accept": "text/html"}
PAGES = ("/", "/approvals", "/spend", "/notes", "/access")


@dataclass
class Site:
    address: str
    http: aiohttp.ClientSession

    async def get(self, path, headers=BEARER):
        response = await self.http.get(self.address + path, headers=headers, allow_redirects=False)
        await response.read()
        return response

    async def post(self, path, data, headers=None):
        response = await self.http.post(
            self.address + path, data=data, headers=headers, allow_redirects=False
        )
        await response.read()
        return response

    async def text(self, path):
        response = await self.get(path)
        assert response.status == 200, await response.text()
        return await response.text()

    async def json(self, path):
        return await (await self.get(path)).json()


@asynccontextmanager
async def site_of(station, port=0):
    async with (
        web_server(station.live, port) as address,
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http,
    ):
        yield Site(address, http)


def task(text, status=Status.IDLE, *, parent=None, who="maya", minutes=0, cost=0.01, **more):
    """A task, its mail and its turn. They are another bot's, so the station leaves them as they are."""
    id, at = new_id(), now() - timedelta(minutes=minutes)
    author, place = Author("U1", who), Place(more.pop("platform", "slack"), "C1")
    row = Task(id=id, bot="slack:ELSEWHERE", thread=id, open_thread=None, signal=id, place=place, root=id)
    row.sqlmodel_update({"agent": "notes", "channel": "eng", "folder": "eng", "route": "the default", **more})
    row.status, row.created, row.updated = status, at, at
    if parent:
        row.kind, row.parent, row.root = "delegated", parent.id, parent.root
    turn = Turn(task=id, author=author, account=who, cost=cost, started=at, attempt=1, phase=Phase.RUNNING)
    if status is not Status.RUNNING:
        turn.phase, turn.ending, turn.ended = Phase.ENDED, "answered", at
    kind = MailKind.ASSIGNMENT if parent else MailKind.MESSAGE
    return [
        row,
        turn,
        Mail(task=id, kind=kind, signal=Signal(id, place, id, author, text, at), at=at, turn=turn.id),
    ]


async def store(station, *rows):
    await station.live.station.db.write(lambda tx: tx.add_all(rows))
