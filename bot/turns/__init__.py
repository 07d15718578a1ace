"""Runs one attempt at a turn.

A nudge reaches the `runner`, which has `bot.tasks` begin a turn. It finds the speaker's `access`, checks the
`budgets`, and calls the task's type (`task_type`). Most types ask the agent: they compose a `prompt` and run
the engine, whose `host` shows `progress`, asks for `approvals` and passes on follow-ups, while the station's
`tools` act in the turn's `context`. The type returns a result, and the `finalizer` charges the turn and
concludes it. `endings` has the results for each way in which the engine can stop.
"""
