"""Decides who is answered, by which agent and with what authority, in pure functions of a workspace."""
