"""The flags that say how to reach Kafka. Each has an environment variable; the password has no flag."""

import argparse
import logging
import os
import re
import ssl
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.errors import InputError, brief

if TYPE_CHECKING:
    from stream_app.kafka.connection import Connection

MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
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


def _login(args: argparse.Namespace) -> tuple[str | None, str | None, str | None]:
    if args.sasl_password is not None:
        raise InputError(f"a password in a flag shows in the process list; set {PASSWORD} or pass --sasl-password-file")
    password = os.environ.get(PASSWORD)
    if args.sasl_password_file:
        password = secret_in(args.sasl_password_file)
    if not (args.sasl_username or args.sasl_mechanism or password):
        return None, None, None
    mechanism = (args.sasl_mechanism or "PLAIN").upper()
    if mechanism not in MECHANISMS:
        raise InputError(f"--sasl-mechanism {brief(mechanism)} is not one of {', '.join(MECHANISMS)}")
    if not (args.sasl_username and password):
        raise InputError(f"a login needs --sasl-username, and a password in {PASSWORD} or --sasl-password-file")
    return mechanism, args.sasl_username, password
