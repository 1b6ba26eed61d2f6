"""The flags that name a graph and its labels, shared by every command that reads them."""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.files import MoreFiles
from stream_app.cli.points import add_point_arguments, load_points_dataset
from stream_app.cli.terminal import say
from stream_app.errors import InputError
from stream_app.formats.kinds import READERS
from stream_app.formats.layout import SEPARATORS, Layout
from stream_app.formats.output import refuse_overwrite
from stream_app.formats.source import each, name_of

if TYPE_CHECKING:
    from stream_app.graph.edges import Dataset

_COLUMN = "a header's name, or a number from 1"
_TIME = "a header's name, a number from 1, or none"


def add_graph_arguments(parser: argparse.ArgumentParser, positional: bool = False) -> None:
    """Add the graph file (as --edges, or by position), --labels, the flags that say how to read them, and --points."""
    graph = parser.add_argument_group("graph file")
    about = "an edge list as text or Parquet, a folder of its parts, or any file of --format; may be .gz, .bz2 or .xz"
    if positional:
        graph.add_argument("edges", nargs="?", metavar="FILE", help=about)
    else:
        graph.add_argument("--edges", action=MoreFiles, metavar="FILE", help=about)
    graph.add_argument("--format", choices=READERS, help="default: by the file's extension, or else table")
    _add_layout_arguments(graph, "")
    for role in ("source", "target", "weight", "time"):
        graph.add_argument(f"--{role}-column", metavar="COLUMN", help=_COLUMN)
    graph.add_argument("--date-order", choices=("day-first", "month-first"), help="how to read 01/03/2024, in any file")
    graph.add_argument("--id-attribute", metavar="NAME", help="the vertex attribute to use as its id")
    weights = graph.add_mutually_exclusive_group()
    weights.add_argument("--unweighted", dest="weights", action="store_const", const="ignored", help="ignore weights")
    weights.add_argument(
        "--lengths", dest="weights", action="store_const", const="lengths", help="weights are lengths: use 1 / length"
    )

    labels = parser.add_argument_group("labels")
    origin = labels.add_mutually_exclusive_group()
    origin.add_argument("--labels", action=MoreFiles, metavar="FILE", help="a table of vertex and label")
    origin.add_argument("--label-attribute", metavar="NAME", help="a vertex attribute of the graph file")
    _add_layout_arguments(labels, "labels-")
    for role in ("vertex", "label"):
        labels.add_argument(f"--{role}-column", metavar="COLUMN", help=_COLUMN)
    labels.add_argument("--labels-time-column", metavar="COLUMN", help=f"when a label became known: {_TIME}")
    labels.add_argument("--unlabelled", "--unlabeled", action="append", metavar="WORD", help="a word for no label")

    features = parser.add_argument_group("features")
    features.add_argument(
        "--features",
        action=MoreFiles,
        metavar="FILE",
        help="a table of vertex and a column for each feature, or of vertex,feature,value",
    )
    _add_layout_arguments(features, "features-")
    features.add_argument("--features-vertex-column", metavar="COLUMN", help=_COLUMN)
    features.add_argument("--features-time-column", metavar="COLUMN", help=f"when a row became known: {_TIME}")
    add_point_arguments(parser)


def load_dataset(args: argparse.Namespace, needs_graph: bool = True) -> "Dataset":
    """Read the graph, labels and features that the flags name, and report on standard error what was read.

    Under --edge-lifetime, edges that have times are read as by `load_timed_edges`.
    """
    return _load(args, False, needs_graph)


def load_timed_edges(args: argparse.Namespace) -> "Dataset":
    """As `load_dataset`, but with one edge for each row that is not a loop, in order of the time column."""
    if args.edges is None:
        raise InputError("time order needs --edges FILE with a time column")
    return _load(args, timed=True)


def _add_layout_arguments(group: "argparse._ArgumentGroup", prefix: str) -> None:
    group.add_argument(f"--{prefix}separator", choices=SEPARATORS, help="default: found from the first lines")
    group.add_argument(
        f"--{prefix}header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns"
    )


def _load(args: argparse.Namespace, timed: bool, needs_graph: bool = True) -> "Dataset":
    from stream_app.formats.datasets import completed
    from stream_app.formats.features import FeatureOptions
    from stream_app.formats.labels import LabelOptions

    _check(args, needs_graph)
    ageing = getattr(args, "edge_lifetime", None) is not None
    graph = _graph(args, True if timed else None if ageing else False)
    if graph is not None and graph.labels and args.labels is not None:
        say(f"taking the labels from {name_of(args.labels)}, not from the points' label column")
    of_labels = LabelOptions(
        layout=Layout(SEPARATORS.get(args.labels_separator), args.labels_header, "labels-"),
        vertex_column=args.vertex_column,
        label_column=args.label_column,
        time_column=args.labels_time_column,
        timed=timed or ageing or getattr(args, "labelling", None) == "changing",
        date_order=args.date_order,
        unlabelled=args.unlabelled or (),
    )
    of_features = FeatureOptions(
        layout=Layout(SEPARATORS.get(args.features_separator), args.features_header, "features-"),
        vertex_column=args.features_vertex_column,
        time_column=args.features_time_column,
        date_order=args.date_order,
    )
    return completed(graph, args.labels, args.features, say, of_labels, of_features)


def _graph(args: argparse.Namespace, timed: bool | None) -> "Dataset | None":
    from stream_app.formats.graphs import read_graph
    from stream_app.formats.listing import GraphOptions

    if args.edges is None:
        return None if args.points is None else load_points_dataset(args)
    options = GraphOptions(
        format=args.format,
        weights=args.weights,
        layout=Layout(SEPARATORS.get(args.separator), args.header),
        source_column=args.source_column,
        target_column=args.target_column,
        weight_column=args.weight_column,
        time_column=args.time_column,
        label_attribute=args.label_attribute,
        id_attribute=args.id_attribute,
        limits=dict(getattr(args, "limit", None) or ()),
        timed=timed,
        summed=getattr(args, "repeated_edges", None) == "sum",
        date_order=args.date_order,
    )
    return read_graph(args.edges, options, say)


def _check(args: argparse.Namespace, needs_graph: bool) -> None:
    """Refuse flags that would have no effect, and an --out that would destroy an input."""
    graphs = (args.edges is not None) + (args.points is not None)
    if graphs > 1 or (needs_graph and not graphs and args.features is None):
        raise InputError(
            "give one graph: a graph file, --points FILE with a construction such as --knn 10, or --features FILE alone"
        )
    files = args.edges, args.points, args.labels, args.features
    if sum(each(given).count("-") for given in files) > 1:
        raise InputError("only one file can come from standard input")
    needs = {
        "edges": ("format", "separator", "header", "source_column", "target_column", "weight_column", "time_column"),
        "labels": ("labels_separator", "labels_header", "vertex_column", "label_column", "labels_time_column"),
        "features": ("features_separator", "features_header", "features_vertex_column", "features_time_column"),
        "points": ("knn", "radius", "matched_radius", "gaussian"),
    }
    for file, names in needs.items():
        for name in names:
            if getattr(args, name) is not None and getattr(args, file) is None:
                raise InputError(f"--{name.replace('_', '-')} applies to --{file} FILE, which is not given")
    if args.edges is None and (args.weights or args.label_attribute or args.id_attribute):
        raise InputError("--unweighted, --lengths and vertex attributes apply to a graph file, which is not given")
    refuse_overwrite(getattr(args, "out", None), *files)
