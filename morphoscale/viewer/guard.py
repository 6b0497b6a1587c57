"""Who gets an answer: a browser that has the token, on a page of the viewer's own.

The token is the start of every path. A cookie would do worse, since a browser sends it to every
other server on the same host. Ports are not checked, because a tunnel may use any.
"""

import re
from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = """This address lacks the viewer's token, or has that of an earlier start.

Open the address that `morphoscale view` printed. To reach the view of an older address, put its
end, from the # on, after the new one."""


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self.app
        await app({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "The viewer answers only as localhost. From another machine, use an SSH tunnel."
        token, _, path = scope["path"][1:].partition("/")
        if not compare_digest(token.encode(), self.token.encode()):
            return _NO_TOKEN
        # A link in a message may lead to the page itself, and to nothing else.
        is_link = scope["method"] == "GET" and not path
        site = headers.get("sec-fetch-site", "none")
        is_ours = headers.get("origin") in (None, f"http://{host}")
        if not (is_ours and (is_link or site in ("same-origin", "none"))):
            return "The viewer does not answer other sites."
        return ""
