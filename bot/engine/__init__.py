"""Runs turns on Claude Code. `contract` is what the station sees, and `engine` is where to start reading."""
