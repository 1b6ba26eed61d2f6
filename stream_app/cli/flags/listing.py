"""What `rank` and `suggest` share: their flags, and opening the graph that they list from."""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.dataset import add_dataset_arguments, dataset_files, has_files
from stream_app.cli.flags.learners import add_learner_arguments, overrides
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.terminal import TERMINAL
from stream_app.errors import InputError
from stream_app.events import MAX_K
from stream_app.inputs.files.output import refuse_overwrite

if TYPE_CHECKING:
    from stream_app.engine import Engine


def add_listing_arguments(parser: argparse.ArgumentParser, default_k: int) -> None:
    parser.add_argument(
        "-k",
        "--k",
        type=at_least(1, MAX_K),
        default=default_k,
        metavar="N",
        help=f"how many (default: {default_k})",
    )
    add_kind_argument(parser)
    parser.add_argument("--graph", metavar="NAME", help="which graph of a state file or a cluster")
    parser.add_argument("--json", action="store_true", help="print the event as JSON, and not CSV")
    parser.add_argument(
        "--out", metavar="FILE", default="-", help="for the CSV (default: standard output)"
    )
    add_starting_state_arguments(parser)
    add_broker_arguments(parser, optional=True)


def add_kind_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kind", help="list vertices of this kind, such as device (default: those with no kind)"
    )


def add_starting_state_arguments(parser: argparse.ArgumentParser) -> None:
    """Add all that a graph may begin from: a state file, learners and settings, and a dataset."""
    parser.add_argument("--load-state", metavar="FILE", help="begin with a saved state")
    add_learner_arguments(parser)
    add_dataset_arguments(parser)


def open_graph(args: argparse.Namespace, ranked_class: str | None = None) -> "tuple[Engine, str]":
    """An engine and the name of its graph, from files, a state file or a cluster."""
    from stream_app.api.batch import check_kind
    from stream_app.state.learning import prepare_graph

    if bool(args.broker) == bool(args.load_state or has_files(args)):
        raise InputError("give a graph and its labels, or --load-state FILE, or else --broker")
    refuse_overwrite(args.out, args.load_state)
    engine, name = prepare_graph(
        _restored_engine(args),
        args.graph,
        overrides(args),
        dataset_files(args),
        TERMINAL,
        ranked_class=ranked_class,
    )
    if name in engine.graphs:
        check_kind(engine.graphs[name].graph, args.kind)
    return engine, name


def _restored_engine(args: argparse.Namespace) -> "Engine | None":
    """A cluster is only read, so no worker need be running."""
    if args.broker:
        import asyncio

        from stream_app.kafka.client.state_transfer import export_graphs

        graphs = [] if args.graph is None else [args.graph]
        return asyncio.run(export_graphs(connection(args), graphs))
    from stream_app.state import files

    return files.load(args.load_state) if args.load_state else None
