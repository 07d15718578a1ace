"""OpenStation: ordinary Claude Code agents in Slack, Discord and the terminal.

The Python on offer is `bot.api`. Every other module is free to change.
"""

from bot import compat

compat.install()
