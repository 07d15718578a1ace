import pytest

from bot.connectors.slack.mrkdwn import to_markdown


@pytest.mark.parametrize(
    ("mrkdwn", "markdown"),
    [
        ("*bold* _italic_ ~gone~", "**bold** _italic_ ~~gone~~"),
        (
            "2 * 3 * 4, **as is**, src/*.py or lib/*.py, ~/a ~/b",
            "2 * 3 * 4, **as is**, src/*.py or lib/*.py, ~/a ~/b",
        ),
        ("`*code*` &amp;lt; &lt;@U1&gt;", "`*code*` &lt; <@U1>"),
        ("run ```make *all*\nls``` now", "run \n```\nmake *all*\nls\n```\n now"),
        ("<https://a.example/?a=1&amp;b=2|the plan>", "[the plan](https://a.example/?a=1&b=2)"),
        ("<https://a.example/?q=*x*>", "https://a.example/?q=*x*"),
        ("<http://main.py|main.py> <mailto:a@b.example|a@b.example>", "main.py a@b.example"),
        ("<@U1> <@U2> <#C1|eng> <!subteam^S1|@ops> <!here>", "@maya @U2 #eng @ops @here"),
        ("&gt; quoted", "> quoted"),
    ],
)
def test_mrkdwn_reads_as_markdown(mrkdwn, markdown):
    assert to_markdown(mrkdwn, {"U1": "maya"}) == markdown
