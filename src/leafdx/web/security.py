"""Access control, request validation and security headers."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass

import ifaddr
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leafdx.web.schemas.common import ERROR_CODE_KEY, ERROR_MESSAGE_KEY

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_REJECTION_MESSAGES = {
    400: "leafdx is not served under this name. Use the link that it printed.",
    401: "Open the link, or scan the QR code, that `leafdx serve` printed. It changes at each start.",
    403: "Another site may not use leafdx. Open the link that it printed.",
    413: "An upload may have up to {:g} MB. Send fewer or smaller files at a time.",
}
_REJECTION_CODES = {400: "unknown_host", 401: "invalid_token", 403: "other_site", 413: "upload_too_large"}


@dataclass(frozen=True)
class AccessPolicy:
    """The listening address, the token that a non-loopback address requires, and the body size limit."""

    host: str = "127.0.0.1"
    token: str | None = None
    max_request_bytes: int = 300 * 10**6

    @classmethod
    def for_host(cls, host: str) -> AccessPolicy:
        return cls(host, None if host in _LOOPBACK_HOSTS else secrets.token_urlsafe(18))

    def is_allowed_host(self, name: str) -> bool:
        """Whether a Host header names this server. Other domains are rejected, to prevent DNS rebinding."""
        if name in _LOOPBACK_HOSTS or self.token is None:
            return name in _LOOPBACK_HOSTS
        hostname = socket.gethostname().lower()
        return name in (self.host.lower(), hostname, f"{hostname}.local") or _parse_address(name) is not None

    def is_valid_token(self, token: str) -> bool:
        return self.token is None or secrets.compare_digest(token.encode(), self.token.encode())

    def list_urls(self, port: int) -> list[str]:
        """Return the app's URLs, starting with the one that a phone is most likely to reach."""
        address = _parse_address(self.host)
        hosts = _list_network_addresses() if address and address.is_unspecified else [self.host]
        query = f"?token={self.token}" if self.token else ""
        return [f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}" for host in hosts]


class SecurityMiddleware:
    """Validates the Host, the Origin, the token and the body size, and adds the security headers."""

    def __init__(self, app: ASGIApp, access: AccessPolicy) -> None:
        self.app, self.access, limit = app, access, access.max_request_bytes / 1e6
        self.messages = {status: text.format(limit) for status, text in _REJECTION_MESSAGES.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        byte_count = 0

        async def receive_within_limit() -> Message:
            nonlocal byte_count
            message = await receive()
            byte_count += len(message.get("body", b""))
            if byte_count > self.access.max_request_bytes:
                raise HTTPException(413, self.messages[413])
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        handler = self._intercept_request(Request(scope)) or self.app
        await handler(scope, receive_within_limit, send_with_headers)

    def _intercept_request(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":") if host.rfind(":") > host.rfind("]") else (host, "", "")
        if not self.access.is_allowed_host(name.strip("[]")) or not (port or "0").isdecimal():
            return self._reject_request(request, 400)
        origin = request.headers.get("origin")
        is_other_origin = origin is not None and origin.lower() != f"{request.scope['scheme']}://{host}"
        is_other_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_other_origin or (is_other_site and _is_api_request(request)):
            return self._reject_request(request, 403)
        cookie = f"leafdx{port}"  # all ports of a host share its cookies
        if self.access.token and self.access.is_valid_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)  # removes the token from the address bar
            response.set_cookie(cookie, self.access.token, max_age=30 * 86400, httponly=True, samesite="lax")
            return response
        bearer_token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not any(map(self.access.is_valid_token, (bearer_token, request.cookies.get(cookie, "")))):
            return self._reject_request(request, 401)
        if int(request.headers.get("content-length", 0)) > self.access.max_request_bytes:
            return self._reject_request(request, 413)
        return None

    def _reject_request(self, request: Request, status: int) -> Response:
        if _is_api_request(request):
            return JSONResponse(
                {ERROR_MESSAGE_KEY: self.messages[status], ERROR_CODE_KEY: _REJECTION_CODES[status]}, status
            )
        return PlainTextResponse(self.messages[status], status)


def _is_api_request(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


def _parse_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _list_network_addresses() -> list[str]:
    addresses = [ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str)]
    routable = [ip for ip in addresses if not ip.startswith(("127.", "169.254."))] or ["127.0.0.1"]
    # Wi-Fi routers assign 192.168 addresses; 172 addresses mostly belong to containers and virtual machines.
    return sorted(routable, key=lambda ip: (not ip.startswith("192.168."), ip.startswith("172.")))
