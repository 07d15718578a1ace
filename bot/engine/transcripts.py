"""Between the station's store of transcripts and the files that Claude Code reads and writes."""

import asyncio
import json
import re
from pathlib import Path

from claude_agent_sdk import project_key_for_directory

from bot.engine.contract import Entry, Transcripts


async def restore(transcripts: Transcripts, session: str, config: Path, space: Path) -> bool:
    """Write a stored conversation where `--resume` looks. False if there is none to resume."""
    if not re.fullmatch(r"[0-9a-f-]{36}", session):
        return False
    main = await transcripts.load(session, "")
    if not has_conversation(main):
        return False
    project = config / "projects" / project_key_for_directory(space)
    await asyncio.to_thread(_write, project / session, main)
    for branch in await transcripts.branches(session):
        if re.fullmatch(r"[\w-]+(/[\w-]+)*", branch):
            await asyncio.to_thread(
                _write, project / session / branch, await transcripts.load(session, branch)
            )
    return True


def locate(file: str, config: Path) -> tuple[str, str]:
    """The session and branch of `projects/<space>/<session>[/<branch>].jsonl`."""
    _, session, *branch = Path(file).with_suffix("").relative_to(config / "projects").parts
    return session, "/".join(branch)


def has_conversation(entries: list[Entry]) -> bool:
    return any(entry.get("type") == "user" for entry in entries)


def _write(stem: Path, entries: list[Entry]) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    with stem.with_suffix(".jsonl").open("w") as lines:
        for entry in entries:
            if entry.get("type") == "agent_metadata":  # Mirrored like a line, but kept in a file beside them.
                stem.with_suffix(".meta.json").write_text(json.dumps(entry))
            else:
                lines.write(json.dumps(entry, separators=(",", ":")) + "\n")
