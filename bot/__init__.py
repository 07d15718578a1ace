"""OpenStation: ordinary Claude Code agents in Slack, Discord and the terminal."""
