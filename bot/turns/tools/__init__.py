"""Station tools. The settings govern them by name, and each acts within its turn's access.

`bot.plugins.core` declares the built-in ones. Those that start tasks are in `bot.jobs`.
"""
