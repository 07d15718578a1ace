"""The part of `moved` that covers the engine, the connectors, authoring and file access."""

_DISCORD, _SLACK = "bot.connectors.discord", "bot.connectors.slack"

MOVED: dict[str, dict[str, str]] = {
    "bot.authoring.changes": {"Refused": "bot.authoring.changes:ChangeRefused"},
    f"{_DISCORD}.directory": {"Standing": f"{_DISCORD}.directory:Membership"},
    f"{_DISCORD}.errors": {"Refused": f"{_DISCORD}.errors:DiscordRefusal"},
    f"{_SLACK}.allowance": {"Allowance": f"{_SLACK}.rate_budget:RateBudget", "*": f"{_SLACK}.rate_budget"},
    f"{_SLACK}.api": {
        "PATIENT_TRIES": f"{_SLACK}.api:RATE_LIMITED_TRIES",
        "Refused": f"{_SLACK}.api:SlackRefusal",
        "patiently": f"{_SLACK}.api:retry_rate_limited",
    },
    f"{_SLACK}.needs": {"*": f"{_SLACK}.requirements"},
    f"{_SLACK}.turnstile": {"Turnstile": "bot.domain.locks:KeyedLock"},
    "bot.connectors.trackers.connector": {"Stale": "bot.connectors.trackers.connector:StaleDelivery"},
    "bot.engine.endings": {"Halt": "bot.engine.endings:CannotStart"},
    "bot.engine.kind": {"Kind": "bot.engine.process_key:ProcessKey"},
    "bot.engine.speech": {"Speech": "bot.engine.agent_text:AgentText"},
    "bot.engine.transcripts": {"Mirror": "bot.engine.transcripts:TranscriptSync"},
    "bot.notes.note": {"decode": "bot.domain.encoding:decode_leniently"},
    "bot.repos.untrusted": {
        "Untrusted": "bot.domain.nofollow:OpenFolder",
        "entered": "bot.domain.nofollow:open_folder",
    },
    "bot.workspace.text": {"MARKS": "bot.compat.edges", "encoding_of": "bot.domain.encoding"},
}

MEMBERS: dict[str, dict[str, str]] = {
    f"{_DISCORD}.directory": {"Directory.standing": "bot.compat.edges:standing"},
    f"{_SLACK}.rate_budget": {"RateBudget.spare": "bot.compat.edges:spare"},
    "bot.engine.calls": {"Calls.expect": "bot.compat.edges:expect"},
}
