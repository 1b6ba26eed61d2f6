"""Tokens for SASL OAUTHBEARER.

A broker ends a connection when its token expires. The client then connects again, and is given a
fresh one.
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

_TIMEOUT_SECONDS = 20
_RETRY_SECONDS = 1
_RENEW_AFTER = 0.8  # of a token's life
_MAX_RESPONSE_BYTES = 1 << 20

log = logging.getLogger(__name__)

Provider = Callable[[], str | tuple[str, float]]
"""Gives a token, or a token and when it expires, in seconds or milliseconds since 1970.

It may block.
"""


class NoToken(errors.KafkaError):
    """The provider gave no token. aiokafka takes this as a failed connection, and tries again."""


class Tokens(AbstractTokenProvider):
    """Keeps a token for most of its life.

    If its life is unknown, the provider is asked for each connection.
    """

    def __init__(self, provider: Provider, extensions: Mapping[str, str] | None = None) -> None:
        self._provider = provider
        self._extensions = dict(extensions or {})
        self._thread = ThreadPoolExecutor(1)  # so that many connections at once ask only once
        self._token = ""
        self._failure = ""
        self._renew_at = 0.0
        self._expires_at = 0.0

    async def token(self) -> str:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._thread, self._current)
        except TimeoutError:
            raise NoToken(f"its provider gave none in {_TIMEOUT_SECONDS} s") from None

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def _current(self) -> str:
        now = time.time()
        if now >= self._renew_at:
            try:
                self._renew(now)
            except Exception as error:  # the provider is the user's own code
                failure = brief(f"{type(error).__name__}: {error}", 300)
                if self._token and failure != self._failure:
                    log.warning("cannot renew the token for Kafka (%s); trying again", failure)
                self._failure = failure
                self._renew_at = time.time() + _RETRY_SECONDS
        if self._failure and now >= self._expires_at:
            raise NoToken(self._failure)
        return self._token

    def _renew(self, now: float) -> None:
        given = self._provider()
        if isinstance(given, str):
            token = given
            expires_at = now
        else:
            token = given[0]
            expires_at = seconds(given[1])
        if not re.fullmatch(r"[!-~]+", token):
            raise ValueError("the token is empty, or has a space or an odd character")
        self._token = token
        self._expires_at = expires_at
        self._failure = ""
        self._renew_at = now + _RENEW_AFTER * (expires_at - now)


def client_credentials(url: str, client: str, secret: str, scope: str | None) -> Provider:
    """Ask an OAuth 2 server's token endpoint, by the client credentials grant."""
    fields = {"grant_type": "client_credentials"}
    if scope:
        fields["scope"] = scope
    form = urlencode(fields).encode()
    login = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()

    def provide() -> tuple[str, float]:
        request = Request(url, form, {"Accept": "application/json"})
        asked_at = time.time()
        request.add_unredirected_header("Authorization", f"Basic {login}")
        with urlopen(request, timeout=_TIMEOUT_SECONDS / 2) as response:
            answer = json.loads(response.read(_MAX_RESPONSE_BYTES))
        return answer["access_token"], asked_at + float(answer.get("expires_in", 0))

    return provide
