"""The station's own tools. The settings govern them by name, and each acts within its turn's standing."""

from bot.engine.contract import StationTool
from bot.turns.lifecycle import Shift
from bot.turns.standing import Standing
from bot.turns.station import Station
from bot.turns.tools.attach import Attach
from bot.turns.tools.base import Context, Tool
from bot.turns.tools.checkout import Checkout, OpenPullRequest, PushBranch
from bot.turns.tools.delegation import DelegateTask, TasksGet, TasksSend, WaitForTask
from bot.turns.tools.notes import NoteFile, NoteSearch, NoteUpdate

TOOLS: tuple[type[Tool], ...] = (
    NoteSearch,
    NoteFile,
    NoteUpdate,
    Attach,
    DelegateTask,
    TasksGet,
    TasksSend,
    WaitForTask,
    Checkout,
    PushBranch,
    OpenPullRequest,
)


def station_tools(station: Station, shift: Shift, standing: Standing) -> list[StationTool]:
    context = Context(station, shift, standing)
    return [offered for tool in (*TOOLS, *station.tools) for offered in tool.offers(context)]
