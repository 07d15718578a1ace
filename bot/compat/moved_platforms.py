"""The part of `moved` that concerns platforms, plugins and the reports on access."""

_TABLES = "bot.compat.platforms"

MOVED: dict[str, dict[str, str]] = {
    "bot.authoring.connect.wiring": {"CROWDS": _TABLES},
    "bot.domain.commands": {"Command": _TABLES, "COMMANDS": _TABLES},
    "bot.domain.signals": {"PLATFORMS": _TABLES},
    "bot.policy.places": {"canonical": _TABLES},
    "bot.reports.holdings": {
        "*": "bot.reports.access_facts",
        "Holding": "bot.reports.access_facts:AccessFact",
    },
    "bot.workspace.rules": {"STATION_TOOLS": _TABLES},
    "bot.workspace.wiring": {"PLACES": _TABLES, "IDS": _TABLES, "GROUPS": _TABLES},
}

MEMBERS: dict[str, dict[str, str]] = {}
