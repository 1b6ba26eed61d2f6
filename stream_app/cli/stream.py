"""The flags that turn files into a stream of events."""

import argparse
import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from stream_app.cli.inputs import add_graph_arguments, load_dataset, load_timed_edges
from stream_app.cli.settings import at_least
from stream_app.cli.sources import add_record_arguments, record_steps
from stream_app.cli.terminal import say
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, Query

if TYPE_CHECKING:
    from stream_app.replay.steps import Step

SLOW_HARMONIC = 5000  # vertices


class Stream(NamedTuple):
    """`total` is about how many steps there are, if that is known. `size` is the most vertices, edges and classes."""

    steps: Iterable["Step"]
    total: int | None
    size: tuple[int, int, int]


def add_stream_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags for a graph with its labels, for a file of events, and for the order of trials."""
    group = parser.add_argument_group("stream")
    group.add_argument("--events", metavar="FILE", help="JSON Lines (- for standard input), after any graph file")
    order = group.add_mutually_exclusive_group()
    order.add_argument("--shuffle", type=at_least(0), metavar="SEED", help="take the label rows in a random order")
    order.add_argument(
        "--timed",
        action="store_true",
        help="add the edges one by one in time order, and query each labelled vertex when its first edge arrives",
    )
    add_delay_argument(group)
    add_graph_arguments(parser)
    add_record_arguments(parser)


def add_delay_argument(group: "argparse._ActionsContainer") -> None:
    group.add_argument("--delay", type=at_least(0), default=0, metavar="N", help="each label comes N queries late")


def read_stream(
    args: argparse.Namespace,
    graph: str = DEFAULT_GRAPH,
    queries: bool = True,
    needs_graph: bool = True,
    history: bool = False,
) -> Stream:
    """The steps that the flags name. `graph`, `queries` and `history` apply to a graph file; events stay as they are.

    Without `needs_graph`, a label file may come alone.
    """
    from stream_app.formats.events import read_events
    from stream_app.replay.orders import shuffled
    from stream_app.replay.steps import dataset_steps, timed_steps

    if args.events is not None and args.events != "-":
        os.stat(args.events)  # noqa: PTH116 - a missing file should be named before any work is done
    events: Iterable[Step] = () if args.events is None else read_events(args.events, say)
    if (records := record_steps(args)) is not None:
        events = chain(events, records)
    files = args.edges, args.points, args.labels, args.features
    if files == (None, None, None, None):
        if args.events is None and records is None:
            raise InputError("give a graph (--edges FILE, --points FILE or --features FILE), or --events FILE")
        if args.shuffle is not None or args.timed or args.delay:
            raise InputError("--shuffle, --timed and --delay apply to a graph file; --events keeps its own order")
        return Stream(events, None, (0, 0, 0))
    if args.events == "-" and "-" in files:
        raise InputError("only one file can come from standard input")

    dataset = load_timed_edges(args) if args.timed else load_dataset(args, needs_graph)
    if args.shuffle is not None:
        if dataset.label_times is not None:
            raise InputError("--shuffle does not go with labels that come in time order")
        dataset = replace(dataset, labels=shuffled(dataset.labels, args.shuffle))
    steps = (timed_steps if args.timed else dataset_steps)(dataset, graph, args.delay, history)
    if not queries:
        steps = (step for step in steps if type(step[0]) is not Query)
    size = len(dataset.edges.ids), len(dataset.edges.sources), len({label for _, label in dataset.labels})
    total = (1 if dataset.edge_times is None else size[1]) + len(dataset.features)
    total += (1 + (queries and not history)) * len(dataset.labels)
    if getattr(args, "edge_lifetime", None) is not None and dataset.edge_times is not None:
        size = 0, 0, size[2]  # the graph never holds all of it
    return Stream(chain(steps, events), total if args.events is None and records is None else None, size)


def say_warnings(warnings: Iterable[str], read_features: bool) -> None:
    """Say each once. A file of features has been checked for leaks as it was read."""
    from stream_app.scoring.leaks import ADVICE

    for warning in dict.fromkeys(warnings):
        if not (read_features and warning.endswith(ADVICE)):
            say(f"warning: {warning}")


def warn_if_slow(learners: Collection[str], vertices: int) -> bool:
    """Say so, and return true, if a run will be slow."""
    if slow := bool({"harmonic", "label-propagation"} & set(learners)) and vertices >= SLOW_HARMONIC:
        say(
            f"harmonic solves a linear system for each trial, which is slow on {vertices:,} vertices; "
            "auto is about as accurate and far faster"
        )
    return slow
