"""The released `Station`, with its tables of drivers and finishers."""

import copy
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from bot.app import station as current
from bot.compat import jobs, workflows
from bot.tasks.attempt import Superseded


class Station(current.Station):
    def __init__(
        self,
        workspace: Any,
        selection: Any,
        environ: Mapping[str, str],
        worker: str,
        db: Any,
        queue: Any,
        outbox: Any,
        engine: Any,
        notes: Any,
        secrets: Any,
        secret_files: tuple[Path, ...],
        connectors: Any,
        drivers: Any = (),
        finishers: Any = (),
        tools: Any = (),
        watchers: Any = (),
    ) -> None:
        opened = (db, queue, outbox, engine, notes, secrets, secret_files, connectors)
        super().__init__(workspace, selection, environ, worker, *opened)
        for kind, driver in dict(drivers).items():
            _drivers(self)[kind] = driver
        for kind, finisher in dict(finishers).items():
            _finishers(self)[kind] = finisher
        self.tools += tools
        self.watchers += watchers


def add_jobs(station: current.Station) -> None:
    """Do nothing, since a station is made with its jobs."""


add_workflows = add_jobs


class _Hooks(dict[str, Any]):
    """A table by kind of task. Putting a function into it replaces a method of that kind's type."""

    def __init__(self, station: current.Station, method: str, adapt: Callable[..., Any]) -> None:
        super().__init__()
        self._types, self._method, self._adapt = station.types.by_kind, method, adapt

    def __setitem__(self, kind: str, function: Any) -> None:
        super().__setitem__(kind, function)
        task_type = self._types[kind] = copy.copy(self._types[kind])
        setattr(task_type, self._method, self._adapt(task_type, function))


def _as_run(task_type: Any, driver: Callable[[Any], Awaitable[Any]]) -> Any:
    async def run(run: Any, state: object) -> Any:
        if (outcome := await driver(run)) is None:  # The driver has ended or paused the turn itself.
            raise Superseded
        run.outcome = outcome
        return await task_type.result_of(run, outcome)

    return run


def _drivers(station: current.Station) -> _Hooks:
    if "drivers" not in vars(station):
        hooks = vars(station)["drivers"] = _Hooks(station, "run", _as_run)
        hooks.update(watch=jobs.match, workflow=workflows.advance, command=workflows.execute)
    found: _Hooks = vars(station)["drivers"]
    return found


def _finishers(station: current.Station) -> _Hooks:
    if "finishers" not in vars(station):
        hooks = vars(station)["finishers"] = _Hooks(station, "on_finish", lambda _, finisher: finisher)
        hooks.update(workflow=station.types.by_kind["workflow"].on_finish)
    found: _Hooks = vars(station)["finishers"]
    return found


drivers, finishers = property(_drivers), property(_finishers)
