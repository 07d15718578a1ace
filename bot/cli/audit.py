"""`openstation audit`."""

import json
import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.common import AsJson, print_table, workspace_root
from bot.cli.moments import moment
from bot.domain.text import one_line

if TYPE_CHECKING:
    from bot.store.tables import Event

app = typer.Typer()

HEADINGS = ("Time (UTC)", "Kind", "Result", "Who", "Channel", "Space", "Task", "What")


@app.command()
def audit(
    context: typer.Context,
    kind: Annotated[str | None, typer.Option(help="Such as admission, tool, approval or note.")] = None,
    result: Annotated[str | None, typer.Option(help="Such as ran, denied, walled or 'not admitted'.")] = None,
    person: Annotated[
        str | None, typer.Option(help="Someone in people.yaml, or an id such as slack:U0123ABCD.")
    ] = None,
    space: Annotated[str | None, typer.Option(help="A folder below spaces/.")] = None,
    channel: Annotated[str | None, typer.Option(help="A channel's name in openstation.yaml.")] = None,
    agent: Annotated[str | None, typer.Option("--agent", "-a", help="The agent that answered.")] = None,
    task: Annotated[str | None, typer.Option(help="A task's id.")] = None,
    tool: Annotated[str | None, typer.Option(help="This tool's calls and approvals.")] = None,
    since: Annotated[
        datetime | None, typer.Option(parser=moment, metavar="WHEN", help="Such as 2026-03-01T09:30 or 12h.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, max=10**9, help="The newest this many; 0 for all.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show admissions, refusals, tool calls, approvals and note changes, the newest last."""
    from bot.reports import audit as report
    from bot.reports.recorded import recorded

    wanted = report.Filter(kind, result, person, space, channel, agent, task, tool, since)
    events = recorded(
        workspace_root(context), lambda tx: report.audit(tx, wanted, limit + 1 if limit else None)
    )
    if limit and len(events) > limit:
        del events[0]
        print(f"These are the newest {limit}. For all, pass --limit 0.", file=sys.stderr)
    if as_json:
        print(json.dumps(list(map(_as_json, events))))  # As ASCII, which escapes every control character.
    elif events:
        print_table(HEADINGS, map(_row, events))
    else:
        print("No event matches.")


def _as_json(event: "Event") -> dict[str, Any]:
    return {name: getattr(event, name) for name in type(event).model_fields} | {"at": event.at.isoformat()}


def _row(event: "Event") -> list[str]:
    """Return an event's cells for the table.

    Each event gets one line, so that no stored text can pass for an event of its own.
    """
    when, what = f"{event.at:%Y-%m-%d %H:%M:%S}", f"{event.subject} {event.detail}"
    who = event.person or event.speaker
    cells = (when, event.kind, event.result, who, event.channel, event.space, event.task, what)
    return [one_line(cell or "", 200) for cell in cells]
