"""HTTP mode: Slack posts each event and press to the station's web port, and signs it."""

import logging

from aiohttp import web
from slack_bolt.async_app import AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier

from bot.connectors.slack import requirements
from bot.connectors.slack.events import Events

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 1 << 20


class Webhook:
    """Checks the size and signature of each of Slack's requests, and passes it on."""

    def __init__(self, secret: str, events: Events) -> None:
        self._verifier = SignatureVerifier(secret)
        self._events = events
        self._warned = False

    async def handle(self, request: web.Request) -> web.Response:
        try:
            body = await request.clone(client_max_size=MAX_BODY_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return web.Response(status=413, text="A Slack event is at most 1 MB.")
        if not self._is_signed(body, request):
            return web.Response(status=401, text="The signature is wrong, or more than five minutes old.")
        try:
            parsed = AsyncBoltRequest(body=body.decode(), headers={"content-type": request.content_type})
        except (ValueError, AttributeError):  # The second is Bolt meeting JSON that is not an object.
            return web.Response(status=400, text="This is not a Slack event.")
        answer = await self._events.dispatch(parsed)
        return web.Response(status=answer.status, text=answer.body, headers=answer.first_headers())

    def _is_signed(self, body: bytes, request: web.Request) -> bool:
        signature = request.headers.get("X-Slack-Signature", "")
        timestamp = request.headers.get("X-Slack-Request-Timestamp", "")
        if (
            signature.isascii()
            and len(timestamp) < 20
            and self._verifier.is_valid(body, timestamp, signature)
        ):
            return True
        if signature and not self._warned:  # Once, since anyone can send these.
            self._warned = True
            problem = "did not match a request: if Slack sent it, the secret or this machine's clock is wrong"
            log.warning("%s", requirements.bad_secret(requirements.SIGNING_SECRET, problem))
        return False
