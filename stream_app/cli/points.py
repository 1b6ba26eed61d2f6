"""The flags that name a points file and a construction, shared by every command that takes --points."""

import argparse
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from stream_app.cli.terminal import say
from stream_app.formats.summary import count

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from stream_app.graph.edges import Dataset
    from stream_app.points.cloud import Points
    from stream_app.points.construction import Construction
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
            dest="link",
            action="store_const",
            const=name,
            default="union",
            help=f"with --knn: {abouts[name]}",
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

    return read_points(args.points)


def load_point_graph(args: argparse.Namespace) -> PointGraph:
    """Read the points, link them, and report on standard error how well the graph holds together."""
    from stream_app.points.construction import Construction, adjacency

    construction = Construction(
        args.knn, args.radius, args.matched_radius, args.link, args.gaussian, args.metric, args.standardise
    )
    points = load_points(args)
    space = construction.space(points)
    graph = PointGraph(points, space, adjacency(space, construction))
    _report(graph, construction)
    return graph


def load_points_dataset(args: argparse.Namespace) -> "Dataset":
    """The graph of the points, with the labels of their label column."""
    from stream_app.graph.edges import Dataset
    from stream_app.points.construction import edge_list

    graph = load_point_graph(args)
    return Dataset(edge_list(graph.points, graph.space, graph.arcs), graph.points.labelled())


def _report(graph: PointGraph, construction: "Construction") -> None:
    from stream_app.points.components import Components
    from stream_app.points.construction import radius_of

    components = Components.find(graph.arcs)
    if construction.matched is not None:
        say(f"the radius matched to k = {construction.matched} is {radius_of(graph.space, construction):.6g}")
    size = count(graph.arcs.nnz, "arc") if construction.link == "directed" else count(graph.arcs.nnz // 2, "edge")
    say(
        f"{count(len(graph.space), 'point')} in {count(graph.space.coordinates.shape[1], 'dimension')}: {size}, "
        f"{count(len(components.sizes), 'component')}, {count(components.isolated, 'isolated point')}"
    )
    if len(components.sizes) > 1:
        say(f"the largest component has {count(components.sizes.max(), 'point')}; {_remedy(graph, construction)}")


def _remedy(graph: PointGraph, construction: "Construction") -> str:
    """Say what would connect a graph that is in pieces."""
    from dataclasses import replace

    from stream_app.points.components import Components, connecting_k, connecting_radius
    from stream_app.points.construction import MOST_BUILT_EDGES, adjacency

    arcs = graph.arcs
    if construction.gaussian is not None:
        if (construction.knn or construction.radius or construction.matched) is not None:
            arcs = adjacency(graph.space, replace(construction, gaussian=None))
        if arcs is graph.arcs or arcs.nnz > graph.arcs.nnz:
            return "edges whose weights underflow are left out, and a larger --gaussian T would keep them"
    if construction.knn is None:
        radius = connecting_radius(graph.space, Components.find(arcs))
        return f"{f'--radius {radius:g}' if radius else 'a larger --radius'} would connect them all"
    k = connecting_k(graph.space, Components.find(arcs), construction.link == "mutual")
    if k is not None and k * len(graph.space) > MOST_BUILT_EDGES:
        return f"connecting them all would take a k of about {k:,}, which gives too many edges"
    return f"{f'--knn {k}' if k else 'a larger --knn'} would connect them all"


def _bandwidth(text: str) -> float | Literal["auto"]:
    try:
        return "auto" if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor auto") from None
