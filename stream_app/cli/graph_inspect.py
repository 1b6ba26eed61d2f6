"""Measure a graph, and with labels its cut and the bounds, to help choose a learner."""

import argparse

from stream_app.cli.inputs import add_graph_arguments, load_dataset
from stream_app.cli.terminal import print_json, print_table

EXAMPLE = "spinestream graph inspect edges.csv --labels labels.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_graph_arguments(parser, positional=True)


def run(args: argparse.Namespace) -> None:
    from stream_app.studies.inspection import inspect

    found = inspect(load_dataset(args))
    if args.json:
        print_json(vars(found) | {"advice": found.advice})
        return
    rows: list[tuple[str, int]] = [
        ("edges", found.edges),
        ("components", found.components),
        ("vertices in the largest", found.largest_component),
        ("its diameter, at least", found.diameter),
        ("isolated vertices", found.isolated),
        ("largest degree", found.largest_degree),
    ]
    if labels := found.labels:
        rows += [
            ("labelled vertices", labels.labelled),
            ("classes", labels.classes),
            ("vertices in the largest class", labels.largest_class),
            ("edges with both ends labelled", labels.labelled_edges),
            ("cut: those whose ends differ", labels.cut),
            ("cut with the labels shuffled", round(labels.chance_cut)),
            ("cut of the spine", labels.spine_cut),
            *((f"bound on the mistakes of {name}", int(bound)) for name, bound in labels.bounds.items()),
        ]
    print_table(("vertices", f"{found.vertices:,}"), rows)
    print("\n" + "The bounds need a label on every vertex. " * bool(labels and not labels.bounds) + found.advice)
