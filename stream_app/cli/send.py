"""Feed a graph and its labels, or a file of events, to the workers.

Everything goes to PREFIX.events in order, keyed by graph. Each label row is one query and then one label. The command
ends once Kafka has it all; `spinestream watch` shows the answers. Labels may come alone, for a graph sent earlier.
The flags for learners, settings and limits configure that graph first.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.history import has_files
from stream_app.cli.settings import add_learner_arguments, configure
from stream_app.cli.stream import Stream, add_stream_arguments, read_stream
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
    parser.add_argument("--history", action="store_true", help="mark the label rows as history: they teach, unscored")
    add_learner_arguments(parser)
    add_stream_arguments(parser)
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    import asyncio

    from stream_app.kafka.feed import send
    from stream_app.kafka.topics import Topics, survey

    setting = _configure(args)
    configures = setting != Configure(graph=setting.graph)
    if not has_files(args) and (args.no_queries or args.history or (args.graph is not None and not configures)):
        raise InputError(
            '--graph, --history and --no-queries apply to a graph file; an event names its graph in its "graph" field'
        )
    cluster = connection(args)
    topic = Topics(cluster.prefix).events
    exists = asyncio.run(survey(cluster, [topic], create=False))  # before a large file is read
    only_settings = configures and not (has_files(args) or args.events or args.sources)
    stream = Stream((), 0, (0, 0, 0))
    if not only_settings:
        stream = read_stream(args, setting.graph, not args.no_queries, needs_graph=False, history=args.history)
    if not exists:
        asyncio.run(survey(cluster, [topic], create=True))
        say(f"Created {topic}. No worker has run with this --prefix yet; the events wait for one.")
    steps = chain([(setting, "the flags")], stream.steps) if configures else stream.steps
    tally: Counter[str] = Counter()
    with progress("events", stream.total) as advance:
        send(cluster, _events(steps, tally, advance))
    say(f"Sent {tally['sent']:,} events to {topic}" + f"; left out {tally['bad']:,} bad ones" * bool(tally["bad"]))


def _configure(args: argparse.Namespace) -> Configure:
    if args.learner:
        from stream_app.engine import Engine

        Engine().learners_named(args.learner)
    return configure(args, DEFAULT_GRAPH if args.graph is None else args.graph)


def _events(steps: Iterable["Step"], tally: Counter[str], advance: Callable[[int], None]) -> Iterator[GraphEvent]:
    from stream_app.kafka.pieces import Cutter, unsendable

    cutter = Cutter()
    for step, where in steps:
        step = unsendable(step) or step
        if isinstance(step, Defaults):
            step = Invalid("a worker takes its defaults from its flags; use a configure event")
        if isinstance(step, Invalid):
            tally["bad"] += 1
            say(f"left out {where}: {step.reason}")
            if step.abort:
                yield from cutter.cut(step.abort)
        else:
            tally["sent"] += 1
            yield from cutter.cut(step)
        advance(1)
