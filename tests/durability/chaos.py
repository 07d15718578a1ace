"""Seeded chaos: people talk on Slack and Discord while workers are killed and the platforms misbehave.

Each message carries a number, which the scripted model repeats in its answer and files as a note if asked to.
Replies and notes are counted where people would see them: on the platforms, and in `spaces/`.
"""

import asyncio
import json
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field

from bot.engine.scripted import Hold, Use
from bot.store.tables import Delivery, Mail, Post, Status, Task, Turn

NUMBER = re.compile(r"\bm\d{4}\b")
ASKED = re.compile(r"<message [^>]*>\\n(m\d{4}) (\w+)")
PEOPLE = ("ada", "maya", "noor")
FAULTS = ("429", "500", "lost response")
IN_FLIGHT = 20
STALLED_SECONDS = 150


@dataclass
class Tally:
    messages: int = 0
    notes: int = 0
    injected: Counter = field(default_factory=Counter)
    interrupted_turns: int = 0
    # After three crashes, with a notice: neither lost nor answered.
    set_aside: list = field(default_factory=list)
    wrong: dict = field(default_factory=dict)


def model(request):
    """Files whatever it is asked to, again after each interruption, then names what it has not answered."""
    asked, unfiled = {}, set()
    for message in request.body["messages"]:
        text = json.dumps(message["content"])
        if message["role"] != "assistant":
            asked |= (news := dict(ASKED.findall(text)))
            unfiled |= {number for number, wish in news.items() if wish == "file"}
        elif '"tool_use"' in text:
            unfiled -= set(NUMBER.findall(text))
        else:
            asked, unfiled = {}, set()
    if unfiled:
        return [Use("mcp__station__note_file", {"title": each, "body": "Kept."}) for each in sorted(unfiled)]
    asyncio.get_running_loop().call_later(
        2 if "slowly" in asked.values() else 0, (ready := asyncio.Event()).set
    )
    return Hold(ready, after="Answering", then=f" {' '.join(asked)}, over")


class Chaos:
    def __init__(self, cluster, *, seed, workers, report=lambda line: None):
        self._cluster, self._workers, self._report = cluster, workers, report
        self._dice = random.Random(seed)
        self._tally = Tally()
        self._wishes = {}  # By number.
        self._threads = []

    async def run(self, *, messages, kills):
        cluster, dice = self._cluster, self._dice
        cluster.claude.otherwise = model
        cluster.manifest["limits"] = {"messagesPerMinute": 10_000, "concurrentTurns": 4}
        await cluster.spawn_several(self._workers)
        stretch = messages // kills
        kill_after = {each * stretch + dice.randrange(stretch // 2, stretch) for each in range(kills)}
        where = self._somewhere()
        for count in range(messages):
            await self._wait(lambda: len(self._unanswered()) < IN_FLIGHT)
            where = self._somewhere() if dice.random() < 0.4 else where
            await self._say(f"m{count:04}", where)
            await self._misbehave(where["chat"])
            await asyncio.sleep(dice.uniform(0, 0.1))
            if count in kill_after:
                await self._kill()
                self._report(f"{count + 1} said, {len(self._unanswered())} unanswered")
        await self._wait(lambda: not self._unanswered() and self._is_quiet())
        return self._count()

    def _somewhere(self):
        dice, chat = self._dice, self._dice.choice(self._cluster.chats)
        who, kind = dice.choice(PEOPLE), dice.choice(["mention", "follow-up", "dm"])
        if kind == "follow-up" and self._threads:
            return dice.choice(self._threads[-10:]) | {"who": who}
        channel = chat.dm(who) if kind == "dm" else self._cluster.eng[chat.platform]
        return {"chat": chat, "who": who, "channel": channel, "thread": None, "opens": kind != "dm"}

    async def _say(self, number, where):
        wish = self._dice.choice(["file", "file", "slowly", "please", "please", "please", "!note"])
        wish = "please" if wish == "!note" and where["opens"] else wish
        self._wishes[number] = wish
        text = f"!note {number}" if wish == "!note" else f"{number} {wish}"
        text = f"@notes {text}" if where["opens"] else text
        said = await where["chat"].say(where["who"], where["channel"], text, thread=where["thread"])
        if where["opens"]:
            where |= {"thread": said.id, "opens": False}
            self._threads.append(where)

    async def _misbehave(self, chat):
        roll, fault = self._dice.random(), self._dice.choice(FAULTS)
        if roll < 0.15:
            chat.fail_posts(fault)
            self._tally.injected[fault] += 1
        elif roll < 0.18:
            await chat.disconnect()
            self._tally.injected["disconnect"] += 1

    async def _kill(self):
        """Soon after some answer has come, so that kills meet work in every state and not only start-ups."""
        waiting = len(self._unanswered())
        await self._wait(lambda: len(self._unanswered()) < max(waiting, 1))
        await asyncio.sleep(self._dice.uniform(0, 1.5))
        await self._cluster.kill(self._dice.choice(self._cluster.processes))
        await self._cluster.spawn(wait=False)
        self._tally.injected["kill"] += 1

    async def _wait(self, condition):
        """Gives up once nothing has been posted for a long time. The count then shows what is missing."""
        posted, since = None, 0
        while not condition():
            if posted != (posted := len(self._replies())):
                since = time.monotonic()
            if time.monotonic() - since > STALLED_SECONDS:
                return
            for process in self._cluster.processes:
                assert process.returncode is None, process.log.read_text()
            await asyncio.sleep(0.2)

    def _replies(self):
        return [each.text for chat in self._cluster.chats for each in chat.messages if each.author == "notes"]

    def _answers(self):
        return Counter(NUMBER.findall(" ".join(self._replies())))

    def _set_aside(self):
        mail = self._cluster.rows(Mail, Mail.turn == Turn.id, Turn.ending == "set aside")
        return {number for each in mail for number in NUMBER.findall(each.signal.text)}

    def _unanswered(self):
        return self._wishes.keys() - self._answers().keys() - self._set_aside()

    def _is_quiet(self):
        rows = self._cluster.rows
        busy = rows(Task, Task.status.in_([Status.QUEUED, Status.RUNNING]))
        return not busy and not rows(Post, Post.state.in_([Delivery.PENDING, Delivery.DRAFT]))

    def _count(self):
        tally, set_aside = self._tally, self._set_aside()
        files = (self._cluster.root / "spaces").glob("**/okf/issues/m*.md")
        notes = Counter(NUMBER.match(file.name)[0] for file in files)
        to_file = {number for number, wish in self._wishes.items() if wish in ("file", "!note")}
        # Of an answer, of `!note`'s, and of the notice for what is set aside.
        endings = (", over", ".md`.", ").")
        tally.messages, tally.notes, tally.set_aside = len(self._wishes), len(to_file), sorted(set_aside)
        tally.interrupted_turns = len(self._cluster.rows(Turn, Turn.crashes > 0))
        tally.wrong = {
            "lost replies": sorted(self._unanswered()),
            "doubled replies": sorted(number for number, times in self._answers().items() if times > 1),
            "unfinished replies": [text for text in self._replies() if not text.endswith(endings)],
            "lost notes": sorted(to_file - notes.keys() - set_aside),
            "doubled notes": sorted(number for number, times in notes.items() if times > 1),
        }
        return tally
