"""The `openstation` command: one file for each group, each importing what is slow only when it runs."""
