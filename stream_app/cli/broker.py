"""The flags that say how to reach Kafka. Each has an environment variable; the password has no flag."""

import argparse
import logging
import os
import pkgutil
import re
import runpy
import ssl
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.errors import InputError, brief

if TYPE_CHECKING:
    from stream_app.kafka.connection import Connection
    from stream_app.kafka.tokens import Provider, Tokens

MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
PASSWORD = "SPINESTREAM_SASL_PASSWORD"
KEY_PASSWORD = "SPINESTREAM_TLS_KEY_PASSWORD"

_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


def add_broker_arguments(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    """Add the flags. With `optional`, `args.broker` is None unless --broker itself is given."""
    group = parser.add_argument_group(
        "Kafka", f"A flag such as --tls-ca can also be set as SPINESTREAM_TLS_CA.\nThe password comes from {PASSWORD}."
    )

    def add(flag: str, metavar: str, about: str, default: str | None = None) -> None:
        variable = "SPINESTREAM_" + flag.removeprefix("--").replace("-", "_").upper()
        about += f" (default: {default})" if default else ""
        group.add_argument(flag, metavar=metavar, help=about, default=os.environ.get(variable) or default)

    if optional:
        group.add_argument("--broker", metavar="HOST:PORT", help="go through Kafka and a running worker (flag only)")
    else:
        add("--broker", "HOST:PORT", "a broker, or several with commas", "127.0.0.1:9092")
    add("--prefix", "P", "how the topics' names begin", "spinestream")
    group.add_argument("--tls", action="store_true", help="encrypt; the other --tls flags imply this")
    add("--tls-ca", "FILE", "trust these PEM certificates in place of the system's")
    add("--tls-cert", "FILE", "a client certificate, as PEM")
    add("--tls-key", "FILE", "its private key, if that is a separate file")
    add("--sasl-username", "NAME", "log in as this user")
    add("--sasl-mechanism", "NAME", f"{', '.join(MECHANISMS)} (default: PLAIN)")
    add("--sasl-password-file", "FILE", "read the password from this file")
    add("--sasl-token-url", "URL", "get OAUTHBEARER tokens here; the user and password are the client's id and secret")
    add("--sasl-token-scope", "SCOPE", "to ask that server for")
    add("--sasl-token-file", "FILE", "or read the token from this file, afresh for each connection")
    add("--sasl-token-provider", "FILE.py:NAME", "or call this function for it; MODULE:NAME does too")
    add("--sasl-extensions", "NAME=VALUE,…", "to send with the token")
    # Without this, argparse would take it as short for the flag above, and echo the password as a missing file.
    group.add_argument("--sasl-password", help=argparse.SUPPRESS)


def connection(args: argparse.Namespace) -> "Connection":
    """Read the flags. Nothing is contacted yet."""
    from stream_app.kafka.connection import Connection

    # Failures reach the user as our own messages. A command that sets up logging still gets aiokafka's.
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", args.prefix):
        raise InputError(f"--prefix '{brief(args.prefix)}' cannot begin a topic's name; use letters, digits, . _ and -")
    broker = ",".join(map(_address, args.broker.split(",")))
    return Connection(broker, args.prefix, _tls(args), *_login(args))


def trusting(certificates: str | None, flag: str) -> ssl.SSLContext:
    """A TLS context that trusts a file of certificates, or the system's."""
    try:
        return ssl.create_default_context(cafile=certificates)
    except OSError as error:
        raise InputError(f"{flag} {certificates}: cannot read PEM certificates from it ({error.strerror})") from error


def checked_url(url: str, flag: str) -> str:
    if "@" in url:
        raise InputError(f"{flag} takes no login, which would show in the process list; it has flags of its own")
    host = r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*|\[[0-9A-Fa-f:.]+\]"
    match = re.fullmatch(rf"https?://({host})(:(?P<port>[0-9]{{1,5}}))?(/[!-~]*)?", url)
    if not match or int(match["port"] or 0) > 65535:
        raise InputError(f"{flag} '{brief(url)}' is not a URL, such as https://example.com:8081")
    return url


def secret_in(path: str) -> str:
    return Path(path).read_text("utf-8-sig", "replace").rstrip("\r\n")


def _address(text: str) -> str:
    if "@" in text:
        raise InputError(f"--broker takes no login; use --sasl-username and {PASSWORD}")
    match = re.fullmatch(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?", text.strip())
    if not match or not 0 < int(match[2] or 9092) < 65536:
        raise InputError(f"--broker '{brief(text)}' is not HOST:PORT, such as 127.0.0.1:9092")
    return f"{match[1]}:{match[2] or 9092}"


def _tls(args: argparse.Namespace) -> ssl.SSLContext | None:
    switch = os.environ.get("SPINESTREAM_TLS", "")
    if switch.lower() not in _SWITCH:
        raise InputError(f"SPINESTREAM_TLS is '{brief(switch)}'; set it to 1 or 0")
    if not (args.tls or _SWITCH[switch.lower()] or args.tls_ca or args.tls_cert or args.tls_key):
        return None
    if args.tls_key and not args.tls_cert:
        raise InputError("--tls-key needs --tls-cert")
    context = trusting(args.tls_ca, "--tls-ca")
    try:
        if args.tls_cert:
            context.load_cert_chain(args.tls_cert, args.tls_key, os.environ.get(KEY_PASSWORD, ""))
    except OSError as error:
        raise InputError(
            f"--tls-cert {args.tls_cert}: cannot read a PEM certificate and its key ({error.strerror}); "
            f"a separate key needs --tls-key, and an encrypted one {KEY_PASSWORD}"
        ) from error
    return context


def _login(args: argparse.Namespace) -> "tuple[str | None, str | None, str | None, Tokens | None]":
    if args.sasl_password is not None:
        raise InputError(f"a password in a flag shows in the process list; set {PASSWORD} or pass --sasl-password-file")
    password = os.environ.get(PASSWORD)
    if args.sasl_password_file:
        password = secret_in(args.sasl_password_file)
    ways = [way for way in (args.sasl_token_url, args.sasl_token_file, args.sasl_token_provider) if way]
    if not (args.sasl_username or args.sasl_mechanism or password or ways):
        return None, None, None, None
    mechanism = (args.sasl_mechanism or ("OAUTHBEARER" if ways else "PLAIN")).upper()
    if mechanism not in MECHANISMS:
        raise InputError(f"--sasl-mechanism {brief(mechanism)} is not one of {', '.join(MECHANISMS)}")
    if len(ways) != (mechanism == "OAUTHBEARER"):
        raise InputError(
            "OAUTHBEARER, and nothing else, takes one of --sasl-token-url, --sasl-token-file and --sasl-token-provider"
        )
    if not ((args.sasl_username and password) or args.sasl_token_file or args.sasl_token_provider):
        raise InputError(f"a login needs --sasl-username, and a password in {PASSWORD} or --sasl-password-file")
    return mechanism, args.sasl_username, password, _tokens(args, password or "") if ways else None


def _tokens(args: argparse.Namespace, secret: str) -> "Tokens":
    from stream_app.kafka.tokens import Tokens, client_credentials

    pairs = [pair.strip() for pair in args.sasl_extensions.split(",")] if args.sasl_extensions else []
    if not all(re.fullmatch(r"[A-Za-z]+=[ -~]+", pair) for pair in pairs):
        raise InputError("--sasl-extensions takes pairs with commas, as in logicalCluster=lkc-1,identityPoolId=pool-2")
    extensions = dict(pair.split("=", 1) for pair in pairs)
    if args.sasl_token_file:
        return Tokens(lambda: secret_in(args.sasl_token_file).strip(), extensions)
    if args.sasl_token_provider:
        return Tokens(_provider(args.sasl_token_provider), extensions)
    url = checked_url(args.sasl_token_url, "--sasl-token-url")
    return Tokens(client_credentials(url, args.sasl_username, secret, args.sasl_token_scope), extensions)


def _provider(text: str) -> "Provider":
    place, _, name = text.rpartition(":")
    try:
        provider = runpy.run_path(place)[name] if place.endswith(".py") else pkgutil.resolve_name(text)
    except Exception as error:  # it is the user's own code
        raise InputError(
            f"--sasl-token-provider {brief(text, 200)} cannot be loaded ({brief(repr(error), 200)}); "
            "give a function as FILE.py:NAME or MODULE:NAME"
        ) from error
    if not callable(provider):
        raise InputError(f"--sasl-token-provider {brief(text, 200)} is not a function")
    return provider
