"""The web port: a health check, and the route for platforms that call in."""

import asyncio
import errno
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from sqlmodel import select

from bot.app.running import Running
from bot.domain.connector import TakesWebhooks
from bot.domain.errors import StationError
from bot.workspace.manifest import Web

log = logging.getLogger(__name__)


@asynccontextmanager
async def web_server(live: Running, port: int | None) -> AsyncIterator[str]:
    """Yields its address. `port` is the one from the command line, if any."""
    manifest = live.station.workspace.manifest
    app = web.Application()
    app.router.add_get("/healthz", partial(_health, live))
    for connector in live.connectors:
        if isinstance(connector, TakesWebhooks) and connector.route:
            app.router.add_post(connector.route, connector.handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _bind(runner, manifest.web, port)
        host = manifest.web.host
        address = f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        log.info("Listening on %s", address)
        yield address
    finally:
        await runner.cleanup()


async def _bind(runner: web.AppRunner, config: Web, port: int | None) -> None:
    wanted = config.port if port is None else port
    try:
        await web.TCPSite(runner, config.host, wanted).start()
    except OSError as error:
        was_chosen = port is not None or "port" in config.model_fields_set
        if was_chosen or error.errno != errno.EADDRINUSE:
            raise StationError(
                f"Cannot listen on {config.host}:{wanted}: {error.strerror}. "
                "Change `web` in openstation.yaml, or pass --port."
            ) from None
        log.warning("Port %d is taken, so another is used.", wanted)
        await web.TCPSite(runner, config.host, 0).start()


async def _health(live: Running, _: web.Request) -> web.Response:
    checks: dict[str, bool] = {"database": await _database_answers(live)}
    for connector in live.connectors:
        intake = live.intakes.get(connector.platform)
        checks[connector.platform] = bool(intake and intake.is_connected)
    is_well = all(checks.values())
    return web.json_response({"ok": is_well, "checks": checks}, status=200 if is_well else 503)


async def _database_answers(live: Running) -> bool:
    try:
        await asyncio.wait_for(live.station.db.read(lambda tx: tx.exec(select(1)).one()), 2)
    except TimeoutError:
        return False
    return live.presence.is_vouched_for  # A full disk fails only writes.
