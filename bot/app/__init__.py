"""Putting the parts together, keeping them running, and taking them down in order."""
