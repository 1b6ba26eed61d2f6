"""What `serve` and `watch` share: the server's token, and the hint that an empty page shows."""

import argparse
import os
import shlex

from stream_app.events import Edge, GraphUpdate, Label, Query, encode
from stream_app.kafka.client.credentials import secret_in

TOKEN = "SPINESTREAM_TOKEN"


def add_token_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--token-file", metavar="FILE", help=f"read the token from here, and not from {TOKEN}"
    )


def token(args: argparse.Namespace) -> str | None:
    """The token, or None if the user gives none. An empty file gives an empty token."""
    if args.token_file:
        return secret_in(args.token_file).strip()
    return os.environ.get(TOKEN, "").strip() or None


def send_hint(args: argparse.Namespace) -> str:
    """A command that sends a small graph to the cluster that the flags name."""
    flags = ["--broker", args.broker, "--prefix", args.prefix]
    if args.tls:
        flags.append("--tls")
    for name, value in vars(args).items():
        if name.startswith(("tls_", "sasl_")) and isinstance(value, str):
            flags += ["--" + name.replace("_", "-"), value]
    events = [
        GraphUpdate([Edge("a", "b")], graph="hello"),
        Label("a", "x", graph="hello"),
        Query("b", graph="hello"),
    ]
    quoted_events = shlex.quote(encode(events).decode())
    return f"echo {quoted_events} | spinestream send {shlex.join(flags)} --events -"
