"""Writing a workspace: `init`, and the edits of the `agents` commands."""
