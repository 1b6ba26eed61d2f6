"""Feed a graph and its labels, or a file of events, to the workers.

Everything goes to PREFIX.events in order, keyed by graph. Each label row is one query and then one label. The command
ends once Kafka has it all; `spinestream watch` shows the answers. Labels may come alone, for a graph sent earlier.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.stream import LEARNERS, add_stream_arguments, at_least, read_stream
from stream_app.cli.terminal import progress, say
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, Configure, Defaults, GraphEvent, Invalid

if TYPE_CHECKING:
    from stream_app.replay.steps import Step

EXAMPLE = "spinestream send --broker 127.0.0.1:9092 --graph payments --edges edges.csv --labels labels.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--graph", metavar="NAME", help=f"the name of the graph in the files (default: {DEFAULT_GRAPH})"
    )
    parser.add_argument("--no-queries", action="store_true", help="send the label rows with no query before each")
    parser.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"configure that graph first: {LEARNERS}; repeat it to score others beside the first",
    )
    parser.add_argument("--window", type=at_least(1), metavar="N", help="configure its rolling count to span N trials")
    add_stream_arguments(parser)
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    import asyncio

    from stream_app.kafka.feed import send
    from stream_app.kafka.topics import Topics, survey

    has_graph = (args.edges, args.points, args.labels) != (None, None, None)
    if not has_graph and (args.no_queries or (args.graph is not None and not (args.learner or args.window))):
        raise InputError(
            '--graph and --no-queries apply to a graph file; an event names its graph in its "graph" field'
        )
    configure = _configure(args)
    cluster = connection(args)
    topic = Topics(cluster.prefix).events
    exists = asyncio.run(survey(cluster, [topic], create=False))  # before a large file is read
    stream = read_stream(args, configure.graph, queries=not args.no_queries, needs_graph=False)
    if not exists:
        asyncio.run(survey(cluster, [topic], create=True))
        say(f"Created {topic}. No worker has run with this --prefix yet; the events wait for one.")
    steps = chain([(configure, "the flags")], stream.steps) if args.learner or args.window else stream.steps
    tally: Counter[str] = Counter()
    with progress("events", stream.total) as advance:
        send(cluster, _events(steps, tally, advance))
    say(f"Sent {tally['sent']:,} events to {topic}" + f"; left out {tally['bad']:,} bad ones" * bool(tally["bad"]))


def _configure(args: argparse.Namespace) -> Configure:
    if args.learner:
        from stream_app.engine import Engine

        Engine().learners_named(args.learner)
    return Configure(args.learner, args.window, graph=DEFAULT_GRAPH if args.graph is None else args.graph)


def _events(steps: Iterable["Step"], tally: Counter[str], advance: Callable[[int], None]) -> Iterator[GraphEvent]:
    from stream_app.kafka.pieces import pieces

    for step, where in steps:
        if isinstance(step, Defaults):
            step = Invalid("a worker takes its defaults from its flags; use a configure event")
        if isinstance(step, Invalid):
            tally["bad"] += 1
            say(f"left out {where}: {step.reason}")
            if step.abort:
                yield step.abort
        else:
            tally["sent"] += 1
            yield from pieces(step)
        advance(1)
