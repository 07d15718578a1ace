"""`openstation why`."""

from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import AsJson, print_json, workspace_root
from bot.domain.errors import StationError
from bot.domain.text import one_line

if TYPE_CHECKING:
    from bot.reports.why import Story
    from bot.reports.why.links import Link
    from bot.workspace.extensions import Extensions

app = typer.Typer()


@app.command()
def why(
    context: typer.Context,
    link: Annotated[str | None, typer.Argument(metavar="[LINK]", help="The link to one message.")] = None,
    sender: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this sender's: an id, or a name in people.yaml.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Tell what became of a message, or of the latest ones that got no answer."""
    from bot.reports import why as report
    from bot.reports.recorded import recorded
    from bot.workspace.extensions import BUILT_IN
    from bot.workspace.loader import survey

    if link is not None and sender:
        raise typer.BadParameter(
            "A link has only one sender. Leave one of the two out.", param_hint="--sender"
        )
    try:
        root = workspace_root(context)
    except StationError:
        _parse(link, BUILT_IN)  # Misuse is reported first, also outside a workspace.
        raise
    workspace = survey(root).workspace  # A station outlives a bad save, and so must its diagnosis.
    wanted = _parse(link, workspace.extensions)
    if wanted:
        stories = recorded(root, lambda tx: report.stories_of(tx, workspace, wanted))
        stories = stories or [report.never_received(None, workspace, wanted)]
    else:
        stories = recorded(root, lambda tx: list(islice(report.unanswered(tx, workspace, sender), limit)))
    if as_json:
        print_json([asdict(story) for story in stories])
    elif stories:
        print("\n\n".join(map(_told, stories)))
    else:
        print("No unanswered message is on record. For one that never arrived, give its link.")


def _parse(link: str | None, extensions: "Extensions") -> "Link | None":
    from bot.reports.why.links import parse

    try:
        return None if link is None else parse(link, extensions)
    except StationError as error:
        raise typer.BadParameter(str(error), param_hint="LINK") from None


def _told(story: "Story") -> str:
    when = f"{story.at:%Y-%m-%d %H:%M:%S} UTC" if story.at else None
    where = story.sender and f"from {story.sender} in {story.channel or story.place}"
    heading = ", ".join(filter(None, [story.outcome, where, when, story.task and f"task {story.task}"]))
    details = filter(None, [story.reason, story.fix and f"Fix: {story.fix}", story.link])
    return "\n  ".join(one_line(line, 1000) for line in (heading, *details))
