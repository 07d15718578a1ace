"""Move what stood in keys, ids and sentences into fields of its own, and add the marks of commits."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "commit_mark",
        sa.Column("writer", sa.String(), nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("writer"),
    )
    op.add_column("task", sa.Column("series", sa.String(), nullable=True))
    op.add_column("approval", sa.Column("due", sa.DateTime(), nullable=True))
    op.add_column("approval", sa.Column("words", sa.String(), nullable=True))
    op.add_column("audit", sa.Column("approval", sa.String(), nullable=True))
    op.add_column("receipt", sa.Column("place_is_barred", sa.Boolean(), nullable=True))

    op.execute(
        "UPDATE receipt SET place_is_barred = TRUE WHERE reason LIKE 'this place is public or shared%'"
    )
    op.execute(
        "UPDATE task SET series = CASE WHEN key LIKE 'matched:%' THEN 'watch' ELSE 'clock' END "
        "WHERE kind = 'activation'"
    )
    # A watch's turn that was cut off after it had started its activations.
    acted = (
        "FROM turn, task AS run WHERE turn.task = task.id AND turn.phase != 'ended' "
        "AND run.daemon = task.daemon AND run.key LIKE 'matched:' || turn.id || '%'"
    )
    op.execute(
        f"""UPDATE task SET progress = (SELECT '{{"acted_in": "' || max(turn.id) || '"}}' {acted}) """
        f"WHERE kind = 'watch' AND EXISTS (SELECT 1 {acted})"
    )
    op.execute(
        "UPDATE audit SET approval = substr(detail, 10, 12) "
        "WHERE kind = 'approval' AND detail LIKE 'approval %'"
    )
    # A workflow's question had an alarm with the approval's id.
    op.execute("UPDATE approval SET due = (SELECT due FROM alarm WHERE alarm.id = approval.id)")
    op.execute(  # One that has rung has left mail, which the run has yet to act on.
        "UPDATE approval SET due = created WHERE decision = 'open' AND due IS NULL AND task IN ("
        "SELECT task.id FROM task JOIN mail ON mail.task = task.id LEFT JOIN turn ON turn.id = mail.turn "
        "WHERE task.kind = 'workflow' AND mail.kind = 'reminder' AND coalesce(turn.phase, '') != 'ended')"
    )
    op.execute("DELETE FROM alarm WHERE task IN (SELECT id FROM task WHERE kind = 'workflow')")
    op.execute("UPDATE task SET held_for = NULL WHERE status != 'queued' AND held_for IS NOT NULL")
    for table, column in (
        ("mail", "signal"),
        ("alarm", "signal"),
        ("task", "contributors"),
        ("turn", "author"),
        ("approval", "asker"),
    ):
        _name_people(table, column)


def _name_people(name: str, column: str) -> None:
    """An author from `dev --person` was known only by the start of its id."""

    def named(value: dict[str, Any]) -> dict[str, Any]:
        is_such_an_author = "groups" in value and value["id"] == f"person:{value['name']}"
        return {**value, "person": value["name"]} if is_such_an_author else value

    table, connection = sa.table(name, sa.column("id"), sa.column(column)), op.get_bind()
    for id, text in connection.execute(table.select().where(table.c[column].like('%"person:%'))).all():
        document = json.dumps(json.loads(text, object_hook=named))
        connection.execute(table.update().where(table.c.id == id).values({column: document}))
