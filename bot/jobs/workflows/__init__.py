"""Workflows. A run is a task and each step a child, so the tree gives durability, authority and stop.

`starting` stores the workflow in a new task's `state`. Whenever mail wakes that task, the `runner` plays the
`steps`, their `waves` and their `review` from the top, on a thread of its own. What has been done is answered
from the `journal`, what has not is planned there, and whatever must wait raises `Pending`. One transaction
then starts what was planned and saves the state. So the rules are plain loops, and a kill has no
half-finished state to leave. `questions` go to people, `commands` to Bash, and the `checklist` to the thread.
"""
