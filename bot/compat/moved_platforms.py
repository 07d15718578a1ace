"""More of `moved`."""

MOVED: dict[str, dict[str, str]] = {}

MEMBERS: dict[str, dict[str, str]] = {}
