"""The flags that name a dataset: a graph file or points, labels and features."""

import argparse
from typing import TYPE_CHECKING, Any

from stream_app.cli.flags.points import add_point_arguments, points_file
from stream_app.errors import InputError
from stream_app.inputs.files.graph_formats import READERS
from stream_app.inputs.files.layout import SEPARATORS, Layout
from stream_app.inputs.files.output import refuse_overwrite
from stream_app.inputs.files.source import each

if TYPE_CHECKING:
    from stream_app.inputs.dataset_files import DatasetFiles

_COLUMN = "a header's name, or a number from 1"
_COLUMN_OR_NONE = "a header's name, a number from 1, or none"

# For each flag that names a file, the flags that mean nothing without it.
_DEPENDENT_FLAGS = {
    "edges": (
        "format",
        "separator",
        "header",
        "source_column",
        "target_column",
        "weight_column",
        "time_column",
        "directed",
        "relation_column",
        "edge_feature",
        "source_kind",
        "target_kind",
        "skip_empty_ends",
    ),
    "labels": (
        "labels_separator",
        "labels_header",
        "vertex_column",
        "label_column",
        "labels_time_column",
    ),
    "features": (
        "features_separator",
        "features_header",
        "features_vertex_column",
        "features_time_column",
    ),
    "points": ("knn", "radius", "matched_radius", "gaussian"),
}


class _RepeatableFile(argparse.Action):
    """Stores the path, or a tuple of paths once the flag is repeated."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        earlier = each(getattr(namespace, self.dest))
        if values in earlier:
            raise argparse.ArgumentError(self, f"{values} is given twice")
        setattr(namespace, self.dest, (*earlier, values) if earlier else values)


def add_dataset_arguments(parser: argparse.ArgumentParser, positional: bool = False) -> None:
    """Add the files and the flags that say how to read them.

    With `positional`, the graph file is given by position, in place of --edges.
    """
    _add_graph_arguments(parser, positional)
    _add_interaction_arguments(parser)
    _add_label_arguments(parser)
    _add_feature_arguments(parser)
    add_point_arguments(parser)


def has_files(args: argparse.Namespace) -> bool:
    """Whether any file of a dataset is named."""
    return any(getattr(args, flag) is not None for flag in _DEPENDENT_FLAGS)


def dataset_files(args: argparse.Namespace) -> "DatasetFiles":
    """The files that the flags name, with their options.

    Refuses a flag that would have no effect, and an --out that would destroy one of the files.
    """
    from stream_app.inputs.dataset_files import GIVE_ONE_GRAPH, DatasetFiles
    from stream_app.inputs.files.features import FeatureOptions
    from stream_app.inputs.files.labels import LabelOptions
    from stream_app.inputs.files.listing import GraphOptions

    if not has_files(args):
        return DatasetFiles()
    if args.edges is not None and args.points is not None:
        raise InputError(GIVE_ONE_GRAPH)
    _refuse_unused_flags(args)
    refuse_overwrite(
        getattr(args, "out", None), args.edges, args.points, args.labels, args.features
    )
    graph_options = GraphOptions(
        format=args.format,
        weights=args.weights,
        layout=Layout(SEPARATORS.get(args.separator), args.header),
        source_column=args.source_column,
        target_column=args.target_column,
        weight_column=args.weight_column,
        time_column=args.time_column,
        label_attribute=args.label_attribute,
        id_attribute=args.id_attribute,
        limits=dict(getattr(args, "limit", ())),
        date_order=args.date_order,
        directed=args.directed,
        relation_column=args.relation_column,
        edge_features=args.edge_feature or (),
        source_kind=args.source_kind,
        target_kind=args.target_kind,
        skip_empty_ends=bool(args.skip_empty_ends),
    )
    label_options = LabelOptions(
        layout=Layout(SEPARATORS.get(args.labels_separator), args.labels_header, "labels-"),
        vertex_column=args.vertex_column,
        label_column=args.label_column,
        time_column=args.labels_time_column,
        date_order=args.date_order,
        unlabelled=args.unlabelled or (),
    )
    feature_options = FeatureOptions(
        layout=Layout(SEPARATORS.get(args.features_separator), args.features_header, "features-"),
        vertex_column=args.features_vertex_column,
        time_column=args.features_time_column,
        date_order=args.date_order,
        score=getattr(args, "score_feature", None),
    )
    return DatasetFiles(
        edges=args.edges,
        points=None if args.points is None else points_file(args),
        labels=args.labels,
        features=args.features,
        graph_options=graph_options,
        label_options=label_options,
        feature_options=feature_options,
    )


def _refuse_unused_flags(args: argparse.Namespace) -> None:
    for file_flag, dependents in _DEPENDENT_FLAGS.items():
        if getattr(args, file_flag) is not None:
            continue
        for name in dependents:
            if getattr(args, name) is not None:
                is_undirected = name == "directed" and not args.directed
                flag = "undirected" if is_undirected else name.replace("_", "-")
                raise InputError(f"--{flag} applies to --{file_flag} FILE, which is not given")
    if args.edges is None and (args.weights or args.label_attribute or args.id_attribute):
        raise InputError(
            "--unweighted, --lengths and vertex attributes apply to a graph file, "
            "which is not given"
        )


def _add_graph_arguments(parser: argparse.ArgumentParser, positional: bool) -> None:
    graph = parser.add_argument_group("graph file")
    about = (
        "an edge list as text or Parquet, a folder of its parts, or any file of --format; "
        "may be .gz, .bz2 or .xz"
    )
    if positional:
        graph.add_argument("edges", nargs="?", metavar="FILE", help=about)
    else:
        graph.add_argument("--edges", action=_RepeatableFile, metavar="FILE", help=about)
    graph.add_argument(
        "--format", choices=READERS, help="default: by the file's extension, or else table"
    )
    _add_layout_arguments(graph, "")
    for role in ("source", "target", "weight"):
        graph.add_argument(f"--{role}-column", metavar="COLUMN", help=_COLUMN)
    graph.add_argument("--time-column", metavar="COLUMN", help=_COLUMN_OR_NONE)
    graph.add_argument(
        "--date-order",
        choices=("day-first", "month-first"),
        help="how to read 01/03/2024, in any file",
    )
    graph.add_argument(
        "--id-attribute", metavar="NAME", help="the vertex attribute to use as its id"
    )
    graph.add_argument(
        "--skip-empty-ends",
        action="store_const",
        const=True,
        help="skip and count the rows that lack a source or a target",
    )
    weights = graph.add_mutually_exclusive_group()
    weights.add_argument(
        "--unweighted", dest="weights", action="store_const", const="ignored", help="ignore weights"
    )
    weights.add_argument(
        "--lengths",
        dest="weights",
        action="store_const",
        const="lengths",
        help="weights are lengths: use 1 / length",
    )


def _add_interaction_arguments(parser: argparse.ArgumentParser) -> None:
    interactions = parser.add_argument_group("interactions and kinds")
    direction = interactions.add_mutually_exclusive_group()
    direction.add_argument(
        "--directed",
        action="store_const",
        const=True,
        help="each row is an interaction from source to target; "
        "the default with a time or a relation column, or for a directed graph",
    )
    direction.add_argument(
        "--undirected",
        dest="directed",
        action="store_const",
        const=False,
        help="each row is only an edge",
    )
    interactions.add_argument("--relation-column", metavar="COLUMN", help=_COLUMN_OR_NONE)
    interactions.add_argument(
        "--edge-feature",
        action="append",
        metavar="COLUMN",
        help="numbers that describe each interaction, besides amount; may be repeated",
    )
    for end in ("source", "target"):
        interactions.add_argument(
            f"--{end}-kind", metavar="KIND", help=f"the kind of every {end}, such as device"
        )


def _add_label_arguments(parser: argparse.ArgumentParser) -> None:
    labels = parser.add_argument_group("labels")
    origin = labels.add_mutually_exclusive_group()
    origin.add_argument(
        "--labels", action=_RepeatableFile, metavar="FILE", help="a table of vertex and label"
    )
    origin.add_argument(
        "--label-attribute", metavar="NAME", help="a vertex attribute of the graph file"
    )
    _add_layout_arguments(labels, "labels-")
    for role in ("vertex", "label"):
        labels.add_argument(f"--{role}-column", metavar="COLUMN", help=_COLUMN)
    labels.add_argument(
        "--labels-time-column",
        metavar="COLUMN",
        help=f"when a label became known: {_COLUMN_OR_NONE}",
    )
    labels.add_argument(
        "--unlabelled", "--unlabeled", action="append", metavar="WORD", help="a word for no label"
    )


def _add_feature_arguments(parser: argparse.ArgumentParser) -> None:
    features = parser.add_argument_group("features")
    features.add_argument(
        "--features",
        action=_RepeatableFile,
        metavar="FILE",
        help="a table of vertex and a column for each feature, or of vertex,feature,value",
    )
    _add_layout_arguments(features, "features-")
    features.add_argument("--features-vertex-column", metavar="COLUMN", help=_COLUMN)
    features.add_argument(
        "--features-time-column",
        metavar="COLUMN",
        help=f"when a row became known: {_COLUMN_OR_NONE}",
    )


def _add_layout_arguments(group: "argparse._ArgumentGroup", prefix: str) -> None:
    group.add_argument(
        f"--{prefix}separator", choices=SEPARATORS, help="default: found from the first lines"
    )
    group.add_argument(
        f"--{prefix}header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns",
    )
