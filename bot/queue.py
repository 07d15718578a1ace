"""The durable queue, on DBOS.

A job is only a nudge: "look at this task". What there is to do stands in our own tables, so a nudge that is
repeated, or was queued by an earlier release, does no harm. DBOS sees to it that a nudge survives a kill,
that a task has one at work at a time, and that the workers of one bot share its load.

Taking a nudge from DBOS is as slow as Claude Code's part of a turn. So on SQLite, where there is no load to
share, a process that serves the bot looks at the task at once. A task that was given a slot then needs no
nudge in DBOS: should the look be lost, its row says that it has work, and `nudge_missing` makes up for it.
"""

import asyncio
import contextvars
import logging
import time
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus

from bot.domain.clock import now
from bot.domain.locks import KeyedLock
from bot.domain.signals import BotId
from bot.store.connection import IDLE_TRANSACTION_SECONDS
from bot.store.database import Database, Tx
from bot.store.tables import Status, Task, new_id
from bot.store.workers import live_worker_ids

log = logging.getLogger(__name__)

Handler = Callable[[str], Coroutine[Any, Any, None]]

_APPLICATION = "openstation"
_VERSION = "1"  # DBOS runs only work of its own version, and by default that is a hash of the source.
_WORKFLOW = "advance"
_ALARM = "alarm"


class Queue:
    """Carries nudges and alarms, in one lane for each bot. A process has one, since DBOS is a singleton."""

    def __init__(self, db: Database, worker: str) -> None:
        self._db = db
        self._worker = worker
        self._url = db.url.render_as_string(hide_password=False)
        self._lanes: list[str] = []
        self._wanted_lanes: list[str] = []
        self._in_hand: set[str | None] = set()
        self._idle: set[str] = set()  # Nudges that were this worker's at the last look, and not in hand.
        self._workflows: set[asyncio.Task[Any]] = set()
        self._work: set[asyncio.Task[None]] = set()  # What those wait for, and looks that have none.
        self._looks = KeyedLock()  # By task.
        self._handler: Handler | None = None
        self._launching = asyncio.Lock()  # Held too by whatever needs DBOS to stay up.
        self._dbos: DBOS | None = None
        self.on_alarm: Callable[[BotId, str], Coroutine[Any, Any, None]] | None = None
        self._client = DBOSClient(
            system_database_url=self._url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            lazy=True,
        )

    @property
    def lanes(self) -> list[str]:
        """The bots whose work this process takes."""
        return list(self._lanes)

    def nudge(self, tx: Tx, task: Task, *, delay: float = 0) -> None:
        """Have `task` looked at, if and only if this transaction commits."""
        may_hurry = self._db.is_sqlite and not delay and task.bot in self._lanes
        if may_hurry and task.status is Status.QUEUED and task.slot_for and not task.held_for:
            tx.callbacks.append(partial(self._hurry, task.id))
        else:
            self._store_nudge(tx, task, delay)

    def set_alarm(self, tx: Tx, bot: BotId, alarm: str, at: datetime) -> None:
        """Have `on_alarm` called then, or as soon afterwards as the bot is served. A repeat adds nothing."""
        delay = (at - now()).total_seconds()
        # One that is overdue may have been taken already, by a worker that then could not ring it.
        id = f"{bot}/{alarm}/{at.timestamp() if delay > 0 else new_id()}"
        self._enqueue(tx, _ALARM, id, bot, alarm, delay, bot, alarm)
        tx.callbacks.append(self._wake)

    async def prepare(self) -> None:
        """Make the queue's tables, unless they are there. `serve` does this too."""
        await asyncio.to_thread(DBOS.migrate, self._url)

    async def serve(self, bot: BotId, handler: Handler, *, slots: int) -> None:
        """Take this bot's nudges from now on. Every lane has the first one's handler.

        DBOS is told its lanes only as it is launched. Calls that come together share one launch, and a bot
        that signs in later, as after an outage at start-up, costs another.
        """
        self._wanted_lanes.append(bot)
        async with self._launching:
            if bot in self._lanes:
                return
            if not self._dbos:
                self._handler = handler
                await self.prepare()
            lanes = list(self._wanted_lanes)
            for lane in set(lanes) - set(self._lanes):
                await self._client.register_queue_async(
                    lane, partition_concurrency=1, worker_concurrency=slots
                )
            if self._dbos:
                # Their turns run on, and the next launch takes their nudges up again.
                self._let_go_of_workflows()
                await self._shut_dbos_down()
                self._let_go_of_workflows()  # Those that it started meanwhile.
            self._dbos, self._lanes = self._launch(lanes), lanes
            self._wake()

    async def recover(self) -> bool:
        """Free the tasks whose nudges are taken, with nobody at work on them. DBOS leaves them blocked.

        Returns whether a nudge had to be dropped, so that its task may need another.
        """
        async with self._launching:
            taken = await self._nudges("PENDING")
            owners = {nudge.executor_id for nudge in taken if nudge.executor_id} - {self._worker}
            if owners and (dead := owners - await self._db.read(live_worker_ids)):
                log.info("Taking over from %d stopped worker(s).", len(dead))
                await DBOS.recover_workflows_async(list(dead))
                self._wake()
            # DBOS gives up on recording a nudge's end when the disk is full, and is slow to after an outage.
            idle = {nudge.workflow_id for nudge in taken if nudge.executor_id == self._worker} - self._in_hand
            stuck, self._idle = idle & self._idle, idle
            if stuck:
                await DBOS.delete_workflows_async(list(stuck))
            return bool(stuck)

    async def nudge_missing(self, tasks: Iterable[Task]) -> None:
        """Nudge those of these tasks that have no nudge in the queue, and no look under way here."""
        if not (tasks := [task for task in tasks if task.id not in self._looks]):
            return
        async with self._launching:
            nudges = await self._nudges("ENQUEUED", "DELAYED", "PENDING")
        nudged = {nudge.queue_partition_key for nudge in nudges}
        for task in tasks:
            if task.id not in nudged:
                await self._db.write(self._store_nudge, task)

    async def prune(self, keep: timedelta = timedelta(hours=1)) -> None:
        """Forget finished nudges, which DBOS would keep for ever."""
        async with self._launching:
            while self._lanes and (
                finished := await DBOS.list_workflows_async(
                    status=["SUCCESS", "ERROR"],
                    end_time=(now() - keep).isoformat(),
                    limit=500,
                    load_input=False,
                    load_output=False,
                )
            ):
                await DBOS.delete_workflows_async([nudge.workflow_id for nudge in finished])

    async def close(self) -> None:
        self._lanes.clear()
        if unfinished := self._workflows | self._work:  # They have only their end to record.
            await asyncio.wait(unfinished, timeout=1)
        if self._dbos:
            await self._shut_dbos_down()
        self._client.destroy()

    def _store_nudge(self, tx: Tx, task: Task, delay: float = 0) -> None:
        sortable = f"{time.time_ns():020}-{new_id()}"  # Ties are run in the order of their ids.
        self._enqueue(tx, _WORKFLOW, sortable, task.bot, task.id, delay, task.id)
        tx.callbacks.append(self._wake)

    def _enqueue(
        self, tx: Tx, name: str, id: str, lane: str, about: str, delay: float, *arguments: str
    ) -> None:
        options: EnqueueOptions = {
            "workflow_name": name,
            "workflow_id": id,
            "queue_name": lane,
            "queue_partition_key": about,
            "app_version": _VERSION,
        }
        if delay > 0:
            options["delay_seconds"] = delay
        self._client.enqueue_in_transaction(tx.connection(), options, *arguments)

    def _hurry(self, task: str) -> None:
        if self._lanes:  # Otherwise the queue has just closed, and the next process finds the task.
            self._start(self._look_at(task))

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # Outside DBOS's context there are no steps to replay, so none that an upgrade could break.
        self._work.add(task := asyncio.create_task(work, context=contextvars.Context()))
        task.add_done_callback(self._work.discard)
        return task

    def _look_at(self, task: str) -> Coroutine[Any, Any, None]:
        """Return a look at a task, which waits for any other. It counts as under way from this call on."""

        async def look(alone: asyncio.Lock) -> None:
            assert self._handler
            async with alone:
                await self._handler(task)

        return look(self._looks(task))

    async def _handle(self, work: Coroutine[Any, Any, None]) -> None:
        if workflow := asyncio.current_task():
            self._workflows.add(workflow)
            workflow.add_done_callback(self._workflows.discard)
            workflow.add_done_callback(lambda _: self._wake())  # Its slot and its task are free again.
        self._in_hand.add(nudge := DBOS.workflow_id)
        try:
            await asyncio.shield(self._start(work))  # It outlives a relaunch.
        finally:
            self._in_hand.discard(nudge)

    async def _shut_dbos_down(self) -> None:
        self._dbos, loop = None, asyncio.get_running_loop()
        # DBOS makes its executor the loop's default at every call, and is about to shut that down. Until it
        # has gone, the loop keeps one that turns can use.
        loop.set_default_executor(ThreadPoolExecutor())
        vars(loop)["set_default_executor"] = lambda executor: None
        try:
            await asyncio.to_thread(DBOS.destroy, destroy_registry=True)
        finally:
            del vars(loop)["set_default_executor"]

    def _let_go_of_workflows(self) -> None:
        for workflow in self._workflows:
            workflow.cancel()

    async def _nudges(self, *statuses: str) -> list[WorkflowStatus]:
        if not self._lanes:
            return []
        return await DBOS.list_workflows_async(status=list(statuses), load_input=False, load_output=False)

    def _launch(self, lanes: list[str]) -> DBOS:
        dbos = DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": self._url,
                "application_version": _VERSION,
                "executor_id": self._worker,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
                # It polls several times a second, and a file cannot have hung up meanwhile.
                "db_engine_kwargs": {"pool_pre_ping": not self._db.is_sqlite, "pool_use_lifo": True},
                "log_level": "WARNING",
                "notification_listener_polling_interval_sec": 0.2,
            }
        )

        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
        async def advance(task: str) -> None:
            await self._handle(self._look_at(task))

        @DBOS.workflow(name=_ALARM, max_recovery_attempts=None)
        async def alarm(lane: str, alarm: str) -> None:
            if self.on_alarm:
                await self._handle(self.on_alarm(BotId(lane), alarm))

        DBOS.listen_queues(lanes)
        DBOS.launch()
        return dbos

    def _wake(self) -> None:
        for lane in self._lanes if self._dbos else ():
            DBOS.wake_queue(lane)
