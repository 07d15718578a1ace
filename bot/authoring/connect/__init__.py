"""Wiring a workspace to a chat platform.

The `interview` settles the secrets, the places and the admin. `wiring` turns those into edits of the manifest
and people.yaml, and `save` writes them together with `.env`, or writes nothing.
"""
