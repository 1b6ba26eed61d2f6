"""The flags that say how to reach Kafka.

Each has an environment variable; the password has no flag.
"""

import argparse
import logging
import os
from typing import TYPE_CHECKING

from stream_app.errors import InputError, brief
from stream_app.kafka.client.credentials import KEY_PASSWORD, MECHANISMS, PASSWORD

if TYPE_CHECKING:
    from stream_app.kafka.client.connection import Connection


def add_broker_arguments(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    """Add the flags. With `optional`, `args.broker` is None unless --broker itself is given."""
    group = parser.add_argument_group(
        "Kafka",
        "A flag such as --tls-ca can also be set as SPINESTREAM_TLS_CA.\n"
        f"The password comes from {PASSWORD}.",
    )

    def add(flag: str, metavar: str, about: str, default: str | None = None) -> None:
        variable = "SPINESTREAM_" + flag.removeprefix("--").replace("-", "_").upper()
        if default:
            about += f" (default: {default})"
        group.add_argument(
            flag, metavar=metavar, help=about, default=os.environ.get(variable) or default
        )

    if optional:
        group.add_argument(
            "--broker",
            metavar="HOST:PORT",
            help="go through Kafka and a running worker (flag only)",
        )
    else:
        add("--broker", "HOST:PORT", "a broker, or several with commas", "127.0.0.1:9092")
    add("--prefix", "P", "how the topics' names begin", "spinestream")
    group.add_argument(
        "--tls", action="store_true", help="encrypt; the other --tls flags imply this"
    )
    add("--tls-ca", "FILE", "trust these PEM certificates in place of the system's")
    add("--tls-cert", "FILE", "a client certificate, as PEM")
    add("--tls-key", "FILE", "its private key, if that is a separate file")
    add("--sasl-username", "NAME", "log in as this user")
    add("--sasl-mechanism", "NAME", f"{', '.join(MECHANISMS)} (default: PLAIN)")
    add("--sasl-password-file", "FILE", "read the password from this file")
    add(
        "--sasl-token-url",
        "URL",
        "get OAUTHBEARER tokens here; the user and password are the client's id and secret",
    )
    add("--sasl-token-scope", "SCOPE", "to ask that server for")
    add("--sasl-token-file", "FILE", "or read the token from this file, afresh for each connection")
    add(
        "--sasl-token-provider",
        "FILE.py:NAME",
        "or call this function for it; MODULE:NAME does too",
    )
    add("--sasl-extensions", "NAME=VALUE,…", "to send with the token")
    # Without this, argparse would take it as short for --sasl-password-file, and the password would
    # be shown as the name of a missing file.
    group.add_argument("--sasl-password", help=argparse.SUPPRESS)


def connection(args: argparse.Namespace) -> "Connection":
    """Read the flags. Nothing is contacted yet."""
    from stream_app.kafka.client.connection_options import ConnectionOptions

    # Failures reach the user as our own messages. A command that sets up logging still gets
    # aiokafka's.
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    if args.sasl_password is not None:
        raise InputError(
            "a password in a flag shows in the process list; "
            f"set {PASSWORD} or pass --sasl-password-file"
        )
    options = ConnectionOptions(
        broker=args.broker,
        prefix=args.prefix,
        tls=_is_switched_on("SPINESTREAM_TLS") or args.tls,
        tls_ca=args.tls_ca,
        tls_cert=args.tls_cert,
        tls_key=args.tls_key,
        tls_key_password=os.environ.get(KEY_PASSWORD, ""),
        sasl_username=args.sasl_username,
        sasl_mechanism=args.sasl_mechanism,
        sasl_password=os.environ.get(PASSWORD),
        sasl_password_file=args.sasl_password_file,
        sasl_token_url=args.sasl_token_url,
        sasl_token_scope=args.sasl_token_scope,
        sasl_token_file=args.sasl_token_file,
        sasl_token_provider=args.sasl_token_provider,
        sasl_extensions=args.sasl_extensions,
    )
    return options.connection()


def _is_switched_on(variable: str) -> bool:
    value = os.environ.get(variable, "")
    if value.lower() in ("1", "true", "yes"):
        return True
    if value.lower() in ("0", "false", "no", ""):
        return False
    raise InputError(f"{variable} is '{brief(value)}'; set it to 1 or 0")
