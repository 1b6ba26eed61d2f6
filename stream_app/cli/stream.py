"""The flags that choose learners and limits, and those that turn files into a stream of events."""

import argparse
import os
from collections.abc import Callable, Collection, Iterable
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from stream_app.cli.inputs import add_graph_arguments, load_dataset, load_timed_edges
from stream_app.cli.terminal import say
from stream_app.errors import InputError, brief
from stream_app.events import DEFAULT_GRAPH, Defaults, Limits, Query

if TYPE_CHECKING:
    from stream_app.replay.steps import Step

LEARNERS = "auto, spine, pounce, pounce-no-tree, harmonic, neighbours or majority"
SLOW_HARMONIC = 5000  # vertices


class Stream(NamedTuple):
    """`total` is about how many steps there are, if that is known. `size` is the most vertices, edges and classes."""

    steps: Iterable["Step"]
    total: int | None
    size: tuple[int, int, int]


def at_least(least: int, most: int | None = None) -> Callable[[str], int]:
    """The type of a flag that takes a whole number."""

    def whole_number(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) <= (most or 2**62)):
            wanted = f"from {least} to {most:,}" if most else f"of at least {least}"
            raise argparse.ArgumentTypeError(f"'{brief(text)}' is not a whole number {wanted}")
        return int(text)

    return whole_number


def add_learner_arguments(parser: argparse.ArgumentParser, plugins: bool = False) -> None:
    """Add --learner, --window and --limit."""
    group = parser.add_argument_group("learners")
    group.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"{LEARNERS}{', or your own as FILE.py:CLASS' * plugins}; repeat it to score others beside the first "
        f"(default: {', '.join(Defaults().learners)})",
    )
    group.add_argument("--window", type=at_least(1), metavar="N", help="trials in the rolling count (default: 1000)")
    add_limit_argument(group)


def add_limit_argument(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--limit",
        action="append",
        type=_limit,
        default=[],
        metavar="NAME=N",
        help=f"how far a graph may grow; NAME is {', '.join(Limits.__struct_fields__)}",
    )


def defaults(args: argparse.Namespace) -> Defaults:
    """The event that stands for the learner flags."""
    usual = Defaults()
    learners = list(dict.fromkeys(args.learner or usual.learners))
    return Defaults(learners=learners, window=args.window or usual.window, limits=Limits(**dict(args.limit)))


def local_limits(args: argparse.Namespace) -> Limits:
    """The limits of a run on this machine, where a graph may take most of the memory unless a flag says otherwise."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 3 // 4
    return msgspec.structs.replace(Limits(memory_mb=memory >> 20), **dict(args.limit))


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


def add_delay_argument(group: "argparse._ActionsContainer") -> None:
    group.add_argument("--delay", type=at_least(0), default=0, metavar="N", help="each label comes N queries late")


def read_stream(
    args: argparse.Namespace, graph: str = DEFAULT_GRAPH, queries: bool = True, needs_graph: bool = True
) -> Stream:
    """The steps that the flags name. `graph` and `queries` apply to a graph file; events stay as they are.

    Without `needs_graph`, a label file may come alone.
    """
    from stream_app.formats.events import read_events
    from stream_app.graph.edges import Dataset
    from stream_app.replay.orders import shuffled
    from stream_app.replay.steps import dataset_steps, timed_steps

    if args.events is not None and args.events != "-":
        os.stat(args.events)  # noqa: PTH116 - a missing file should be named before any work is done
    events: Iterable[Step] = () if args.events is None else read_events(args.events)
    if args.edges is None and args.points is None and args.labels is None:
        if args.events is None:
            raise InputError("give a graph (--edges FILE or --points FILE), or --events FILE")
        if args.shuffle is not None or args.timed or args.delay:
            raise InputError("--shuffle, --timed and --delay apply to a graph file; --events keeps its own order")
        return Stream(events, None, (0, 0, 0))
    if args.events == "-" and "-" in (args.edges, args.points, args.labels):
        raise InputError("only one file can come from standard input")

    dataset = load_timed_edges(args) if args.timed else load_dataset(args, needs_graph)
    if args.shuffle is not None:
        dataset = Dataset(dataset.edges, shuffled(dataset.labels, args.shuffle))
    steps = (timed_steps if args.timed else dataset_steps)(dataset, graph, args.delay)
    if not queries:
        steps = (step for step in steps if type(step[0]) is not Query)
    size = len(dataset.edges.ids), len(dataset.edges.sources), len({label for _, label in dataset.labels})
    total = (size[1] if args.timed else 1) + (1 + queries) * len(dataset.labels)
    return Stream(chain(steps, events), total if args.events is None else None, size)


def warn_if_slow(learners: Collection[str], vertices: int) -> bool:
    """Say so, and return true, if a run will be slow."""
    if slow := "harmonic" in learners and vertices >= SLOW_HARMONIC:
        say(
            f"harmonic solves a linear system for each trial, which is slow on {vertices:,} vertices; "
            "auto is about as accurate and far faster"
        )
    return slow


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    if (field := name.replace("-", "_")) not in Limits.__struct_fields__:
        raise argparse.ArgumentTypeError(f"'{brief(name)}' is not one of {', '.join(Limits.__struct_fields__)}")
    return field, at_least(1)(value)
