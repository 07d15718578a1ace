import io
import json
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from bot.domain.posts import Card
from tests.standins.slack.feed import signed

EVENT = {"type": "message", "channel": "D1", "user": "U1", "ts": "1.000000", "text": "hello"}
BODY = json.dumps({"type": "event_callback", "event": EVENT}).encode()


@pytest.fixture
async def client(rig, slack):
    await rig.build(mode="http", SLACK_APP_TOKEN="").open()
    app = web.Application(client_max_size=1 << 30)
    app.router.add_post("/slack/events", rig.connector.handle)
    async with TestClient(TestServer(app)) as client:
        slack.feed.request_url = str(client.make_url("/slack/events"))
        yield client


async def post(client, body, headers):
    headers = {"Content-Type": "application/json", **headers}
    return await client.post("/slack/events", data=io.BytesIO(body), headers=headers)


async def test_messages_and_presses_arrive_over_http(rig, slack, client):
    await rig.listen()
    await rig.connector.send(rig.part(await rig.thread(), card=Card("a-1", "maya", "Bash", "ls")))

    assert (await slack.press("maya", rig.posts[0], "Deny")).startswith("Noted")
    assert slack.calls["apps.connections.open"] == 0


async def test_slack_can_verify_the_address(rig, client):
    await rig.listen()
    body = b'{"type": "url_verification", "challenge": "abc"}'

    assert await (await post(client, body, signed(body))).json() == {"challenge": "abc"}


async def test_only_a_stored_event_gets_200(rig, client):
    assert (await post(client, BODY, signed(BODY))).status == 503
    await rig.listen()
    rig.inbox.failures = 1
    assert (await post(client, BODY, signed(BODY))).status == 500
    assert (await post(client, BODY, signed(BODY))).status == 200
    assert len(rig.inbox.signals) == 1
    await rig.stop()
    assert (await post(client, BODY, signed(BODY))).status == 503


async def test_what_slack_did_not_just_sign_is_refused(rig, client, caplog):
    await rig.listen()
    for headers in (
        {},
        signed(BODY, secret="another"),
        signed(BODY + b" "),
        signed(BODY, at=time.time() - 400),
        signed(BODY) | {"X-Slack-Signature": "v0=é"},
        signed(BODY) | {"X-Slack-Request-Timestamp": "9" * 400},
    ):
        assert (await post(client, BODY, headers)).status == 401
    assert rig.inbox.signals == []
    assert caplog.text.count("SLACK_SIGNING_SECRET") == 1


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{broken", 400), (b"[]", 400), (b" " * (2 << 20), 413)],
    ids=["json", "list", "huge"],
)
async def test_a_broken_or_huge_body_is_refused(rig, client, body, status):
    await rig.listen()

    assert (await post(client, body, signed(body))).status == status
