"""`/api`: the same JSON as the commands of the same names print."""

from aiohttp import web

from bot.authoring.listing import list_agents
from bot.reports.tasks import listed
from bot.store.tables import Status
from bot.web.parameters import number, one_of, traced_task
from bot.web.render import as_json
from bot.web.source import SOURCE
from bot.workspace.loader import Survey


async def agents(request: web.Request) -> web.Response:
    """List, as JSON, the agents that are being served, which after a bad save are not those on disk."""
    workspace = request.app[SOURCE].station.workspace
    return as_json(request, list_agents(Survey(workspace, list(workspace.charters.values()), ())))


async def tasks(request: web.Request) -> web.Response:
    status = one_of(request, "status", list(Status))
    limit = number(request, "limit", default=200, most=1000)
    found = await request.app[SOURCE].read(listed, status=status, limit=limit)
    return as_json(request, found)


async def task(request: web.Request) -> web.Response:
    return as_json(request, await traced_task(request))
