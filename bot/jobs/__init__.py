"""The kinds of task: conversations, delegated work, daemons, reminders and workflows.

Each kind is one `TaskType`, listed in `task_types`. Whatever starts one only adds mail to a task. From there
on it is the one path: turn, engine, outbox.
"""
