"""Cluster feature vectors by normalised spectral clustering of their graph.

The output is CSV with the columns vertex and cluster, in the points' order. Clusters count from 0,
largest first. A group too small to be a cluster is taken for outliers, and joins the cluster
nearest to it.
"""

import argparse

from stream_app.cli.flags.points import add_point_arguments, points_file
from stream_app.cli.terminal import say
from stream_app.inputs.files.output import refuse_overwrite, write_csv

EXAMPLE = "spinestream graph cluster --points points.csv --knn 10 --clusters 3 --out clusters.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_point_arguments(parser, required=True)
    parser.add_argument("--clusters", type=int, default=2, metavar="N", help="default: 2")
    parser.add_argument(
        "--min-size",
        type=int,
        metavar="N",
        help="the fewest points in a cluster; default: 1%% of the points or 10, whichever is more, "
        "but at most a quarter of an even share",
    )
    parser.add_argument(
        "--out", metavar="FILE", default="-", help="where to write them; default: standard output"
    )


def run(args: argparse.Namespace) -> None:
    from stream_app.api.clustering import cluster_points

    refuse_overwrite(args.out, args.points)
    rows = cluster_points(points_file(args), args.clusters, args.min_size, say)
    write_csv(args.out, ("vertex", "cluster"), rows)
