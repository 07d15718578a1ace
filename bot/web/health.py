"""`/healthz`: whether this process can hear each platform, and store what it hears."""

import asyncio

from aiohttp import web
from sqlalchemy.exc import DBAPIError
from sqlmodel import select

from bot.app.running import Running
from bot.store.tables import Worker

PATIENCE_SECONDS = 2.0


class Health:
    """Probes the connectors and the database, for `/healthz` and `/metrics`."""

    def __init__(self, live: Running) -> None:
        self._live = live
        self._probe: asyncio.Task[bool] | None = None

    def connectors(self) -> dict[str, bool]:
        """Return whether each connector is connected, by platform.

        One that has yet to sign in, or that gave up, is as deaf as one that is cut off.
        """
        hearing = {platform for platform, intake in self._live.intakes.items() if intake.is_connected}
        return {each.platform: each.platform in hearing for each in self._live.connectors}

    async def database(self) -> bool:
        """Return whether the database answers, and this worker's last beat is recent.

        Anyone may ask, so callers share the probe that is under way.
        """
        if not self._probe or self._probe.done():
            self._probe = asyncio.create_task(self._answers())
        # A full disk fails only writes, which shows in the worker's beat.
        return await asyncio.shield(self._probe) and self._live.presence.is_vouched_for

    async def _answers(self) -> bool:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._live.station.db.read(lambda tx: tx.exec(select(Worker.id).limit(1)).first())
        except (TimeoutError, DBAPIError):
            return False
        return True


HEALTH = web.AppKey("health", Health)


async def healthz(request: web.Request) -> web.Response:
    health = request.app[HEALTH]
    checks = {"database": await health.database(), **health.connectors()}
    is_well = all(checks.values())
    return web.json_response({"ok": is_well, "checks": checks}, status=200 if is_well else 503)
