"""Export the journal as JSON Lines.

`spinestream replay --events` on it gives the workers' outputs again.

That takes the journal from its first record. Once retention has trimmed it, use
`spinestream state export`.
"""

import argparse

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.terminal import say
from stream_app.inputs.files.output import atomic

EXAMPLE = "spinestream journal --broker 127.0.0.1:9092 --out journal.jsonl"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", default="-", help="default: standard output")
    parser.add_argument(
        "--partial",
        action="store_true",
        help="export what is left, if retention has removed records",
    )
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    import asyncio

    from stream_app.kafka.client.journal_export import export_journal

    with atomic(args.out) as out:
        asyncio.run(export_journal(connection(args), out, _warn, args.partial))


def _warn(warning: str) -> None:
    say(f"warning: {warning}")
