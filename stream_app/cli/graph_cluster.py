"""Cluster feature vectors by normalised spectral clustering of their graph.

The output is CSV with the columns vertex and cluster, in the points' order. Clusters count from 0, largest first.
A group too small to be a cluster is taken for outliers, and joins the cluster nearest to it.
"""

import argparse

from stream_app.cli.points import add_point_arguments, load_point_graph, naming_flags
from stream_app.cli.terminal import say
from stream_app.formats.summary import count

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
    parser.add_argument("--out", metavar="FILE", default="-", help="where to write them; default: standard output")


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from stream_app.formats.output import refuse_overwrite, write_csv
    from stream_app.points.clustering.measures import ncut
    from stream_app.points.clustering.spectral import cluster

    refuse_overwrite(args.out, args.points)
    graph = load_point_graph(args)
    with naming_flags():
        found = cluster(graph.space, graph.arcs, args.clusters, args.min_size)
    sizes = ", ".join(map(str, np.bincount(found.clusters)))
    say(f"clusters of {sizes} points; Ncut {ncut(graph.arcs, found.clusters):.4g}")
    if found.set_aside:
        say(f"{count(found.set_aside, 'point')} lay apart from every cluster and joined the nearest")
    by_row = found.clusters[np.argsort(graph.space.rows)].tolist()
    write_csv(args.out, ("vertex", "cluster"), zip(graph.points.ids, by_row, strict=True))
