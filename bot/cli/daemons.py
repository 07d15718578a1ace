"""`openstation daemons`."""

from datetime import datetime
from typing import Annotated

import typer

from bot.cli.common import AsJson, print_json, print_table, workspace_root
from bot.cli.keyboard import Keyboard
from bot.cli.tasks import finish
from bot.domain.errors import StationError

app = typer.Typer(help="Standing jobs.")


@app.command("list")
def list_daemons(context: typer.Context, as_json: AsJson = False) -> None:
    """List every daemon, with its next run."""
    from bot.reports.daemons import daemons_of
    from bot.workspace import load

    daemons = daemons_of(load(workspace_root(context)))
    if as_json:
        print_json(daemons)
        return
    rows = (
        [
            each["id"],
            each["agent"],
            each["channel"],
            " and ".join(filter(None, (each["schedule"], each["watch"] and "a watch"))),
            "idle: not in openstation.yaml" if each["idle"] else _local(each["nextRun"], each["timezone"]),
            _local(each["lastRun"], each["timezone"] or "UTC"),
        ]
        for each in daemons
    )
    print_table(["id", "agent", "channel", "started by", "next run", "last run"], rows)


@app.command()
def run(
    context: typer.Context, id: Annotated[str, typer.Argument(metavar="ID")], as_json: AsJson = False
) -> None:
    """Run a daemon now, in this terminal. What it says is printed, and posted in its channel."""
    from bot.app.operator_tasks import run_daemon
    from bot.policy.names import require
    from bot.workspace import load

    workspace = load(workspace_root(context))
    require("daemon", id, workspace.daemons, fix=f"write .agents/daemons/{id}/DAEMON.md")
    if not (wiring := workspace.manifest.daemons.get(id)):
        raise StationError(f"{id} is idle. Give it an agent, a channel and claudeSettings under `daemons`.")
    keyboard = Keyboard.of(context, wiring.agent, channel=wiring.channel, role="member")
    screen = keyboard.screen(as_json=as_json)
    finish(context, keyboard.run(lambda live: run_daemon(live, keyboard.setup, id, screen)), as_json)


def _local(moment: datetime | None, zone: str) -> str:
    from zoneinfo import ZoneInfo

    return f"{moment.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M} {zone}" if moment else ""
