"""List, check or create the Kafka topics, and name the rights that each user needs.

Without --check or --create, nothing is contacted.
"""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.terminal import say
from stream_app.errors import InputError

if TYPE_CHECKING:
    from stream_app.kafka.client.connection import Connection
    from stream_app.kafka.client.topics import Topics

EXAMPLE = "spinestream topics --broker 127.0.0.1:9092 --create --partitions 8"

MAX_PARTITIONS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--check",
        action="store_true",
        help="exit 2 unless a worker could run on the cluster's topics",
    )
    action.add_argument(
        "--create", action="store_true", help="create the missing topics, then check them all"
    )
    add_partitions_argument(parser)
    add_broker_arguments(parser)


def add_partitions_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--partitions",
        type=at_least(1, MAX_PARTITIONS),
        metavar="N",
        help="of each topic created (default: 4); no more workers than this can share the graphs",
    )


def run(args: argparse.Namespace) -> None:
    from stream_app.kafka.client.topics import Topics

    if args.partitions is not None and not args.create:
        raise InputError("--partitions needs --create")
    cluster = connection(args)
    topics = Topics(cluster.prefix)
    if args.check or args.create:
        _check(cluster, topics, args.create, args.partitions)
    else:
        _print_settings(topics)
    if not args.check:
        print()
        _print_rights(topics)


def _check(cluster: "Connection", topics: "Topics", create: bool, partitions: int | None) -> None:
    """Show the topics as the cluster has them, and raise `InputError` if they will not do."""
    import asyncio

    from stream_app.kafka.client.admin import survey
    from stream_app.kafka.client.topic_checks import check_topics
    from stream_app.kafka.client.topics import DEFAULT_PARTITIONS

    found = asyncio.run(survey(cluster, topics.settings, create, partitions or DEFAULT_PARTITIONS))
    rows = []
    for name in topics.settings:
        topic = found.get(name)
        cells = [str(topic.partitions), topic.policy or "-"] if topic else ["missing", "-"]
        rows.append([name, topics.role(name), *cells])
    _print_left(["topic", "role", "partitions", "cleanup.policy"], rows)
    findings = check_topics(topics, found)
    for note in findings.notes:
        say(note)
    if findings.errors or findings.warnings:
        raise InputError("\n".join(findings.errors + findings.warnings))
    if partitions and any(topic.partitions != partitions for topic in found.values()):
        say("Topics that were there keep their partition counts.")
    say("The topics are ready for a worker.")


def _print_settings(topics: "Topics") -> None:
    rows = []
    for name, settings in topics.settings.items():
        pairs = " ".join(f"{key}={value}" for key, value in settings.items())
        rows.append([name, topics.role(name), pairs])
    _print_left(["topic", "role", "settings"], rows)


def _print_rights(topics: "Topics") -> None:
    from stream_app.kafka.client.topics import rights

    rows = [
        [right.who, ", ".join(right.operations), topics.in_words(right.on)]
        for right in rights(topics)
    ]
    _print_left(["who", "needs", "on"], rows)


def _print_left(header: list[str], rows: list[list[str]]) -> None:
    """Print a table whose columns are all aligned to the left."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip(), flush=True)
