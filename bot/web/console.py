"""The console's pages on tasks, approvals, spend and access."""

import asyncio

from aiohttp import web

from bot.domain.clock import now
from bot.reports import spending
from bot.reports.grid import Grid
from bot.store.database import Tx
from bot.store.tables import LIVE, Status
from bot.tasks import activity
from bot.tasks.activity import live_counts, open_approvals
from bot.web.chart import COLOURS, Chart
from bot.web.parameters import TRACED, number, one_of, traced_task
from bot.web.render import page
from bot.web.source import SOURCE

_LIVE_TREES, _PAGE, _APPROVALS = 30, 20, 100
_AT_REST = [status for status in Status if status not in LIVE]
_SPLITS = ("space", "agent", "person")


async def tasks(request: web.Request) -> web.Response:
    source = request.app[SOURCE]
    status, at = one_of(request, "status", _AT_REST), number(request, "page", default=1, most=1_000_000)

    def read(tx: Tx) -> dict[str, object]:
        live = activity.live_roots(tx, _LIVE_TREES + 1)
        resting = activity.resting_roots(tx, status, skip=(at - 1) * _PAGE, limit=_PAGE + 1)
        return {
            "counts": live_counts(tx),
            "approvals": open_approvals(tx),
            "today": spending.periods(tx, source.station.workspace.manifest.budget)["daily"],
            "live": activity.trees(tx, live[:_LIVE_TREES]),
            "has_more_live": len(live) > _LIVE_TREES,
            "resting": activity.trees(tx, resting[:_PAGE]),
            "has_older": len(resting) > _PAGE,
        }

    return await page(request, "tasks", status=status, statuses=_AT_REST, at=at, **await source.read(read))


async def task(request: web.Request) -> web.Response:
    return await page(request, "task", task=await traced_task(request), most=TRACED)


async def approvals(request: web.Request) -> web.Response:
    source = request.app[SOURCE]
    pending, count = await source.read(lambda tx: (activity.pending(tx, _APPROVALS), open_approvals(tx)))
    channels = source.station.workspace.manifest.channels
    approvers = {name: channel.approvers for name, channel in channels.items()}
    return await page(request, "approvals", pending=pending, count=count, approvers=approvers, now=now())


async def spend(request: web.Request) -> web.Response:
    source = request.app[SOURCE]
    by, days = one_of(request, "by", _SPLITS) or _SPLITS[0], number(request, "days", default=30, most=366)
    history = await source.read(spending.history, by, days)
    return await page(
        request,
        "spend",
        by=by,
        splits=_SPLITS,
        days=days,
        periods=await source.read(spending.periods, source.station.workspace.manifest.budget),
        spenders=history.spenders,
        chart=Chart(history),
        colours=COLOURS,
    )


async def access(request: web.Request) -> web.Response:
    grid = _grid(request)
    rows = await asyncio.to_thread(list, grid.rows())
    return await page(request, "access", columns=grid.columns(), rows=rows, manifest=grid.workspace.manifest)


async def explanation(request: web.Request) -> web.Response:
    grid = _grid(request)
    channel = one_of(request, "channel", [column.channel for column in grid.columns()])
    role, person = one_of(request, "as", grid.roles()), one_of(request, "person", grid.workspace.people)
    if not channel:
        raise web.HTTPBadRequest(text="Name a `channel`, or follow a link in the grid.")
    found = grid.explain(channel, role or "member", person)
    return await page(request, "explanation", who=person or role or "member", channel=channel, found=found)


def _grid(request: web.Request) -> Grid:
    station = request.app[SOURCE].station
    return Grid(station.workspace, station.selection, station.environ)
