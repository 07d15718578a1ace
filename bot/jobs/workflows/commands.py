"""A `command` step: one Bash call, through the engine like any other.

A script on loopback stands where the model would, so the settings, the walls, approvals and the audit trail
all apply, at no cost. The task's `progress` says whether the call has begun, and then what came of it.
"""

import asyncio
import re
from dataclasses import dataclass, replace

from bot.domain.text import printable
from bot.engine.contract import Bookmark, Call, CallResult, Ending, Outcome, Request
from bot.jobs.workflows.state import Mark, Result
from bot.outbox.posting import post_in, post_once
from bot.policy.model import TurnConfig
from bot.store.database import Tx
from bot.store.tables import MailKind
from bot.turns.host import TurnHost
from bot.turns.mailbox import mail_in
from bot.turns.run import Run
from bot.workspace.manifest import Provider
from bot.workspace.model import Charter

LOG_TAIL = 4_000  # Characters.

_BEGUN = {"begun": True}
_CUT_OFF = (
    "A command was cut off, and may have had its effect already. It runs again only if that is approved."
)
_ENDS_ITS_LINE = re.compile(r"<<|#.*\Z|[;&]\Z")
_SAVED_AWAY = re.compile(r"\A<persisted-output>\n.*?\nPreview[^\n]*\n|</persisted-output>\Z", re.DOTALL)


async def execute(run: Run) -> Outcome:
    from bot.engine.scripted import ScriptedModel, Use  # It brings a web server, which is slow to import.

    station, before = run.station, run.shift.task.progress
    if before and "result" in before:  # It was killed between the call's end and the turn's.
        return _answer(Result(**before["result"]))
    command = await station.db.write(_prepare, run)
    timeout = int(station.workspace.manifest.limits.turn_minutes * 60_000)
    host = _Host(**vars(run.host()), stop=run.stop)
    async with ScriptedModel() as model:
        model.key = "none"
        model.will(Use("Bash", {"command": command, "timeout": timeout}))
        brief = _brief(run.standing.brief, model.url, timeout, must_ask=before == _BEGUN)
        request = Request(brief, "Run the command.", keeps_warm=False)
        outcome = await station.engine.run(request, host, run.stop)
    if outcome.ending is Ending.PARKED:
        await host.keep(before)
    elif host.result:
        await host.keep({"result": host.result.model_dump(mode="json")})
        return _answer(host.result)
    # Any other ending could have it tried again at once, or blame a model.
    is_understood = outcome.ending in (Ending.PARKED, Ending.STOPPED)
    return Outcome(outcome.ending if is_understood else Ending.FAILED, cause=outcome.cause)


def _prepare(tx: Tx, run: Run) -> str:
    task = run.shift.hold(tx)[0]
    if task.progress == _BEGUN:
        post_once(tx, post_in(task, f"cut-off:{task.id}", _CUT_OFF))
    command = next(mail.signal.text for mail in mail_in(tx, task) if mail.kind is MailKind.ASSIGNMENT)
    # Claude Code takes an exit code of 1 from a last `grep`, `diff` or `test` for a success. Of these two
    # ways to put something after it, only `true` needs no allow rule.
    return command + ("\nexit" if _ENDS_ITS_LINE.search(command) else " && true")


def _brief(brief: TurnConfig, url: str, timeout: int, *, must_ask: bool) -> TurnConfig:
    authority = brief.authority
    return replace(
        brief,
        charter=Charter("command", "", "", ""),
        prompt="A workflow's command.",
        tools=("Bash",),
        withheld=(),
        authority=replace(
            authority,
            ask=(*authority.ask, *["Bash"] * must_ask),
            env={**authority.env, "BASH_MAX_TIMEOUT_MS": str(timeout), "BASH_MAX_OUTPUT_LENGTH": "150000"},
        ),
        model=None,
        provider=Provider.model_validate({"baseUrl": url}),
        mcp_servers={},
        subagents=(),
    )


def _answer(result: Result) -> Outcome:
    return Outcome(Ending.ANSWERED, f"The command {result.mark}. {result.note}")


@dataclass
class _Host(TurnHost):
    stop: asyncio.Event
    result: Result | None = None

    async def began(self, bookmark: Bookmark) -> None:
        def begin(tx: Tx) -> None:
            task, turn = self.shift.hold(tx)
            # It is never resumed, but erasure and retention find a transcript through its turn.
            task.progress, turn.session = _BEGUN, bookmark.session

        await self.station.db.write(begin)

    async def called(self, call: Call, fate: CallResult, output: str) -> None:
        await super().called(call, fate, output)
        if fate is CallResult.FAILED and self.stop.is_set():
            return
        if fate in (CallResult.DENIED, CallResult.WALLED):
            self.result = Result(mark=Mark.SKIPPED, note="Bash was denied, or is withheld here")
            return
        exit = re.match(r"Exit code (\d+)\n?", output) if fate is CallResult.FAILED else None
        code = 0 if fate is CallResult.RAN else int(exit[1]) if exit else None
        log = output[exit.end() :] if exit else _SAVED_AWAY.sub("", output)
        log = printable(self.station.secrets.redact(log))[-LOG_TAIL:]
        self.result = Result(
            mark=Mark.PASSED if code == 0 else Mark.FAILED,
            output={"exitCode": code, "log": log},
            note=f"exit code {code}" if code else "",
        )

    async def keep(self, progress: object) -> None:
        def keep(tx: Tx) -> None:
            self.shift.hold(tx)[0].progress = progress

        await self.station.db.write(keep)
