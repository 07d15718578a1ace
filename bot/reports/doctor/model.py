"""Whether each model answers: one turn of a few words, with no tools, in an empty scratch workspace.

It goes through Claude Code, which alone knows what an alias means and how to sign in to a cloud.
"""

import asyncio
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.connectors.installation import Finding
from bot.domain.text import one_line
from bot.engine.contract import Bookmark, Call, CallResult, Ending, Entry, Request, Verdict
from bot.engine.engine import Engine
from bot.engine.environment import KEY, missing_key
from bot.policy.model import Authority, TurnConfig
from bot.workspace.loader import Survey
from bot.workspace.manifest import Provider
from bot.workspace.model import MANIFEST, SPACES, STATE, Charter

PROMPT = "Reply with the one word OK."


async def check(found: Survey, environ: Mapping[str, str], *, seconds: float) -> list[Finding]:
    manifest, charters = found.workspace.manifest, found.workspace.charters
    if not manifest.agents or any(error.key.startswith("providers") for error in found.errors):
        return [Finding("warning", "", f"Not checked until the errors in {MANIFEST} are mended.")]
    uses = dict.fromkeys(
        (agent.provider, charters[name].model if name in charters else None)
        for name, agent in manifest.agents.items()
        if agent.provider is None or agent.provider in manifest.providers
    )
    trials = (
        _trial(name, manifest.providers.get(name or ""), model, environ, seconds) for name, model in uses
    )
    return list(await asyncio.gather(*trials))


async def _trial(
    name: str | None, provider: Provider | None, model: str | None, environ: Mapping[str, str], seconds: float
) -> Finding:
    subject = " ".join(filter(None, [name or "default", model]))
    if variable := missing_key(environ, provider):
        return Finding("error", subject, f"{variable} is not set. Put it in .env.")
    stop = asyncio.Event()
    asyncio.get_running_loop().call_later(seconds, stop.set)
    with tempfile.TemporaryDirectory(prefix="openstation-doctor-") as folder:
        root = Path(folder).resolve()
        (root / SPACES / "doctor").mkdir(parents=True)
        charter = Charter("doctor", "", "", PROMPT, max_turns=1)
        brief = TurnConfig(
            root, charter, "", "doctor", (), PROMPT, (), Authority(), model=model, provider=provider
        )
        engine = Engine(root / STATE, _Bystander(), environ)
        try:
            outcome = await engine.run(Request(brief, PROMPT), _Bystander(), stop)
        finally:
            await engine.close()

    address = f"providers.{name}.baseUrl" if provider else "ANTHROPIC_BASE_URL, if that is set"
    match outcome.ending:
        case Ending.ANSWERED:
            return Finding("ok", subject, f"Answers. This check cost about ${outcome.cost:.4f}.")
        case Ending.NO_MODEL:
            key = (provider.api_key_env or f"providers.{name}.apiKeyEnv") if provider else KEY
            fix = f"Check {key} or your cloud's sign-in, and the account's credit."
        case Ending.OUTAGE | Ending.STOPPED:
            fix = f"Check the network and {address}, or try again later."
        case _:
            fix = f"Check the model's name (the charter's `model`, or ANTHROPIC_MODEL) and {address}."
    cause = one_line(outcome.cause, 2000).rstrip(".") or f"There was no answer in {seconds:g} seconds"
    return Finding("error", subject, f"{cause}. {fix}")


class _Bystander:
    """The `Host` and the `Transcripts` of a turn that leaves no trace."""

    async def began(self, bookmark: Bookmark) -> None: ...

    def wrote(self, text: str) -> None: ...

    def calling(self, call: Call) -> None: ...

    async def called(self, call: Call, fate: CallResult, output: str) -> None: ...

    async def permit(self, call: Call) -> Verdict:
        return Verdict.DENY

    async def follow_up(self) -> None: ...

    async def append(self, session: str, branch: str, entries: Sequence[Entry]) -> None: ...

    async def load(self, session: str, branch: str) -> list[Entry]:
        return []

    async def branches(self, session: str) -> list[str]:
        return []

    async def length(self, session: str) -> int:
        return 0
