"""How to reach a cluster, and why it cannot be reached."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from stream_app.errors import SpinestreamError, brief
from stream_app.kafka.client.oauth_tokens import NoToken, Tokens

CHECK_SECONDS = 5
_IDLE_SECONDS = 180  # Event Hubs drops a connection after 240, and tells no one
REFUSALS = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)

# At DEBUG this logger prints a SASL request with its password, and at WARNING a line for every
# plain login.
logging.getLogger("aiokafka.conn").setLevel(logging.ERROR)


class BrokerError(SpinestreamError):
    """Kafka cannot be reached, refuses a request, or is not set up as it must be."""


@dataclass(frozen=True)
class Connection:
    """A cluster's address, the login to it, and the prefix of the topics on it.

    `broker` is HOST:PORT, or several with commas.
    """

    broker: str
    prefix: str = "spinestream"
    ssl_context: ssl.SSLContext | None = None
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    tokens: Tokens | None = None

    def client_options(self) -> dict[str, Any]:
        """Return the keyword arguments that any aiokafka client needs."""
        hosts = self.broker.split(",")
        return {
            "bootstrap_servers": hosts,
            "connections_max_idle_ms": _IDLE_SECONDS * 1000,
            **self._security(),
        }

    async def check(self) -> None:
        """Log in, and reach a broker at the address that it advertises.

        Raises `BrokerError` within seconds, with the likely cause.
        """
        try:
            if self.tokens:
                await self.tokens.token()
        except NoToken as error:
            raise BrokerError(
                f"cannot get a token for Kafka at {self.broker}: {error.args[0]}"
            ) from error
        given = [(host, port) for host, port, _ in collect_hosts(self.broker, randomize=False)]
        advertised = await self._ask_any(given)
        try:
            await self._ask_any(advertised)
        except BrokerError as error:
            raise BrokerError(
                f"Kafka at {self.broker} sends its clients to another address (its "
                f"advertised.listeners), and {error}"
            ) from error

    async def open(self, host: str, port: int, seconds: float) -> AIOKafkaConnection:
        """Log in to one broker. That, and each request after it, may take so many seconds."""
        limits = {"request_timeout_ms": round(seconds * 1000), "max_idle_ms": _IDLE_SECONDS * 1000}
        return await create_conn(host, port, **limits, **self._security())

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a client's failure into a `BrokerError`."""
        try:
            yield
        except REFUSALS as error:
            raise BrokerError(
                f"Kafka at {self.broker} refused access ({error}); "
                "`spinestream topics` lists the rights needed"
            ) from error
        except (errors.KafkaError, TimeoutError) as error:
            # aiokafka wraps this error in a plain `KafkaError`, and keeps only its text.
            if errors.InvalidSessionTimeoutError.__name__ in repr(error):
                raise BrokerError(
                    f"Kafka at {self.broker} does not allow this --session-seconds. "
                    "It must lie between the broker's group.min.session.timeout.ms and "
                    "group.max.session.timeout.ms, by default 6 s and 1,800 s"
                ) from error
            raise BrokerError(
                f"Kafka at {self.broker} failed: {brief(str(error) or 'no answer', 300)}"
            ) from error

    def _security(self) -> dict[str, Any]:
        transport = "SSL" if self.ssl_context else "PLAINTEXT"
        options = {
            "client_id": "spinestream",
            "security_protocol": transport,
            "ssl_context": self.ssl_context,
        }
        if self.sasl_mechanism:
            options |= {
                "security_protocol": f"SASL_{transport}",
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.sasl_username,
                "sasl_plain_password": self.sasl_password,
                "sasl_oauth_token_provider": self.tokens,
            }
        return options

    async def _ask_any(self, addresses: list[tuple[str, int]]) -> list[tuple[str, int]]:
        """Return the cluster's brokers, from the first of `addresses` to answer."""
        attempts = [asyncio.create_task(self._ask(host, port)) for host, port in addresses]
        failures = []
        try:
            for attempt in asyncio.as_completed(attempts):
                try:
                    return await attempt
                except BrokerError as error:
                    failures.append(str(error))
        finally:
            for task in attempts:
                task.cancel()
            await asyncio.gather(*attempts, return_exceptions=True)
        raise BrokerError("\n".join(failures) or "it names no broker that is up")

    async def _ask(self, host: str, port: int) -> list[tuple[str, int]]:
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                link = await self.open(host, port, CHECK_SECONDS)
                try:
                    metadata = await link.send(MetadataRequest([]))
                finally:
                    link.close()
        except (errors.KafkaError, OSError, UnicodeError) as error:
            raise BrokerError(
                f"cannot connect to Kafka at {host}:{port}: {self._diagnose(error)}"
            ) from error
        return [(its_host, its_port) for _, its_host, its_port, *_ in metadata.brokers]

    def _diagnose(self, error: Exception) -> str:
        """Why a connection failed, and what to do about it."""
        match error:
            case ConnectionRefusedError():
                return "nothing listens there; start a broker, or pass --broker HOST:PORT"
            case socket.gaierror() | UnicodeError():
                return "that host name is unknown; check --broker"
            case TimeoutError():
                return (
                    f"no answer in {CHECK_SECONDS} s; check --broker, "
                    "and that the port is a Kafka listener"
                )
            case ssl.SSLCertVerificationError():
                return (
                    f"its certificate is not trusted ({error.verify_message.rstrip('.')}); "
                    "pass --tls-ca FILE, and use a host name that the certificate lists"
                )
            case errors.SaslAuthenticationFailed() if self.tokens:
                return "it refused the token"
            case errors.SaslAuthenticationFailed():
                return (
                    f"it refused the password of user {self.sasl_username} ({self.sasl_mechanism})"
                )
            case errors.UnsupportedSaslMechanismError():
                return f"it does not offer {self.sasl_mechanism}; pass another --sasl-mechanism"
            case errors.IllegalSaslStateError():
                return "that listener does not use SASL; leave out the --sasl flags"
            case errors.KafkaConnectionError() | ConnectionError() | ssl.SSLError():
                return f"it closed the connection; {self._why_closed()}"
        return brief(str(error), 300)

    def _why_closed(self) -> str:
        """The ways in which the flags may not fit a listener that closed the connection."""
        if self.tokens:  # aiokafka does not read the answer in which a broker refuses one
            other_cause = "not use TLS" if self.ssl_context else "need TLS (--tls)"
            return f"it may have refused the token, or {other_cause}"
        login = "" if self.sasl_mechanism else ", or a login (--sasl-username)"
        if self.ssl_context:
            return (
                "the listener may not use TLS, "
                f"or may need a client certificate (--tls-cert){login}"
            )
        return f"the listener may need TLS (--tls){login}"
