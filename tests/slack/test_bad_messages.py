"""A message that always raises is set aside and logged, and everything else goes on."""

from bot.connectors.slack import mrkdwn
from bot.domain.connector import Gap
from tests.slack.rig import now
from tests.support import until


def texts(signals):
    return [signal.text for signal in signals]


async def test_one_that_cannot_be_read_is_left_out_live_and_from_history(bot, slack, monkeypatch, caplog):
    convert = mrkdwn.to_markdown
    monkeypatch.setattr(
        mrkdwn, "to_markdown", lambda text, names: 1 / 0 if text == "bad" else convert(text, names)
    )
    gap = Gap(now(), lambda place: True, (), ())
    first = await slack.say("maya", bot.eng, "one")
    bad = await slack.say("maya", bot.eng, "bad", thread=first.id)
    last = await bot.hears("two", thread=first.id)

    assert texts(bot.inbox.signals) == ["one", "two"]
    assert texts([signal async for signal in bot.connector.missed(gap)]) == ["one", "two"]
    assert texts(await bot.connector.earlier(last, 10)) == ["one"]
    assert caplog.text.count(f"{bad.id} is set aside") == 3


async def test_one_that_the_inbox_never_takes_is_logged_and_holds_up_no_other(bot, slack, caplog):
    store = bot.inbox.accept
    bot.inbox.accept = lambda signal: 1 / 0 if signal.text == "bad" else store(signal)

    bad = await slack.say("maya", bot.eng, "bad")
    await slack.say("maya", bot.eng, "next", thread=bad.id)

    assert texts(await until(lambda: bot.inbox.signals)) == ["next"]
    await until(lambda: f"{bad.id} was not taken" in caplog.text)
