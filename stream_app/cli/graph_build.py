"""Build a graph from feature vectors, and write its edges.

The output is CSV with the columns source, target and weight. Standard error says how many components and isolated
points the graph has, and which k or radius would connect them.
"""

import argparse

from stream_app.cli.points import add_point_arguments, load_point_graph

EXAMPLE = "spinestream graph build --points points.csv --knn 10 --out edges.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_point_arguments(parser, required=True, directed=True)
    parser.add_argument("--out", metavar="FILE", default="-", help="where to write the edges; default: standard output")


def run(args: argparse.Namespace) -> None:
    from stream_app.formats.output import refuse_overwrite, write_csv
    from stream_app.points.construction import edge_list

    refuse_overwrite(args.out, args.points)
    graph = load_point_graph(args)
    edges = edge_list(graph.points, graph.space, graph.arcs, directed=args.arcs == "directed")
    ends = (map(edges.ids.__getitem__, end) for end in (edges.sources, edges.targets))
    write_csv(args.out, ("source", "target", "weight"), zip(*ends, map(float, edges.weights), strict=True))
