"""Getting events to the app, by Socket Mode or by signed HTTP, and again if they are not acknowledged."""

import asyncio
import hashlib
import hmac
import itertools
import json
import time
import uuid
from contextlib import suppress
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from tests.standins.slack.world import APP, TEAM

SIGNING_SECRET = "8f742231b10e8888abcd99aaabbb85a5"
MOST_SOCKETS = 10


def signed(body, *, secret=SIGNING_SECRET, at=None):
    timestamp = str(int(at or time.time()))
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}


class Feed:
    def __init__(self):
        self.sockets = {}  # Each with its transport.
        self.request_url = None  # Once set, events go there instead.
        self.ack_seconds = 3
        self.retry_waits = (0, 60, 300)
        self.unacknowledged = {}  # Payloads by event id, until acknowledged or given up.
        self.connections = 0
        self._silent = set()
        self._tickets = set()
        self._acks = {}
        self._deliveries = set()
        self._turn = itertools.count()

    def ticket(self):
        self._tickets.add(ticket := str(uuid.uuid4()))
        return ticket

    async def serve(self, request):
        if request.query.get("ticket") not in self._tickets or len(self.sockets) >= MOST_SOCKETS:
            raise web.HTTPForbidden
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        self.connections += 1
        self.sockets[socket] = request.transport
        try:
            with suppress(ConnectionError):
                await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
                async for frame in socket:
                    if socket not in self._silent:
                        await self._take(socket, frame)
        finally:
            self.sockets.pop(socket, None)
        return socket

    def event(self, event, *, shared=False):
        payload = {"type": "event_callback", "team_id": TEAM, "api_app_id": APP, "event": event}
        payload |= {"event_id": f"Ev{uuid.uuid4().hex[:12].upper()}", "is_ext_shared_channel": shared}
        if self.sockets or self.request_url:
            self.unacknowledged[payload["event_id"]] = payload
            delivery = asyncio.create_task(self._insist(payload))
            self._deliveries.add(delivery)
            delivery.add_done_callback(self._deliveries.discard)

    async def deliver(self, kind, payload, attempt=0):
        """Returns whether it was acknowledged in time."""
        with suppress(TimeoutError, aiohttp.ClientError, ConnectionError):
            async with asyncio.timeout(self.ack_seconds):
                if self.request_url:
                    return await self._by_http(kind, payload)
                return await self._by_socket(kind, payload, attempt)
        return False

    async def tell(self, message):
        for socket in list(self.sockets):
            await socket.send_json(message)

    def fall_silent(self):
        """The open sockets stay open, but carry nothing more, not even a pong."""
        self._silent.update(self.sockets)

    def drop(self):
        for delivery in self._deliveries:
            delivery.cancel()
        self.unacknowledged.clear()
        while self.sockets:
            self.sockets.popitem()[1].abort()

    async def _take(self, socket, frame):
        if frame.type is aiohttp.WSMsgType.PING:
            await socket.pong(frame.data)
        elif frame.type is aiohttp.WSMsgType.TEXT and (ack := self._acks.get(frame.json()["envelope_id"])):
            ack.set()

    async def _insist(self, payload):
        for attempt, wait in enumerate((0, *self.retry_waits)):
            if wait:
                await asyncio.sleep(wait)
            if await self.deliver("events_api", payload, attempt):
                break
        self.unacknowledged.pop(payload["event_id"], None)

    async def _by_socket(self, kind, payload, attempt):
        if not self.sockets:
            return False
        socket = list(self.sockets)[next(self._turn) % len(self.sockets)]
        envelope = {"envelope_id": str(uuid.uuid4()), "type": kind, "payload": payload}
        ack = self._acks[envelope["envelope_id"]] = asyncio.Event()
        try:
            if socket not in self._silent:
                await socket.send_json(
                    {**envelope, "retry_attempt": attempt, "accepts_response_payload": False}
                )
            return await ack.wait()
        finally:
            del self._acks[envelope["envelope_id"]]

    async def _by_http(self, kind, payload):
        body, content_type = json.dumps(payload), "application/json"
        if kind == "interactive":
            body, content_type = urlencode({"payload": body}), "application/x-www-form-urlencoded"
        headers = {"Content-Type": content_type, **signed(body.encode())}
        async with aiohttp.request("POST", self.request_url, data=body.encode(), headers=headers) as response:
            return response.status == 200
