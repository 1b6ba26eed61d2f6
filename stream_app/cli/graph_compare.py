"""Build several graphs from the same points, and say which does best.

Each is clustered, whole and on subsamples. Where the points have labels, the learners are run on
each too.
"""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.flags.learners import add_limit_argument, overrides
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.points import add_point_file_arguments, as_flag
from stream_app.cli.flags.results import add_repeat_arguments, add_result_arguments
from stream_app.cli.terminal import TERMINAL, formatted, print_json, print_table, say
from stream_app.inputs.files.figure import check_plot
from stream_app.inputs.files.summary import count

if TYPE_CHECKING:
    from stream_app.evaluation.graph_comparison import ConstructionResult, GraphComparison

EXAMPLE = (
    "spinestream graph compare --points points.csv --standardise --knn 5 10 20 --plot graphs.png"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = add_point_file_arguments(parser, required=True)
    group.add_argument(
        "--knn", type=at_least(1), nargs="+", action="extend", metavar="K", help="default: 5 10 20"
    )
    group.add_argument(
        "--radius",
        type=float,
        nargs="+",
        action="extend",
        metavar="R",
        help="default: one matched to each K",
    )
    parser.add_argument(
        "--clusters",
        type=int,
        metavar="N",
        help="default: one for each of up to 20 classes, or else 2",
    )
    parser.add_argument(
        "--subsamples", type=at_least(2, 100), default=5, metavar="N", help="default: 5"
    )
    parser.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help="repeatable; the first decides (default: auto, spine)",
    )
    add_repeat_arguments(parser, default_repeats=3)
    add_result_arguments(parser)
    add_limit_argument(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.evaluation.graph_comparison import GraphComparisonPlan, compare_graphs
    from stream_app.evaluation.plots import plot_graph_comparison
    from stream_app.evaluation.plugins import resolve
    from stream_app.inputs.files.points import read_points

    check_plot(args.plot)
    plan = GraphComparisonPlan(
        learners=resolve(args.learner or ["auto", "spine"]),
        ks=args.knn or (),
        radii=args.radius or (),
        metric=args.metric,
        standardise=args.standardise,
        clusters=args.clusters,
        subsamples=args.subsamples,
        repeats=args.repeats,
        seed=args.seed,
        limits=overrides(args).local_limits(),
        spell=as_flag,
    )
    comparison = compare_graphs(read_points(args.points, say), plan, TERMINAL)
    if args.json:
        print_json(comparison)
    else:
        _print_graphs(comparison, list(plan.learners) if comparison.labelled else [])
    if args.plot:
        plot_graph_comparison(comparison, args.plot)


def _print_graphs(comparison: "GraphComparison", learners: list[str]) -> None:
    """`learners` is empty if the points have no labels."""
    title = (
        f"{count(comparison.points, 'point')}, {comparison.labelled:,} labelled, "
        f"in {comparison.clusters} clusters"
    )
    header = ["graph", "radius", "edges", "components", "Ncut", "within", "to best"]
    legend = (
        "within, to best, to labels: "
        "the share of points on which the clustering differs between subsamples,\n"
        "from the best graph's, and from the labels."
    )
    if learners:
        header += ["to labels", "cut", "spine bound", *learners]
        legend += " Under each learner: its mean mistakes."
    rows = [_row(result, comparison.best, learners) for result in comparison.constructions]
    print_table(header, rows, title)
    print(f"\n{legend}")
    print(f"Best: {comparison.best or 'none'}; {comparison.why}.")


def _row(result: "ConstructionResult", best: str | None, learners: list[str]) -> list[object]:
    to_best = result.across.get(best or "")
    if result.flags == best and result.across:
        to_best = 0.0
    row: list[object] = [result.flags, result.radius, result.edges, result.components]
    row += [formatted(measure, ",.3f") for measure in (result.ncut, result.within, to_best)]
    if learners:
        spine_bound = formatted(result.bounds.get("spine"), ",.0f")
        row += [formatted(result.to_labels, ",.3f"), result.cut, spine_bound]
        row += [formatted(result.mistakes.get(name), ",.1f") for name in learners]
    return row
