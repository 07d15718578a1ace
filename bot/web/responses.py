"""Gives every response strict headers, and every error a form that the caller can read."""

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.web import login
from bot.web.access import is_let_in
from bot.web.render import as_json, page

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Server": "OpenStation",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    if response.status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="OpenStation"'


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Turn an HTTP error into a response that explains it. A browser gets a page, and anything else JSON."""
    try:
        return await handler(request)
    except web.HTTPError as error:
        if request.path.startswith("/api/") or "text/html" not in request.headers.get("Accept", ""):
            response = as_json(request, {"error": error.text})
        elif error.status == 401:
            response = await login.form(request, request.rel_url.raw_path_qs)
        elif is_let_in(request):
            response = await page(request, "error", reason=error.reason, cause=error.text)
        else:
            raise
        response.set_status(error.status)
        if "Allow" in error.headers:
            response.headers["Allow"] = error.headers["Allow"]
        return response
