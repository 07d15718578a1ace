"""A lead and a worker, each with a script of its own."""

import re

from bot.engine.scripted import Use


def install_worker(station):
    """Installed, with no entry in the manifest."""
    station.write(
        ".claude/agents/worker.md",
        "---\nname: worker\ndescription: Works.\ntools: Write\n---\nI am the worker.",
    )


def delegates(task, to="worker"):
    return Use(f"mcp__station__delegate_task_to_{to}", {"task": task})


def tool(name, **input):
    return Use(f"mcp__station__{name}", input)


def cast(claude, *, lead, worker):
    """Each agent has a script of its own, since their requests interleave."""
    steps = iter(lead)
    claude.otherwise = lambda request: worker(request) if is_workers(request) else next(steps)


def is_workers(request):
    return "I am the worker." in request.system


def started(request):
    return re.findall(r"Started task (\w+)", request.transcript)
