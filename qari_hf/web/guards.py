"""What every request passes through: who may ask, how much, and how many at once."""

import asyncio
import hmac
import ipaddress
import json
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .schemas import MAX_BODY_BYTES, MAX_WAITING

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# In seconds. A stalled upload would hold a place in the queue, and hold up a stop.
_MOST_SILENCE = 30
_TOO_LARGE = f"A request may hold at most {MAX_BODY_BYTES // 10**6} MB."


class Json(JSONResponse):
    """In ASCII, since a lone surrogate from a request has no UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def refusal(status: int, message: str) -> Json:
    """An error, in the shape that Hugging Face's clients show."""
    extra = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}.get(status)
    return Json({"error": message}, status, extra)


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach the address."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Everything that does work is a POST, and needs the token if there is one."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token, self.working = app, token, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received, unread = 0, True

        async def counting() -> Message:
            nonlocal received, unread
            try:
                message = await asyncio.wait_for(receive(), _MOST_SILENCE if unread else None)
            except TimeoutError:
                raise HTTPException(408, "The rest of the request did not come.") from None
            unread = message.get("more_body", False)
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        works = scope["method"] == "POST"
        app = self._refusal(Headers(scope=scope), works) or self.app
        self.working += works
        try:
            await app(scope, counting, with_headers)
        finally:
            self.working -= works

    def _refusal(self, headers: Headers, works: bool) -> Json | None:
        host = headers.get("host", "")
        if self.token is None:
            # Without a token, another site's page could use the visitor's browser to get here.
            foreign = headers.get("origin", f"//{host}").partition("//")[2] != host
            if foreign or not is_loopback(_host_name(host)):
                return refusal(403, "Without a token, this server answers only at its own address.")
        if not works:
            return None
        given = headers.get("authorization", "").encode("latin-1")
        if self.token and not hmac.compare_digest(given, f"Bearer {self.token}".encode()):
            return refusal(401, "Send the server's token: Authorization: Bearer TOKEN")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length[:18]) > MAX_BODY_BYTES:
            return refusal(413, _TOO_LARGE)
        if self.working >= MAX_WAITING:
            return refusal(503, f"{MAX_WAITING} requests are waiting already. Try again shortly.")
        return None


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
