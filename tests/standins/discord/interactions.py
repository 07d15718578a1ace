"""Presses and slash commands, from the click to the answer."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field

from tests.standins.discord import limits, model, payloads
from tests.standins.discord.model import Refusal, Violation

COMMAND, COMPONENT = 2, 3  # Interaction types.
MESSAGE, DEFERRED_MESSAGE = 4, 5  # Callback types.
RESPONSE_SECONDS = 3


@dataclass
class Pending:
    user: model.User
    channel: model.Channel
    started: float = field(default_factory=time.monotonic)
    flags: int | None = None  # Set by the first response.
    original: model.Post | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)


class Interactions:
    def __init__(self, world):
        self.commands = {}
        self._world = world
        self._pending = {}

    async def start(self, kind, user, channel, data, message=None):
        """Returns the text of the answer's first message."""
        world, token = self._world, secrets.token_hex(16)
        pending = self._pending[token] = Pending(user, channel)
        event = {
            "id": world.clock.snowflake(),
            "application_id": world.bot.id,
            "type": kind,
            "token": token,
            "version": 1,
            "data": data,
            "channel_id": channel.id,
            "channel": payloads.channel(world, channel),
            "attachment_size_limit": limits.FILE_LIMIT,
        }
        if channel.type == model.DM:
            event["user"] = payloads.user(user)
        else:
            event |= {"guild_id": world.server, "member": payloads.whole_member(user)}
        if message:
            event["message"] = payloads.message(world, message)
        world.publish("INTERACTION_CREATE", event, 0)
        await asyncio.sleep(0)
        deadline = pending.started + RESPONSE_SECONDS
        while pending.flags is None:
            assert time.monotonic() < deadline, "This interaction failed: no response within three seconds."
            await asyncio.sleep(0.01)
        await asyncio.wait_for(pending.answered.wait(), 60)
        assert pending.original.only_for, "Everyone can see the answer."
        return pending.original.text

    def callback(self, call):
        pending = self._pending.get(call.path["token"])
        if not pending or time.monotonic() - pending.started > RESPONSE_SECONDS:
            raise Refusal(404, 10062, "Unknown interaction")
        if pending.flags is not None:
            raise Refusal(400, 40060, "Interaction has already been acknowledged.")
        kind, data = call.body["type"], call.body.get("data") or {}
        if kind not in (MESSAGE, DEFERRED_MESSAGE):
            raise Violation(f"The stand-in has no callback of type {kind}.")
        pending.flags = data.get("flags", 0)
        if kind == MESSAGE:
            self._answer(pending, data, call.files)
        return {
            "interaction": {"id": call.path["interaction"], "type": COMPONENT},
            "resource": {"type": kind},
        }

    def edit_original(self, call):
        pending = self._acknowledged(call)
        if pending.original is None:
            return self._answer(pending, call.body, call.files)
        limits.check_message(call.body, call.files, is_new=False)
        self._world.write(pending.original, call.body, call.files)
        return payloads.message(self._world, pending.original)

    def follow_up(self, call):
        return self._answer(self._acknowledged(call), call.body, call.files)

    def list_commands(self, call):
        return list(self.commands.values())

    def upsert_command(self, call):
        limits.check_command(call.body)
        self.commands[call.body["name"]] = call.body | {"id": self._world.clock.snowflake()}
        return self.commands[call.body["name"]]

    def _acknowledged(self, call):
        pending = self._pending.get(call.path["token"])
        if not pending or pending.flags is None:
            raise Violation("Unknown Webhook", 10015, 404)
        return pending

    def _answer(self, pending, body, files):
        limits.check_message(body, files, is_new=True)
        # The first message is as private as the response that promised it; each later one says so itself.
        hidden = (body.get("flags", 0) if pending.original else pending.flags) & model.EPHEMERAL
        only_for = pending.user.name if hidden else None
        post = self._world.add_post(
            pending.channel, self._world.bot, body, files, flags=hidden, only_for=only_for
        )
        pending.original = pending.original or post
        pending.answered.set()
        return payloads.message(self._world, post)
