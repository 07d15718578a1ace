from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from bot.connectors.slack.downloads import headers_for
from bot.domain.errors import AttachmentError, DeliveryError, MessageGone, Undeliverable
from bot.domain.signals import MAX_ATTACHMENT_BYTES
from tests.slack.rig import now


@pytest.fixture
async def elsewhere():
    """A server that is not Slack, and that keeps the requests it gets."""

    async def answer(request):
        server.requests.append(request)
        return web.Response(text="elsewhere")

    async with RawTestServer(answer) as server:
        server.requests = []
        yield server


@pytest.fixture
def report(tmp_path):
    (file := tmp_path / "Q&A report.csv").write_bytes(b"a,b\n1,2\n")
    return file


async def attached(bot, name="plan.txt", data=b"Friday"):
    [attachment] = (await bot.hears("", files={name: data})).attachments
    return attachment


@pytest.mark.parametrize("name", ["photo.png", "page.html"])
async def test_a_shared_file_can_be_read(bot, name):
    data = b"<!DOCTYPE html>\x00\xff"

    assert await bot.connector.download(await attached(bot, name, data)) == data


async def test_a_file_that_a_shared_channel_gives_only_by_id_can_be_read(bot, slack):
    stub = {"id": slack.world.add_file("plan.txt", b"Friday")["id"], "file_access": "check_file_info"}
    slack.publish(slack.world.users[bot.maya], slack.world.channels[bot.eng], None, text="", files=[stub])
    await bot.settled()

    assert await bot.connector.download(bot.inbox.signals[0].attachments[0]) == b"Friday"


@pytest.mark.parametrize("name", ["photo.png", "page.html"])
async def test_a_login_page_is_not_taken_for_the_file(bot, slack, name):
    slack.scopes.remove("files:read")

    with pytest.raises(AttachmentError, match=f"{name}.*files:read"):
        await bot.connector.download(await attached(bot, name))


@pytest.mark.parametrize("claimed", [1, MAX_ATTACHMENT_BYTES + 1])
async def test_a_file_past_the_limit_is_refused_whatever_size_it_claims(bot, claimed):
    attachment = await attached(bot, data=bytes(MAX_ATTACHMENT_BYTES + 1))

    with pytest.raises(AttachmentError, match="25 MB"):
        await bot.connector.download(replace(attachment, size=claimed))


async def test_nothing_is_asked_of_another_host_directly_or_by_redirect(bot, slack, elsewhere):
    attachment, address = await attached(bot), str(elsewhere.make_url("/file"))
    slack.redirects = dict.fromkeys(slack.world.files, address)

    for handle in (address, attachment.handle):
        with pytest.raises(AttachmentError, match="outside Slack"):
            await bot.connector.download(replace(attachment, handle=handle))
    assert elsewhere.requests == []


def test_the_token_is_for_slacks_own_hosts_and_not_for_lookalikes():
    client = AsyncWebClient("xoxb-1", base_url="https://proxy.example/api/")

    for address in ("https://files.slack.com/a", "https://files.slack-gov.com/a", "https://proxy.example/a"):
        assert headers_for(URL(address), client) == {"Authorization": "Bearer xoxb-1"}
    assert headers_for(URL("https://a.slack-edge.com/a"), client) == {}
    for address in (
        "http://files.slack.com/a",
        "https://notslack.com/a",
        "https://files.slack.com.evil.example/a",
        "https://files.slack.com@evil.example/a",
        "https://proxy.example:8443/a",
    ):
        with pytest.raises(AttachmentError):
            headers_for(URL(address), client)


async def test_a_redirect_within_slack_is_followed_but_not_for_ever(bot, slack):
    attachment = await attached(bot)
    [file_id] = slack.world.files
    slack.redirects[file_id] = slack.world.add_file("moved.txt", b"Moved")["url_private"]
    assert await bot.connector.download(attachment) == b"Moved"

    slack.redirects[file_id] = attachment.handle
    with pytest.raises(AttachmentError, match="send it again"):
        await bot.connector.download(attachment)


async def test_a_file_goes_into_the_thread_and_can_be_taken_back(bot, slack, report):
    thread = await bot.thread()
    message = await bot.connector.send(bot.part(thread, "<!here> https://a.com/x", file=report))

    [post] = bot.posts
    assert (post.files, post.thread) == ({report.name: report.read_bytes()}, slack.messages[0].id)
    assert (post.pings, post.unfurls) == (set(), False)
    await bot.connector.delete(thread, message)
    await bot.connector.delete(thread, message)
    assert bot.posts == []


@pytest.mark.parametrize("fault", ["lost response", "500"])
async def test_a_second_copy_of_a_file_arrives_once_whatever_became_of_an_attempt(bot, slack, report, fault):
    thread = await bot.thread()
    await bot.connector.send(bot.part(thread, file=report))
    part, began = bot.part(thread, file=report), now()
    slack.fail_posts(fault)
    with pytest.raises(DeliveryError):
        await bot.connector.send(part)

    await bot.connector.send(replace(part, unsure_since=began))
    assert len(bot.posts) == 2


async def test_a_draft_that_turns_into_a_file_has_to_be_sent_anew(bot, report):
    message = await bot.connector.send(bot.part(bot.eng, "A long answer", draft=True))

    with pytest.raises(MessageGone):
        await bot.connector.edit(message, bot.part(bot.eng, file=report))


async def test_an_empty_or_missing_file_is_undeliverable(bot, report):
    report.write_bytes(b"")
    with pytest.raises(Undeliverable, match="empty"):
        await bot.connector.send(bot.part(bot.eng, file=report))
    report.unlink()
    with pytest.raises(Undeliverable, match="could not be read"):
        await bot.connector.send(bot.part(bot.eng, file=report))
