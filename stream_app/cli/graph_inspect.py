"""Measure a graph, and with labels its cut and the bounds, to help choose a learner."""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.flags.dataset import add_dataset_arguments, dataset_files
from stream_app.cli.terminal import print_json, print_table, say
from stream_app.inputs.graph_context import GraphContext

if TYPE_CHECKING:
    from stream_app.evaluation.inspection import Inspection

EXAMPLE = "spinestream graph inspect edges.csv --labels labels.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_dataset_arguments(parser, positional=True)


def run(args: argparse.Namespace) -> None:
    from stream_app.evaluation.inspection import inspect

    inspection = inspect(dataset_files(args).read(GraphContext(), say))
    if args.json:
        print_json(vars(inspection) | {"advice": inspection.advice})
    else:
        _print_inspection(inspection)


def _print_inspection(inspection: "Inspection") -> None:
    rows: list[tuple[str, int]] = [
        ("edges", inspection.edges),
        ("components", inspection.components),
        ("vertices in the largest", inspection.largest_component),
        ("its diameter, at least", inspection.diameter),
        ("isolated vertices", inspection.isolated),
        ("largest degree", inspection.largest_degree),
    ]
    labels = inspection.labels
    if labels:
        rows += [
            ("labelled vertices", labels.labelled),
            ("classes", labels.classes),
            ("vertices in the largest class", labels.largest_class),
            ("edges with both ends labelled", labels.labelled_edges),
            ("cut: those whose ends differ", labels.cut),
            ("cut with the labels shuffled", round(labels.chance_cut)),
            ("cut of the spine", labels.spine_cut),
        ]
        for learner, bound in labels.bounds.items():
            rows.append((f"bound on the mistakes of {learner}", int(bound)))
    print_table(("vertices", f"{inspection.vertices:,}"), rows)
    advice = inspection.advice
    if labels and not labels.bounds:
        advice = f"The bounds need a label on every vertex. {advice}"
    print(f"\n{advice}")
