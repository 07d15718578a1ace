"""A whole station, a team and a scripted model: everything is real but the far ends of the sockets."""

import asyncio
import json
import os
import signal
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest
import yaml
from sqlmodel import col, select, union_all

from bot.app.running import running
from bot.app.serve import connectors_for, serve
from bot.app.setup import Setup
from bot.authoring.init import init_workspace
from bot.policy.selection import select as select_agent
from bot.privacy.retention import Retention
from bot.store.schema import open_database
from bot.store.tables import Delivery, Post, Receipt, Status, Task
from bot.workspace import load
from tests import warm
from tests.standins.chat import Message
from tests.store.databases import start_from_blank
from tests.support import clean_env, openstation, until

on_both = pytest.mark.parametrize("platform", ["slack", "discord"])

TEAM = {"ada": "admin", "maya": "member", "noor": "member", "gus": "guest", "sam": None}

_HEARD = select(Receipt.message)
_UNFINISHED = union_all(  # One statement, so that it sees one moment.
    select(Task.id).where(col(Task.status).in_([Status.QUEUED, Status.RUNNING])),
    select(Post.key).where(col(Post.state).in_([Delivery.PENDING, Delivery.UNADDRESSED])),
)


@dataclass
class Thread:
    station: "Station"
    channel: str
    id: str | None  # None in a direct conversation.

    @property
    def messages(self):
        return [
            message
            for message in self.station.chat.messages
            if message.channel == self.channel and self.id in (message.thread, message.id)
        ]

    @property
    def replies(self):
        return [message.text for message in self.messages if message.author == "notes"]

    @property
    def transcript(self):
        typed = self.station.typed
        return [f"{each.author}: {typed.get(each.id, each.text)}" for each in self.messages]

    async def cards(self, count=1):
        """Wait for that many open approval cards."""
        await until(lambda: len([each for each in self.messages if each.buttons]) == count)
        return [each for each in self.messages if each.buttons]


@dataclass
class Person:
    station: "Station"
    name: str
    id: str

    async def begins(self, text, to="eng", **more):
        """Say something in a channel, in "dm" or in a thread, without waiting for the station."""
        message = await self.remarks(text, to, **more)
        self.station.typed[message.id] = text
        if isinstance(to, Thread):
            return to
        return Thread(self.station, message.channel, None if to == "dm" else message.thread or message.id)

    async def says(self, text, to="eng", **more):
        thread = await self.begins(text, to, **more)
        await self.station.settled()
        return thread

    async def remarks(self, text, to="eng", **more):
        """Say something that `settled` does not wait for, and return the message.

        `to` may also be a message, for its thread. With `at`, a past time, it only enters history.
        """
        chat = self.station.chat
        if isinstance(to, Thread):
            channel, thread = to.channel, to.id
        elif isinstance(to, Message):
            channel, thread = to.channel, to.thread or to.id
        else:
            channel, thread = chat.dm(self.name) if to == "dm" else self.station.channels[to], None
        return await chat.say(self.name, channel, text, thread=thread, **more)

    def edits(self, message, text):
        self.station.chat.edit(message, text)

    def deletes(self, message):
        self.station.chat.delete(message)

    def reacts(self, emoji, message):
        self.station.chat.react(self.name, message, emoji)

    async def presses(self, button, card):
        return await self.station.chat.press(self.name, card, button)

    @property
    def whispers(self):
        """What the bot has told them alone."""
        chat = self.station.chat
        return [
            each.text
            for each in chat.messages
            if each.author == "notes"
            and (each.only_for or each.channel == chat.dm(self.name))
            and each.only_for in (None, self.name)
        ]


class Side:
    """A second platform of a station, with people and channels of its own, named alike."""

    def __init__(self, station, chat):
        self._station, self.chat = station, chat
        self.channels = {}
        for name, role in TEAM.items():
            setattr(self, name, person := Person(self, name, chat.add_user(name)))
            if role:
                station.people[name][chat.platform] = person.id
        station.environ |= chat.env
        station.manifest[chat.platform] = dict(chat.settings)

    def __getattr__(self, name):
        return getattr(self._station, name)

    def serve(self, name, **rules):
        """Give a channel of the manifest one place, on this platform."""
        self.channels[name] = self.chat.add_channel(name)
        self._station.manifest["channels"][name] = {self.chat.platform: self.channels[name], **rules}

    def link(self, message):
        return self.chat.link(message)


class Station:
    """Staff are in `eng` and DMs, and everyone with a role is in `help`. Change `manifest` before `start`."""

    def __init__(self, root, chat, claude, database=None):
        self.root, self.chat, self.claude = root, chat, claude
        init_workspace(root)
        self.environ = clean_env(os.environ["HOME"], **chat.env, **claude.env)
        if database:
            self.environ["OPENSTATION_DATABASE_URL"] = database
        self.typed = {}
        self.sides = []
        self.processes = []
        self.live = None
        self._in_process = AsyncExitStack()
        self._db = None

        platform = chat.platform
        self.channels = {name: chat.add_channel(name) for name in ("eng", "help", "random")}
        self.people = {}
        for name, role in TEAM.items():
            setattr(self, name, person := self.add_person(name))
            if role:
                self.people[name] = {platform: person.id, "roles": [role]}
        self.people["ada"] |= {"profile": "admin", "claudeSettings": ".claude/settings/admin.json"}
        self.manifest = {
            "agents": {"notes": {"default": True, "claudeSettings": ".claude/settings/member.json"}},
            "channels": {
                "eng": {platform: self.channels["eng"]},
                "help": {platform: self.channels["help"], "roles": ["guest", "member", "admin"]},
                "dms": {platform: "dm"},
            },
            "spaces": {
                "eng": {"channels": ["eng", "repl"]},
                "community": {
                    "channels": ["help"],
                    "profile": "guest",
                    "claudeSettings": ".claude/settings/guest.json",
                },
            },
            platform: dict(chat.settings),
        }

    def add_platform(self, chat):
        self.sides.append(side := Side(self, chat))
        return side

    def add_person(self, name, **more):
        return Person(self, name, self.chat.add_user(name, **more))

    def link(self, message):
        return self.chat.link(message)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def save(self):
        self.write("openstation.yaml", yaml.safe_dump(self.manifest))
        self.write(".openstation/people.yaml", yaml.safe_dump({"people": self.people}))

    def notes_in(self, space):
        notes = (self.root / "spaces" / space / "okf/issues").glob("*.md")
        return {note.name: note.read_text() for note in notes if note.name not in ("index.md", "log.md")}

    async def start(self, **flags):
        """Serve inside the test's process, which is quicker than `spawn`."""
        self.save()
        self._start_from_blank()
        workspace = load(self.root)
        setup = Setup(workspace, select_agent(workspace, **flags), self.environ)
        started, stopping = asyncio.Event(), asyncio.Event()

        async def run():
            async with running(setup, drain_seconds=0) as self.live:
                self.live.connectors += connectors_for(setup)
                self.live.start(serve(self.live))
                started.set()
                await stopping.wait()

        task = asyncio.create_task(run())
        self._in_process.push_async_callback(lambda: task)
        self._in_process.callback(stopping.set)
        await until(lambda: task.done() or (started.is_set() and self._is_listening()))
        assert not task.done(), task.exception()
        return self

    async def stop(self):
        await self._in_process.aclose()
        self.live = None
        await self._left()

    async def restart(self, **flags):
        await self.stop()
        await self.start(**flags)

    async def spawn(self, *flags, command=None, wait=True):
        """Run the real `openstation serve`, forked or by `command`. Its log is in `process.log`, a file."""
        self.save()
        log = self.root.parent / f"serve-{len(list(self.root.parent.glob('serve-*.log')))}.log"
        words = ["serve", "--port", "0", *flags]
        if command:
            with log.open("w") as output:
                process = await asyncio.create_subprocess_exec(
                    *command, *words, cwd=self.root, env=self.environ, stdout=output, stderr=output
                )
        else:
            self._start_from_blank()
            process = warm.Process(words, cwd=self.root, env=self.environ, stdout=log, stderr=log)
        process.log = log
        self.processes.append(process)
        if wait:
            await until(
                lambda: (
                    process.returncode is not None or ("answers as" in log.read_text() and self._is_heard())
                )
            )
            assert process.returncode is None, log.read_text()
        return process

    async def kill(self, process=None, how=signal.SIGKILL):
        """Returns the exit status."""
        process = process or self.processes[-1]
        self.processes.remove(process)
        if process.returncode is None:
            process.send_signal(how)
        await process.wait()
        await self._left()
        return process.returncode

    async def command(self, *words, stdin="", status=0):
        """Run the real command beside the station, and return what it printed."""
        done = await asyncio.to_thread(openstation, *words, cwd=self.root, stdin=stdin, env=self.environ)
        assert done.returncode == status, done.stderr
        return done.stdout

    @property
    def db(self):
        self._db = self._db or open_database(self.root, self.environ)
        return self._db

    def rows(self, table, *conditions):
        with self.db.transaction() as tx:
            return tx.exec(select(table).where(*conditions)).all()

    async def prune(self, moment):
        station = self.live.station
        await Retention(station.db, station, station.engine.refresh).prune(moment)

    async def heard(self):
        """Wait until the station has taken in everything that was said."""
        await until(lambda: self.typed.keys() <= set(map(_own_id, self._values(_HEARD))))

    async def settled(self):
        """Wait until it also has nothing more to do or say."""
        await self.heard()
        await until(lambda: not self._values(_UNFINISHED))

    async def close(self):
        for process in list(self.processes):
            await self.kill(process)
        await self.stop()
        if self._db:
            self._db.close()

    def _values(self, query):
        with self.db.engine.connect() as connection:
            return connection.scalars(query).all()

    def _start_from_blank(self):
        start_from_blank(self.root, self.environ.get("OPENSTATION_DATABASE_URL"))

    async def _left(self):
        await until(lambda: self.processes or self.live or not self._is_heard())

    def _is_listening(self):
        intakes = self.live.intakes.values()
        has_all = len(intakes) > len(self.sides) or self.live.station.selection.only
        return self._is_heard() and intakes and has_all and all(intake.is_connected for intake in intakes)

    def _is_heard(self):
        return any(each.chat.listening for each in (self, *self.sides))


def _own_id(message):
    """Both connectors put the channel before the platform's own id."""
    return message.replace("/", ":").rpartition(":")[2]
