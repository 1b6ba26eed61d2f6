"""Check a mapping, and show the events that a few real records would give. Nothing is written.

The records come from --records or --broker. With neither, only the mapping is checked.
"""

import argparse
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.records import add_records_argument, add_source_arguments, mapping
from stream_app.cli.terminal import say
from stream_app.errors import InputError, brief, printable
from stream_app.events import encode

if TYPE_CHECKING:
    from stream_app.inputs.records.mapper import Mapped
    from stream_app.inputs.records.mapping import Mapping

EXAMPLE = "spinestream sources --sources sources.toml --broker 127.0.0.1:9092"

_MOST_SHOWN = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--count",
        type=at_least(1, _MOST_SHOWN),
        default=3,
        metavar="N",
        help="records of each topic (default: 3)",
    )
    add_records_argument(add_source_arguments(parser, required=True))
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> int:
    """Exits 1 if a record would be rejected."""
    checked_mapping = mapping(args)
    assert checked_mapping is not None  # --sources is required
    if args.records and args.broker:
        raise InputError("give --records or --broker, not both")
    if not (args.records or args.broker):
        say(
            "The mapping is well formed. To try it on real records, "
            "add --broker HOST:PORT or --records TOPIC=FILE."
        )
        return 0
    status = 0
    shown = 0
    for graph, where, mapped in _mapped_records(args, checked_mapping):
        _print_record(graph, where, mapped)
        shown += 1
        if mapped.fault is not None:
            status = 1
    if not shown:
        say("There are no records to try the mapping on.")
    return status


def _mapped_records(
    args: argparse.Namespace, checked_mapping: "Mapping"
) -> Iterable[tuple[str, str, "Mapped"]]:
    """The graph, the place and the events of a few records of each topic."""
    if args.records:
        from stream_app.inputs.records import files

        return files.outcomes(checked_mapping, args.records, say, args.count)
    import asyncio

    from stream_app.kafka.client.source_sample import sample

    return asyncio.run(sample(connection(args), checked_mapping, args.count, say))


def _print_record(graph: str, where: str, mapped: "Mapped") -> None:
    """The output is also a file of events, in which a line that begins with # is a comment."""
    comment = f"# {where}"
    if not mapped.events:
        reason = f"rejected: {mapped.fault}" if mapped.fault else "filtered out"
        comment += f", for graph {brief(graph)}: {reason}"
    print(printable(comment))
    for event in mapped.events:
        print(_printable_json(encode(event).decode()))


def _printable_json(text: str) -> str:
    """JSON that means the same, with escapes for the characters that a terminal would act on."""
    return "".join(
        character if character.isprintable() else json.dumps(character).strip('"')
        for character in text
    )
