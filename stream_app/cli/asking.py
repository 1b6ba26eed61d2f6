"""What `rank` and `suggest` share: the graph that they ask."""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.history import add_history_arguments, chosen_graph, has_files, learn_files, set_up
from stream_app.cli.settings import at_least
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, MAX_K
from stream_app.formats.output import refuse_overwrite

if TYPE_CHECKING:
    from stream_app.engine import Engine


def add_asking_arguments(parser: argparse.ArgumentParser, k: int) -> None:
    parser.add_argument("-k", "--k", type=at_least(1, MAX_K), default=k, metavar="N", help=f"how many (default: {k})")
    parser.add_argument("--graph", metavar="NAME", help="which graph of a state file or a cluster")
    parser.add_argument("--json", action="store_true", help="print the event as JSON, and not CSV")
    parser.add_argument("--out", metavar="FILE", default="-", help="for the CSV (default: standard output)")
    add_history_arguments(parser)
    add_broker_arguments(parser, optional=True)


def asked(args: argparse.Namespace) -> "tuple[Engine, str]":
    """An engine, and the name of its graph. A cluster is only read, and no worker need be running."""
    import asyncio

    from stream_app.engine import Engine
    from stream_app.replay.states import load_state

    if bool(args.broker) == bool(args.load_state or has_files(args)):
        raise InputError("give a graph and its labels, or --load-state FILE, or else --broker")
    refuse_overwrite(args.out, args.load_state)
    if args.broker:
        from stream_app.kafka.transfer import export_graphs

        engine = asyncio.run(export_graphs(connection(args), [] if args.graph is None else [args.graph]))
    else:
        engine = load_state(args.load_state) if args.load_state else Engine()
    name = chosen_graph(engine, args.graph) if args.broker or args.load_state else args.graph or DEFAULT_GRAPH
    set_up(engine, args, bool(args.broker or args.load_state), name)
    learn_files(engine, args, name, lambda _: None)
    return engine, name
