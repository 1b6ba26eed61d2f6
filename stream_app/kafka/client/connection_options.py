"""Check a user's options for reaching Kafka, and make a `Connection` of them."""

import pkgutil
import re
import runpy
import ssl
from dataclasses import dataclass, field

from stream_app.errors import InputError, brief
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.credentials import (
    KEY_PASSWORD,
    MECHANISMS,
    PASSWORD,
    checked_url,
    secret_in,
    trusting,
)
from stream_app.kafka.client.oauth_tokens import Provider, Tokens, client_credentials

_DEFAULT_PORT = "9092"


@dataclass(frozen=True)
class ConnectionOptions:
    """Each field is the flag of the same name, except for the two passwords, which have none."""

    broker: str
    prefix: str = "spinestream"
    tls: bool = False
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    tls_key_password: str = field(default="", repr=False)
    sasl_username: str | None = None
    sasl_mechanism: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    sasl_password_file: str | None = None
    sasl_token_url: str | None = None
    sasl_token_scope: str | None = None
    sasl_token_file: str | None = None
    sasl_token_provider: str | None = None
    sasl_extensions: str | None = None

    def connection(self) -> Connection:
        """Read the files that the options name. Nothing is contacted. Raises `InputError`."""
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise InputError(
                f"--prefix '{brief(self.prefix)}' cannot begin a topic's name; "
                "use letters, digits, . _ and -"
            )
        broker = ",".join(_address(text) for text in self.broker.split(","))
        ssl_context = self._ssl_context()
        password = self.sasl_password
        if self.sasl_password_file:
            password = secret_in(self.sasl_password_file)
        mechanism = self._mechanism(password)
        if mechanism is None:
            return Connection(broker, self.prefix, ssl_context)
        tokens = None
        if mechanism == "OAUTHBEARER":
            extensions = _extensions(self.sasl_extensions)
            tokens = Tokens(self._token_provider(password), extensions)
        return Connection(
            broker, self.prefix, ssl_context, mechanism, self.sasl_username, password, tokens
        )

    def _ssl_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.tls_ca or self.tls_cert or self.tls_key):
            return None
        if self.tls_key and not self.tls_cert:
            raise InputError("--tls-key needs --tls-cert")
        context = trusting(self.tls_ca, "--tls-ca")
        if self.tls_cert:
            try:
                context.load_cert_chain(self.tls_cert, self.tls_key, self.tls_key_password)
            except OSError as error:
                raise InputError(
                    f"--tls-cert {self.tls_cert}: "
                    f"cannot read a PEM certificate and its key ({error.strerror}); "
                    f"a separate key needs --tls-key, and an encrypted one {KEY_PASSWORD}"
                ) from error
        return context

    def _mechanism(self, password: str | None) -> str | None:
        """The SASL mechanism, once it is known to have what it needs. None means no login."""
        token_options = self.sasl_token_url, self.sasl_token_file, self.sasl_token_provider
        token_sources = [option for option in token_options if option]
        if not (self.sasl_username or self.sasl_mechanism or password or token_sources):
            return None
        default = "OAUTHBEARER" if token_sources else "PLAIN"
        mechanism = (self.sasl_mechanism or default).upper()
        if mechanism not in MECHANISMS:
            raise InputError(
                f"--sasl-mechanism {brief(mechanism)} is not one of {', '.join(MECHANISMS)}"
            )
        sources_needed = 1 if mechanism == "OAUTHBEARER" else 0
        if len(token_sources) != sources_needed:
            raise InputError(
                "OAUTHBEARER, and nothing else, takes one of --sasl-token-url, "
                "--sasl-token-file and --sasl-token-provider"
            )
        needs_password = not (self.sasl_token_file or self.sasl_token_provider)
        if needs_password and not (self.sasl_username and password):
            raise InputError(
                "a login needs --sasl-username, "
                f"and a password in {PASSWORD} or --sasl-password-file"
            )
        return mechanism

    def _token_provider(self, password: str | None) -> Provider:
        token_file = self.sasl_token_file
        if token_file:
            return lambda: secret_in(token_file).strip()
        if self.sasl_token_provider:
            return _load_provider(self.sasl_token_provider)
        assert self.sasl_token_url and self.sasl_username and password  # `_mechanism` saw to it
        url = checked_url(self.sasl_token_url, "--sasl-token-url")
        return client_credentials(url, self.sasl_username, password, self.sasl_token_scope)


def _address(text: str) -> str:
    """One broker as HOST:PORT."""
    if "@" in text:
        raise InputError(f"--broker takes no login; use --sasl-username and {PASSWORD}")
    match = re.fullmatch(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?", text.strip())
    if match:
        host, port = match.groups(default=_DEFAULT_PORT)
        if 0 < int(port) < 65536:
            return f"{host}:{port}"
    raise InputError(f"--broker '{brief(text)}' is not HOST:PORT, such as 127.0.0.1:9092")


def _extensions(text: str | None) -> dict[str, str]:
    if not text:
        return {}
    pairs = [pair.strip() for pair in text.split(",")]
    if not all(re.fullmatch(r"[A-Za-z]+=[ -~]+", pair) for pair in pairs):
        raise InputError(
            "--sasl-extensions takes pairs with commas, "
            "as in logicalCluster=lkc-1,identityPoolId=pool-2"
        )
    return dict(pair.split("=", 1) for pair in pairs)


def _load_provider(reference: str) -> Provider:
    """The function that FILE.py:NAME or MODULE:NAME refers to."""
    location, _, name = reference.rpartition(":")
    try:
        if location.endswith(".py"):
            provider = runpy.run_path(location)[name]
        else:
            provider = pkgutil.resolve_name(reference)
    except Exception as error:  # it is the user's own code
        raise InputError(
            f"--sasl-token-provider {brief(reference, 200)} cannot be loaded "
            f"({brief(repr(error), 200)}); give a function as FILE.py:NAME or MODULE:NAME"
        ) from error
    if not callable(provider):
        raise InputError(f"--sasl-token-provider {brief(reference, 200)} is not a function")
    return provider
