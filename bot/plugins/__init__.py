"""The built-in plugins: a module for each platform, and `core` for the station's tools and commands.

`bot.workspace.extensions` lists them by name and loads them as it loads an installed plugin. Every command
that reads a workspace does that, so each imports its connector only inside the function that needs it.
"""
