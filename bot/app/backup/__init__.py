"""Backups: one `archive` of the database, the spaces and the notes' history.

`saving` makes one while the station serves. `restoring` unpacks and checks one aside, closes the work in it
that may have been done since (`settling`), and only then swaps it in.
"""
