"""Alembic's entry point. `bot.store.schema` passes a connection that is already in a locked transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
