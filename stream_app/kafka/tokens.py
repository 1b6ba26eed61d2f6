"""Tokens for SASL OAUTHBEARER.

A broker ends a connection when its token expires. The client then connects again, and is given a fresh one.
"""

import asyncio
import base64
import json
import logging
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from aiokafka import errors
from aiokafka.abc import AbstractTokenProvider

from stream_app.errors import brief
from stream_app.events import seconds

_PATIENCE_SECONDS = 20
_RETRY_SECONDS = 1
_KEPT_SHARE = 0.8  # of a token's life
_MOST_BYTES = 1 << 20

log = logging.getLogger(__name__)

Provider = Callable[[], str | tuple[str, float]]
"""Gives a token, or a token and when it expires, in seconds or milliseconds since 1970. It may block."""


class NoToken(errors.KafkaError):
    """To a client, this is one more connection that failed, and so it tries again."""


class Tokens(AbstractTokenProvider):
    """Keeps a token for most of its life. If its life is unknown, the provider is asked for each connection."""

    def __init__(self, provider: Provider, extensions: Mapping[str, str] | None = None) -> None:
        self._provider, self._extensions = provider, dict(extensions or {})
        self._thread = ThreadPoolExecutor(1)  # so that many connections at once ask only once
        self._token, self._failure = "", ""
        self._due = self._expires = 0.0

    async def token(self) -> str:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._thread, self._current)
        except TimeoutError:
            raise NoToken(f"its provider gave none in {_PATIENCE_SECONDS} s") from None

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def _current(self) -> str:
        if (now := time.time()) >= self._due:
            try:
                self._renew(now)
            except Exception as error:  # the provider is the user's own code
                failure = brief(f"{type(error).__name__}: {error}", 300)
                if self._token and failure != self._failure:
                    log.warning("cannot renew the token for Kafka (%s); trying again", failure)
                self._failure, self._due = failure, time.time() + _RETRY_SECONDS
        if self._failure and now >= self._expires:
            raise NoToken(self._failure)
        return self._token

    def _renew(self, now: float) -> None:
        given = self._provider()
        token, expires = (given, now) if isinstance(given, str) else (given[0], seconds(given[1]))
        if not re.fullmatch(r"[!-~]+", token):
            raise ValueError("the token is empty, or has a space or an odd character")
        self._token, self._expires, self._failure = token, expires, ""
        self._due = now + _KEPT_SHARE * (expires - now)


def client_credentials(url: str, client: str, secret: str, scope: str | None) -> Provider:
    """Ask an OAuth 2 server's token endpoint, by the client credentials grant."""
    form = urlencode({"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})).encode()
    login = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()

    def provide() -> tuple[str, float]:
        request, asked = Request(url, form, {"Accept": "application/json"}), time.time()
        request.add_unredirected_header("Authorization", f"Basic {login}")
        with urlopen(request, timeout=_PATIENCE_SECONDS / 2) as response:
            answer = json.loads(response.read(_MOST_BYTES))
        return answer["access_token"], asked + float(answer.get("expires_in", 0))

    return provide
