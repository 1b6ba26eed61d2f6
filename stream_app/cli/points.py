"""The flags that name a points file and a construction, shared by every command that takes --points."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from stream_app.cli.terminal import say
from stream_app.errors import InputError
from stream_app.formats.summary import count
from stream_app.points.options import OptionError, worded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from stream_app.graph.edges import Dataset
    from stream_app.points.cloud import Points
    from stream_app.points.diagnosis import Diagnosis
    from stream_app.points.search import Space


@dataclass(frozen=True)
class PointGraph:
    """A file's points, and the arcs between them in the order of their space."""

    points: "Points"
    space: "Space"
    arcs: "csr_array"


def add_point_file_arguments(parser: argparse.ArgumentParser, required: bool) -> "argparse._ArgumentGroup":
    """Add --points and the flags that say how distance is measured."""
    group = parser.add_argument_group("points")
    group.add_argument(
        "--points",
        metavar="FILE",
        required=required,
        help="feature vectors: a .npy array, or CSV with numeric columns and optional vertex and label columns",
    )
    group.add_argument("--metric", choices=("euclidean", "cosine"), default="euclidean", help="default: euclidean")
    group.add_argument(
        "--standardise", "--standardize", action="store_true", help="give each column mean 0 and variance 1 first"
    )
    return group


def add_point_arguments(parser: argparse.ArgumentParser, required: bool = False, directed: bool = False) -> None:
    """Add --points and the flags of a construction."""
    group = add_point_file_arguments(parser, required)
    rule = group.add_mutually_exclusive_group()
    rule.add_argument("--knn", type=int, metavar="K", help="link each point to its K nearest")
    rule.add_argument("--radius", type=float, metavar="R", help="link points at most R apart")
    rule.add_argument(
        "--matched-radius", type=int, metavar="K", help="use the mean distance to the K-th nearest point as the radius"
    )
    link = group.add_mutually_exclusive_group()
    abouts = {"mutual": "keep an edge only where both ends chose each other", "directed": "keep the arcs' directions"}
    for name in ("mutual", "directed") if directed else ("mutual",):
        link.add_argument(
            f"--{name}",
            dest="arcs",
            action="store_const",
            const=name,
            default="union",
            help=f"with --knn: {abouts[name]}",
        )
    group.add_argument(
        "--approximate",
        action="store_true",
        help="with --knn: search many points in many dimensions faster, and miss about 3%% of the nearest",
    )
    group.add_argument(
        "--gaussian",
        type=_bandwidth,
        nargs="?",
        const="auto",
        metavar="T",
        help="weigh edges by exp(-distance^2/4T); without T, 4T is the edges' mean squared distance; "
        "with T and no other rule, link every pair",
    )


def load_points(args: argparse.Namespace) -> "Points":
    """Read the points that the flags name."""
    from stream_app.formats.points import read_points

    return read_points(args.points, say)


def load_point_graph(args: argparse.Namespace) -> PointGraph:
    """Read the points, link them, and report on standard error how well the graph holds together."""
    from stream_app.points.construction import Construction, adjacency
    from stream_app.points.diagnosis import diagnose

    rule = args.knn, args.radius, args.matched_radius, args.arcs, args.gaussian
    with naming_flags():
        construction = Construction(*rule, args.metric, args.standardise, args.approximate)
        points = load_points(args)
        space = construction.space(points)
        arcs = adjacency(space, construction)
    _report(diagnose(space, construction, arcs), args)
    return PointGraph(points, space, arcs)


def load_points_dataset(args: argparse.Namespace) -> "Dataset":
    """The graph of the points, with the labels of their label column."""
    from stream_app.graph.edges import Dataset
    from stream_app.points.construction import edge_list

    graph = load_point_graph(args)
    return Dataset(edge_list(graph.points, graph.space, graph.arcs), graph.points.labelled())


def as_flag(name: str, value: str) -> str:
    """Spell an option of a construction."""
    return f"--{'matched-radius' if name == 'matched' else name} {value}".strip()


@contextmanager
def naming_flags() -> Iterator[None]:
    """Have a refusal of a construction's options call them by their flags."""
    try:
        yield
    except OptionError as error:
        raise InputError(worded(error.template, as_flag)) from None


def _report(found: "Diagnosis", args: argparse.Namespace) -> None:
    if found.matched_radius is not None:
        say(f"the radius matched to k = {args.matched_radius} is {found.matched_radius:.6g}")
    say(
        f"{count(found.points, 'point')} in {count(found.dimensions, 'dimension')}: "
        f"{count(found.edges, 'arc' if args.arcs == 'directed' else 'edge')}, "
        f"{count(found.components, 'component')}, {count(found.isolated, 'isolated point')}"
    )
    if advice := found.advice(as_flag):
        say(f"the largest component has {count(found.largest, 'point')}; {advice}")


def _bandwidth(text: str) -> float | Literal["auto"]:
    try:
        return "auto" if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor auto") from None
