"""Build a graph from feature vectors, and write its edges.

The output is CSV with the columns source, target and weight. Standard error says how many
components and isolated points the graph has, and which k or radius would connect them.
"""

import argparse

from stream_app.cli.flags.points import add_point_arguments, points_file
from stream_app.cli.terminal import say
from stream_app.inputs.files.output import refuse_overwrite, write_csv

EXAMPLE = "spinestream graph build --points points.csv --knn 10 --out edges.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_point_arguments(parser, required=True, directed=True)
    parser.add_argument(
        "--out",
        metavar="FILE",
        default="-",
        help="where to write the edges; default: standard output",
    )


def run(args: argparse.Namespace) -> None:
    refuse_overwrite(args.out, args.points)
    edges = points_file(args).read(say).edges()
    rows = (
        (edges.ids[source], edges.ids[target], float(weight))
        for source, target, weight in zip(edges.sources, edges.targets, edges.weights, strict=True)
    )
    write_csv(args.out, ("source", "target", "weight"), rows)
