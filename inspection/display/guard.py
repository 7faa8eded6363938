"""Refusing requests that another site made, and telling browsers to run nothing but our own files."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_EVERY_ANSWER = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
"""For reports, which are single files that carry their own styles and pictures."""


class SameSiteOnly:
    """ASGI middleware. It also keeps the cookie to TLS, if it was set over TLS. A route may replace its headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _EVERY_ANSWER.items():
                    headers.setdefault(name, value)
                if "set-cookie" in headers and _over_tls(scope):
                    headers["set-cookie"] += "; secure"
            await send(message)

        app = self._app
        if scope["type"] == "http" and _from_another_site(scope["method"], Headers(scope=scope)):
            app = PlainTextResponse("Refused: this request came from another site.", 403)
        await app(scope, receive, send_with_headers)


def _over_tls(scope: Scope) -> bool:
    """Behind a proxy, only the browser's Origin says so."""
    return scope["scheme"] == "https" or Headers(scope=scope).get("origin", "").startswith("https:")


def _from_another_site(method: str, headers: Headers) -> bool:
    # Either scheme, since a proxy may have taken the TLS off. Another port on this machine is another site.
    ours = (f"http://{headers.get('host')}", f"https://{headers.get('host')}")
    if headers.get("origin", ours[0]) not in ours:
        return True
    follows_a_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not follows_a_link
