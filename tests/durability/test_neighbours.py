"""Several processes on one workspace and one SQLite file."""

import asyncio

from bot.store.tables import Turn, Worker
from tests.durability.support import never
from tests.support import openstation, until


async def test_two_agents_and_a_repl_never_take_each_others_work(cluster, claude, tmp_path):
    """`notes` has a bot on Slack and `reviewer` one on Discord, each with its token in a file of its own."""
    cluster.write(".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: x\n---\nYou review.")
    cluster.manifest["agents"]["reviewer"] = {}
    for chat in cluster.chats:
        tokens = (f"{name}={cluster.environ.pop(name)}\n" for name in chat.env)
        (tmp_path / f"{chat.platform}.env").write_text("".join(tokens))
    notes, reviewer = ("--env-file", tmp_path / "slack.env"), ("--env-file", tmp_path / "discord.env")
    claude.will(never())
    claude.otherwise = lambda request: "Reviewed." if "You review." in request.system else "Noted."
    first = await cluster.spawn(*notes, wait=False)
    await cluster.spawn("-a", "reviewer", *reviewer, wait=False)
    await until(lambda: all(chat.listening for chat in cluster.chats))
    thread = await cluster.maya.begins("@notes hello")
    await until(lambda: claude.requests)

    await cluster.kill(first)
    await cluster.discord.say("maya", cluster.eng["discord"], "@notes hello")
    repl = await asyncio.to_thread(openstation, "dev", cwd=cluster.root, stdin="hello\n", env=claude.env)
    await until(lambda: cluster.discord.messages[-1].text == "Reviewed." and len(cluster.rows(Worker)) == 1)

    assert (repl.returncode, repl.stdout.strip()) == (0, "Noted.")
    assert thread.replies == []
    assert [turn.attempt for turn in cluster.rows(Turn)] == [1, 1, 1]

    await cluster.spawn(*notes)
    await cluster.settled()
    assert thread.replies == ["Noted."]
    assert len(cluster.discord.messages) == 2


async def test_a_second_process_of_the_same_bot_leaves_a_running_turn_alone(station, claude):
    claude.will(stalled := never())
    await station.spawn()
    thread = await station.maya.begins("@notes hello")
    await until(lambda: claude.requests)
    await station.start()

    [turn] = station.rows(Turn)
    await station.live.runner.advance(turn.task)
    stalled.event.set()
    await station.settled()

    assert thread.replies == ["Done."]
    assert [(turn.attempt, turn.crashes) for turn in station.rows(Turn)] == [(1, 0)]
