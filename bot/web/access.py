"""Guards the web port: it lets in whoever shows the token, or a cookie that was given for it."""

import hmac
import logging
import time
from collections.abc import Mapping
from secrets import token_urlsafe

from aiohttp import web
from aiohttp.typedefs import Handler

log = logging.getLogger(__name__)

VARIABLE = "OPENSTATION_WEB_TOKEN"
SESSION_SECONDS = 7 * 24 * 3600
_SHORTEST_ADVISED = 16


class Key:
    """The operator's token, or one made up for the life of this process."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        given = environ.get(VARIABLE, "").strip()
        self.is_made_up = not given
        self._token = given or token_urlsafe(24)

    def announce(self, address: str) -> None:
        if self.is_made_up:
            log.info("To open the console until the next restart: %s/login?token=%s", address, self._token)
            return
        log.info("The console is at %s and asks for %s.", address, VARIABLE)
        if len(self._token) < _SHORTEST_ADVISED:
            log.warning("%s is short enough to guess. Make one with `openssl rand -hex 24`.", VARIABLE)

    def fits(self, token: str) -> bool:
        """Return whether this is the right token."""
        return _is_same(token.strip(), self._token)

    def new_session(self) -> str:
        """Return a new session, which is its signed expiry time.

        It is signed, not stored, so that it holds on every worker with this token, and ends with the token.
        """
        return self._signed(str(int(time.time()) + SESSION_SECONDS))

    def honours(self, session: str) -> bool:
        """Return whether a session was signed with this key, and has not expired."""
        expiry = session.partition(".")[0]
        return _is_same(session, self._signed(expiry)) and time.time() < int(expiry)

    def _signed(self, expiry: str) -> str:
        signature = hmac.digest(_bytes(self._token), _bytes(f"session until {expiry}"), "sha256")
        return f"{expiry}.{signature.hex()}"


KEY = web.AppKey("key", Key)
OPEN = web.AppKey[frozenset[object]]("open")


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Answer 401 to a request that is not let in. A route is closed unless it is listed as open."""
    match = request.match_info
    if match.http_exception or match.route.resource in request.app[OPEN] or is_let_in(request):
        return await handler(request)
    raise web.HTTPUnauthorized(text=f"Send the header `Authorization: Bearer <{VARIABLE}>`.")


def is_let_in(request: web.Request) -> bool:
    key = request.app[KEY]
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    is_bearer = scheme.lower() == "bearer" and key.fits(token)
    return is_bearer or key.honours(request.cookies.get(cookie_name(request), ""))


def cookie_name(request: web.Request) -> str:
    """Return the session cookie's name, which includes the port.

    Browsers share cookies between ports, and two stations on one host must not sign each other out.
    """
    port = request.headers.get("Host", "").rpartition(":")[2]
    return f"openstation-{port}" if port.isascii() and port.isdigit() else "openstation"


def _is_same(given: str, known: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(known))


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A header may hold any bytes.
