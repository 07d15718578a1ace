"""What the station needs of a Slack app, and what to tell an operator whose app lacks it."""

from collections.abc import Iterable, Mapping

from bot.domain.errors import StationError
from bot.workspace.manifest import Slack

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET"
BOT_SCOPES = (
    "app_mentions:read",
    "channels:history",
    "channels:read",
    "chat:write",
    "files:read",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:read",
    "mpim:history",
    "mpim:read",
    "reactions:write",
    "users:read",
)
VITAL_SCOPE = "chat:write"  # Without any other, the bot does less but still answers.
APP_SCOPE = "connections:write"
BOT_EVENTS = ("app_mention", "message.channels", "message.groups", "message.im", "message.mpim")

_SOURCES = {
    BOT_TOKEN: "the Bot User OAuth Token (xoxb-...) under OAuth & Permissions",
    APP_TOKEN: f"an App-Level Token (xapp-...) with the scope {APP_SCOPE}, under Basic Information",
    SIGNING_SECRET: "the Signing Secret under Basic Information",
}


def listening_secret(config: Slack) -> str:
    """Return the name of the secret that it takes to hear events."""
    return APP_TOKEN if config.mode == "socket" else SIGNING_SECRET


def secret(environ: Mapping[str, str], name: str) -> str:
    value = environ.get(name, "").strip()
    if not value:
        raise bad_secret(name, "is not set")
    if not (value.isascii() and value.isprintable()):
        raise bad_secret(name, "holds a character that Slack never puts in one")
    return value


def bad_secret(name: str, problem: str) -> StationError:
    return StationError(f"{name} {problem}. Set it in .env to {_SOURCES[name]} in the Slack app's settings.")


def refused(name: str, code: str) -> StationError:
    """Return the error for a secret that Slack refused."""
    return bad_secret(name, f"was refused by Slack ({code})")


def lacking(scopes: Iterable[str]) -> str:
    """Return the text that tells the operator which scopes the app lacks, and how to add them."""
    return (
        f"The Slack app lacks {', '.join(scopes)}. "
        "Add that to its Bot Token Scopes under OAuth & Permissions, then reinstall the app."
    )
