"""Where the server listens, and which requests it answers."""

import hmac
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from stream_app.errors import InputError, brief
from stream_app.web.errors import HttpError

MIN_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class Access:
    """The address to listen on, and what a request needs.

    Port 0 takes any free port. A request must call the server localhost, an IP address or one of
    `allowed_hosts`. If there is a `token`, a request for data must also bear it. With
    `verdicts_only`, a write may hold only labels for vertices that exist.

    Any `host` but loopback needs a token. Raises `InputError` without one, or for a weak one.
    """

    host: str = "127.0.0.1"
    port: int = 0
    allowed_hosts: frozenset[str] = frozenset()
    token: str | None = field(default=None, repr=False)
    # The flags that chose the address, for error messages.
    host_flag: str = "--host"
    port_flag: str = "--port"
    verdicts_only: bool = False

    def __post_init__(self) -> None:
        if self.token is None and not _is_loopback(self.host):
            raise InputError(
                f"{self.host_flag} {self.host} can be reached from other machines; "
                "set SPINESTREAM_TOKEN or pass --token-file"
            )
        if self.token is not None and not _is_usable_token(self.token):
            raise InputError(
                f"the token must be {MIN_TOKEN_LENGTH} or more ASCII characters; "
                "`openssl rand -hex 16` makes one"
            )

    def check_site(self, request: web.Request) -> None:
        """Raise `HttpError` if the request was made for another site, or by another site's page."""
        headers = request.headers
        _check_site(headers.get("Host", ""), headers.get("Origin"), self.allowed_hosts)

    def check_token(self, request: web.Request) -> None:
        """Raise `HttpError` if the request lacks the token."""
        if not self.is_authorised(request):
            raise HttpError(
                401, "this server needs its token, in the header `Authorization: Bearer TOKEN`"
            )

    def admits(self, request: web.Request) -> bool:
        """Whether the request passes both checks."""
        try:
            self.check_site(request)
        except HttpError:
            return False
        return self.is_authorised(request)

    def is_authorised(self, request: web.Request) -> bool:
        """Whether the request bears the token, or the server has none."""
        if self.token is None:
            return True
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        given = token.strip().encode(errors="replace")
        return scheme.lower() == "bearer" and hmac.compare_digest(given, self.token.encode())


def _is_usable_token(token: str) -> bool:
    return len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()


def _is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback if _is_ip_address(host) else host == "localhost"


@lru_cache(maxsize=256)
def _check_site(host: str, origin: str | None, allowed_hosts: frozenset[str]) -> None:
    # Against DNS rebinding, in which another site points a name of its own at this machine.
    name = _hostname(f"//{host}")
    if name != "localhost" and name not in allowed_hosts and not _is_ip_address(name):
        raise HttpError(
            403, f"this server is not {brief(host)}; call it localhost, or by its address"
        )
    # Against cross-site requests, in which another site's page has a browser call this server.
    if origin is None:
        return
    is_same_origin = origin.partition("://")[2] == host
    if not is_same_origin and _hostname(origin) not in allowed_hosts:
        raise HttpError(403, f"a page from {brief(origin)} may not use this server")


def _hostname(url: str) -> str:
    """The host in a URL; empty if the URL is malformed or has a user name."""
    if "@" in url:
        return ""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_ip_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
