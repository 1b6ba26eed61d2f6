"""Feed a graph and its labels, or a file of events, to the workers.

Everything goes to PREFIX.events in order, keyed by graph. Each interaction is one event, and each
label row is one query and then one label. The command ends once Kafka has it all; `spinestream
watch` shows the answers. Labels may come alone, for a graph sent earlier. The flags for learners,
settings and limits configure that graph first.
"""

import argparse
from itertools import chain
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.dataset import has_files
from stream_app.cli.flags.learners import add_learner_arguments, overrides
from stream_app.cli.flags.stream import add_stream_arguments, stream_files
from stream_app.cli.terminal import progress, say
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, Configure

if TYPE_CHECKING:
    from stream_app.inputs.streams import Stream
    from stream_app.kafka.client.connection import Connection

EXAMPLE = (
    "spinestream send --broker 127.0.0.1:9092 --graph payments "
    "--edges edges.csv --labels labels.csv"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--graph",
        metavar="NAME",
        help=f"the name of the graph in the files (default: {DEFAULT_GRAPH})",
    )
    parser.add_argument(
        "--no-queries", action="store_true", help="send the label rows with no query before each"
    )
    parser.add_argument(
        "--history",
        action="store_true",
        help="mark the label rows as history: they teach, unscored",
    )
    add_learner_arguments(parser)
    add_stream_arguments(parser)
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    import asyncio

    from stream_app.inputs.streams import Stream
    from stream_app.kafka.client.send import create_events_topic, send_steps
    from stream_app.kafka.client.topics import Topics

    graph = DEFAULT_GRAPH if args.graph is None else args.graph
    configure = _configure_event(args, graph)
    graph_is_unused = args.graph is not None and configure is None
    if not has_files(args) and (args.no_queries or args.history or graph_is_unused):
        raise InputError(
            "--graph, --history and --no-queries apply to a graph file; "
            'an event names its graph in its "graph" field'
        )
    cluster = connection(args)
    asyncio.run(cluster.check())  # before a large file is read
    if configure and not (has_files(args) or args.events or args.sources):
        stream = Stream((), 0)
    else:
        stream = _read_files(args, cluster, graph)
    steps = chain([(configure, "the flags")], stream.steps) if configure else stream.steps
    create_events_topic(cluster, say)
    with progress("events", stream.total) as advance:
        counts = send_steps(cluster, steps, say, advance)
    left_out = f"; left out {counts.left_out:,} bad ones" if counts.left_out else ""
    say(f"Sent {counts.sent:,} events to {Topics(cluster.prefix).events}{left_out}")


def _configure_event(args: argparse.Namespace, graph: str) -> Configure | None:
    """The flags for learners, settings and limits as an event, or None if there are none."""
    if args.learner:
        from stream_app.engine import Engine

        Engine().learners_named(args.learner)  # raises for an unknown name
    configure = overrides(args).as_configure(graph)
    return None if configure == Configure(graph=graph) else configure


def _read_files(args: argparse.Namespace, cluster: "Connection", graph: str) -> "Stream":
    import asyncio

    from stream_app.inputs.streams import read_stream
    from stream_app.kafka.client.send import cluster_context

    labels_alone = args.edges is None and args.points is None and args.features is None
    return read_stream(
        stream_files(args),
        overrides(args).as_context(),
        say,
        graph=graph,
        queries=not args.no_queries,
        needs_graph=False,
        history=args.history,
        fetch_context=lambda: asyncio.run(cluster_context(cluster, graph, labels_alone, say)),
    )
