"""Asking Slack whose token this is, and what it may do."""

from slack_sdk.web.async_client import AsyncWebClient

from bot.connectors.slack import api, requirements


async def sign_in(client: AsyncWebClient, *, tries: int) -> tuple[api.Identity, list[str] | None]:
    """Sign in, and return the bot's identity and the scopes that it lacks.

    The scopes are None where a proxy has dropped the header that lists them.
    """
    try:
        who = await api.retry_rate_limited(client.auth_test, tries=tries)
    except (api.BadToken, api.SlackRefusal) as error:
        raise requirements.refused(requirements.BOT_TOKEN, error.code) from None
    if not who["bot_id"]:
        raise requirements.bad_secret(requirements.BOT_TOKEN, "is not a bot's token")
    me = api.Identity(who["user_id"], who["bot_id"], who["team_id"], who["enterprise_id"], who["url"])
    if not (header := who.headers.get("x-oauth-scopes")):
        return me, None
    granted = {scope.strip() for scope in header.split(",")}
    return me, [scope for scope in requirements.BOT_SCOPES if scope not in granted]
