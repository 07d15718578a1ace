"""One Claude Code process. It is made for a brief, and serves turns one after another."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from bot.engine.contract import Ending, Host, Outcome, Request, StationTool, ToolError, Transcripts
from bot.engine.endings import Halt
from bot.engine.launch import Launch, Machine, prepare
from bot.engine.pipe import Frame, Pipe
from bot.engine.scratch import Scratch
from bot.engine.servers import STATION, station_server, tool_name
from bot.engine.transcripts import restore
from bot.engine.turn import Turn
from bot.policy.effective import offers
from bot.policy.model import Brief
from bot.policy.walls import Walls

_NO_TURN = "No turn is running."


class Process:
    def __init__(
        self, brief: Brief, tools: Sequence[StationTool], machine: Machine, transcripts: Transcripts
    ) -> None:
        """Only the tools' names and schemas count here: each turn's request brings the handlers."""
        self._brief, self._tools, self._machine, self._transcripts = brief, tools, machine, transcripts
        self._scratch: Scratch | None = None
        self._pipe: Pipe | None = None
        self._client: ClaudeSDKClient | None = None
        self._turn: Turn | None = None
        self._refusal = ""

    async def start(self, session: str | None = None) -> None:
        """Get ready for a new conversation, or for a stored one. `close` must follow, even if this raises."""
        self._walls = Walls.of(self._brief, self._machine.secrets)
        self._walls.space.mkdir(parents=True, exist_ok=True)
        id = session or str(uuid.uuid4())
        scratch = self._scratch = Scratch(self._machine.state, id)
        launch = prepare(
            self._brief, self._walls, self._machine, scratch, has_station_tools=bool(self._tools)
        )
        if session and not await restore(self._transcripts, session, scratch.config, self._walls.space):
            raise Halt(Ending.LOST_SESSION, f"No transcript is stored for {session}.")

        which = [f"--resume={id}", "--await-initialize"] if session else [f"--session-id={id}"]
        command = [*launch.command, *which]
        pipe = self._pipe = Pipe(command, launch.env, self._walls.space, scratch.home / "stderr", self._hear)
        self._client = ClaudeSDKClient(self._options(launch), pipe)
        try:
            await self._client.connect()
        except ConnectionError as death:
            if session and self._refusal:
                raise Halt(Ending.LOST_SESSION, self._refusal) from death
            raise
        if launch.has_outside_servers:
            await self._hide_tools_not_offered(pipe, launch)
        _confirm(launch.settings, await pipe.ask("get_settings"))

    async def run(self, request: Request, host: Host, stop: asyncio.Event) -> Outcome:
        """Serve one turn. Only after one that was answered is the process fit for another."""
        assert self._pipe and self._scratch, "The process has not started."
        turn = self._turn = Turn(
            request, host, self._pipe, self._walls, self._transcripts, self._scratch.config
        )
        try:
            await turn.run(stop)
        except asyncio.CancelledError:
            await self._pipe.close()
            raise
        finally:
            self._turn = None
            await turn.finish()
        return turn.outcome

    async def close(self) -> None:
        try:
            if self._pipe:
                await self._pipe.close()
            if client := self._client:
                self._client = None
                await client.disconnect()
        finally:
            if self._scratch:
                await asyncio.to_thread(self._scratch.remove)

    def _options(self, launch: Launch) -> ClaudeAgentOptions:
        """What the SDK sends once the process is up. Everything else is in `launch.command`."""
        hooks: dict[Any, list[HookMatcher]] = {
            "PreToolUse": [HookMatcher(hooks=[self._before_call], on_failure="block")],
            "PostToolBatch": [HookMatcher(hooks=[self._at_boundary], on_failure="block")],
        }
        return ClaudeAgentOptions(
            system_prompt={
                "type": "custom",
                "prompt": "",
                "snapshot": False,
            },  # A resume takes today's prompt.
            hooks=hooks,
            can_use_tool=self._permit,
            mcp_servers={STATION: station_server(self._tools, self._run_tool)} if self._tools else {},
            agents=launch.subagents,
            skills=launch.skills,
            forward_subagent_text=True,  # Without it, the calls of a subagent's subagent go unreported.
        )

    async def _hide_tools_not_offered(self, pipe: Pipe, launch: Launch) -> None:
        """Claude Code offers all of a server's tools, except those that are denied by name."""
        while True:
            servers = [
                server for server in (await pipe.ask("mcp_status"))["mcpServers"] if server["name"] != STATION
            ]
            if all(server["status"] != "pending" for server in servers):
                break
            await asyncio.sleep(0.05)
        names = [
            tool_name(server["name"], tool["name"]) for server in servers for tool in server.get("tools", ())
        ]
        if hidden := [name for name in names if not offers(self._brief, name)]:
            permissions = launch.settings["permissions"]
            await pipe.ask(
                "apply_flag_settings",
                settings={"permissions": {**permissions, "deny": [*permissions["deny"], *hidden]}},
            )

    async def _hear(self, frame: Frame) -> None:
        if self._turn:
            await self._turn.hear(frame)
        elif frame["type"] == "result":
            self._refusal = "; ".join(frame.get("errors", ()))

    async def _before_call(self, hook: Any, *_: object) -> Any:
        reason = await self._turn.before_call(hook) if self._turn else _NO_TURN
        denial = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
        return {"hookSpecificOutput": denial} if reason else {}

    async def _at_boundary(self, hook: Any, *_: object) -> Any:
        goes_on = self._turn and await self._turn.at_boundary(is_main="agent_id" not in hook)
        return {} if goes_on else {"continue_": False, "stopReason": "The station paused the turn here."}

    async def _permit(
        self, tool: str, input: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        reason = await self._turn.permit(context.tool_use_id or "", tool, input) if self._turn else _NO_TURN
        return PermissionResultDeny(message=reason) if reason else PermissionResultAllow()

    async def _run_tool(self, name: str, input: Mapping[str, Any]) -> str:
        if not self._turn:
            raise ToolError(_NO_TURN)
        return await self._turn.run_tool(name, input)


def _confirm(settings: Mapping[str, Any], report: Frame) -> None:
    """Claude Code drops a rule that it cannot read, and a whole file for one bad key, and carries on."""
    taken = report.get("effective", {})
    faults = [f"{error.get('path', '')}: {error.get('message')}" for error in report.get("errors", ())]
    for kind in ("ask", "deny"):
        rules = taken.get("permissions", {}).get(kind, ())
        faults += [
            f"the {kind} rule {rule} was not taken"
            for rule in settings["permissions"][kind]
            if rule not in rules
        ]
    if taken.get("sandbox", {}).get("enabled") != settings["sandbox"]["enabled"]:
        faults.append("the sandbox settings were not taken")
    if faults:
        raise Halt(Ending.BAD_SETTINGS, f"Claude Code did not accept the settings: {faults[0]}")
