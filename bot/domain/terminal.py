"""The name of the terminal's own channel, in a module light enough for a command's `--help`."""

REPL_CHANNEL = "repl"  # Every workspace has it. The terminal can also speak as if in any other channel.
