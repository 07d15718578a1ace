"""The checks that keep the core's rules: who writes its rows, what may follow what, and who names a kind."""

import ast
import subprocess
import sys

import pytest

from bot.jobs.task_types import task_types
from bot.store.tables import Approval, Decision, Phase, Status, Task, Turn
from bot.tasks.transitions import IllegalTransition, Move, move, move_approval, move_turn
from tests.support import REPOSITORY

TRESPASSER = """\
from sqlmodel import select

from bot.store.database import Tx
from bot.store.tables import Approval, Mail, Post, Status, Task, Turn


def trespass(tx: Tx, task: Task, turn: Turn, mail: list[Mail], post: Post) -> object:
    task.status = Status.DONE  # refused
    turn.crashes += 1  # refused
    post.worker, task.contributors = None, ()  # refused
    setattr(task, "result", None)  # refused
    tx.delete(mail[0])  # refused
    tx.add_all(mail)  # refused
    tx.get(Approval, "id")  # refused
    select(Task)  # refused
    select(Post).where(Post.task == Task.id)  # refused
    Turn(task="id", author=turn.author, account="maya")  # refused
    post.worker = task.worker
    tx.delete(post)
    return task.status, mail[0].signal
"""


@pytest.mark.slow
def test_mypy_refuses_whoever_else_queries_or_changes_tasks_rows(tmp_path):
    (file := tmp_path / "trespasser.py").write_text(TRESPASSER)

    done = subprocess.run(
        [sys.executable, "-m", "mypy", file], cwd=REPOSITORY, capture_output=True, text=True
    )

    refused = {int(line.split(":")[1]) for line in done.stdout.splitlines() if line.endswith("[task-rows]")}
    assert refused == {n for n, line in enumerate(TRESPASSER.splitlines(), 1) if line.endswith("# refused")}


def test_only_a_request_takes_a_stopped_task_up_again():
    def revives(how):
        task = Task(status=Status.STOPPED)
        try:
            move(task, how)
        except IllegalTransition:
            return False
        return task.status is not Status.DONE

    assert set(filter(revives, Move)) == {Move.ASK, Move.GIVE_CHILD}


def test_an_ended_turn_and_a_closed_question_stay_so():
    with pytest.raises(IllegalTransition):
        move_turn(Turn(phase=Phase.ENDED), Phase.RUNNING)
    with pytest.raises(IllegalTransition):
        move_approval(Approval(decision=Decision.WITHDRAWN), Decision.APPROVED)


def test_within_the_core_only_its_own_module_writes_a_status_or_the_contributors():
    writers = {"status": "transitions", "phase": "transitions", "decision": "transitions"}
    writers |= {"contributors": "contributors"}

    found = {
        (node.attr, file.stem)
        for file in (REPOSITORY / "bot/tasks").glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr in writers
    }

    assert found == set(writers.items())


def test_nothing_below_jobs_names_a_kind():
    kinds = task_types().by_kind.keys() - {"command"}  # That word is also an input of Bash.

    named = [
        f"{file.name}: {node.value}"
        for package in ("intake", "turns", "tasks", "outbox")
        for file in (REPOSITORY / "bot" / package).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant) and node.value in kinds
    ]

    assert named == []
