"""List, check or create the Kafka topics, and name the rights that each user needs.

Without --check or --create, nothing is contacted.
"""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.settings import at_least
from stream_app.cli.terminal import say
from stream_app.errors import InputError

if TYPE_CHECKING:
    from stream_app.kafka.topics import Topics

EXAMPLE = "spinestream topics --broker 127.0.0.1:9092 --create --partitions 8"

MAX_PARTITIONS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="exit 2 unless a worker could run on the cluster's topics")
    action.add_argument("--create", action="store_true", help="create the missing topics, then check them all")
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
    import asyncio

    from stream_app.kafka.fitness import judge
    from stream_app.kafka.topics import DEFAULT_PARTITIONS, Topics, rights, survey

    if args.partitions is not None and not args.create:
        raise InputError("--partitions needs --create")
    cluster = connection(args)
    topics = Topics(cluster.prefix)
    if args.check or args.create:
        found = asyncio.run(survey(cluster, topics.settings, args.create, args.partitions or DEFAULT_PARTITIONS))
        there = {name: [str(topic.partitions), topic.policy or "-"] for name, topic in found.items()}
        _print_left(
            ["topic", "role", "partitions", "cleanup.policy"],
            [[name, _role(topics, name), *there.get(name, ["missing", "-"])] for name in topics.settings],
        )
        faults, doubts, remarks = judge(topics, found)
        for remark in remarks:
            say(remark)
        if faults or doubts:
            raise InputError("\n".join(faults + doubts))
        if args.partitions and any(topic.partitions != args.partitions for topic in found.values()):
            say("Topics that were there keep their partition counts.")
        say("The topics are ready for a worker.")
    else:
        _print_left(
            ["topic", "role", "settings"],
            [
                [name, _role(topics, name), " ".join(f"{key}={value}" for key, value in settings.items())]
                for name, settings in topics.settings.items()
            ],
        )
    if not args.check:
        print()
        _print_left(
            ["who", "needs", "on"],
            [[right.who, ", ".join(right.operations), _resources(topics, right.on)] for right in rights(topics)],
        )


def _role(topics: "Topics", name: str) -> str:
    if name == topics.alerts:
        return "output, optional"
    return "input" if name in topics.inputs else "output" if name in topics.outputs else "internal"


def _resources(topics: "Topics", names: tuple[str, ...]) -> str:
    sets = {
        tuple(topics.settings): "every topic",
        topics.inputs: "the input topics",
        topics.outputs: "the output topics",
        topics.internal: "the internal topics",
        (topics.group,): f"group {topics.group}",
    }
    return sets.get(names) or ", ".join(names)


def _print_left(header: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip(), flush=True)
