"""Build several graphs from the same points, and say which does best.

Each is clustered, whole and on subsamples. Where the points have labels, the learners are run on each too.
"""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.compare import add_repeat_arguments, add_result_arguments
from stream_app.cli.points import add_point_file_arguments, as_flag, load_points, naming_flags
from stream_app.cli.settings import add_limit_argument, at_least, local_limits
from stream_app.cli.stream import warn_if_slow
from stream_app.cli.terminal import print_json, print_table, progress, say
from stream_app.formats.figure import check_plot
from stream_app.formats.summary import count

if TYPE_CHECKING:
    from stream_app.studies.constructions import Contest

EXAMPLE = "spinestream graph compare --points points.csv --standardise --knn 5 10 20 --plot graphs.png"

_KS = (5, 10, 20)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = add_point_file_arguments(parser, required=True)
    group.add_argument("--knn", type=at_least(1), nargs="+", action="extend", metavar="K", help="default: 5 10 20")
    group.add_argument(
        "--radius", type=float, nargs="+", action="extend", metavar="R", help="default: one matched to each K"
    )
    parser.add_argument(
        "--clusters", type=int, metavar="N", help="default: one for each of up to 20 classes, or else 2"
    )
    parser.add_argument("--subsamples", type=at_least(2, 100), default=5, metavar="N", help="default: 5")
    parser.add_argument(
        "--learner", action="append", metavar="NAME", help="repeatable; the first decides (default: auto, spine)"
    )
    add_repeat_arguments(parser, 3)
    add_result_arguments(parser)
    add_limit_argument(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.replay.plugins import resolve
    from stream_app.studies.constructions import Plan, contest, entrants
    from stream_app.studies.plots import plot_contest

    check_plot(args.plot)
    learners, points = resolve(args.learner or ["auto", "spine"]), load_points(args)
    warn_if_slow(learners, len(points.ids))
    ks = args.knn or [k for k in _KS if k < len(points.ids) / 2] or [1]
    rules = entrants(sorted(set(ks)), sorted(set(args.radius or ())), args.metric, args.standardise)
    plan = Plan(learners, args.clusters, args.subsamples, args.repeats, args.seed, local_limits(args), as_flag)
    with naming_flags(), progress("graphs", len(rules)) as advance:
        outcome = contest(points, rules, plan, advance)
    for candidate in outcome.constructions:
        if candidate.note:
            say(f"{candidate.flags}: {candidate.note}")
    if args.json:
        print_json(outcome)
    else:
        _print(outcome, list(learners) if outcome.labelled else [])
    if args.plot:
        plot_contest(outcome, args.plot)


def _print(outcome: "Contest", learners: list[str]) -> None:
    def rounded(value: float | None, places: int = 3) -> str | None:
        return None if value is None else f"{value:,.{places}f}"

    rows = []
    for graph in outcome.constructions:
        across = 0.0 if graph.flags == outcome.best and graph.across else graph.across.get(outcome.best or "")
        row = [
            graph.flags,
            graph.radius,
            graph.edges,
            graph.components,
            *map(rounded, (graph.ncut, graph.within, across)),
        ]
        if learners:
            row += [rounded(graph.to_labels), graph.cut, rounded(graph.bounds.get("spine"), 0)]
        rows.append([*row, *(rounded(graph.mistakes.get(name), 1) for name in learners)])
    labelled = ["to labels", "cut", "spine bound", *learners] if learners else []
    title = f"{count(outcome.points, 'point')}, {outcome.labelled:,} labelled, in {outcome.clusters} clusters"
    print_table(["graph", "radius", "edges", "components", "Ncut", "within", "to best", *labelled], rows, title)
    print("\nwithin, to best, to labels: the share of points on which the clustering differs between subsamples,")
    print("from the best graph's, and from the labels." + " Under each learner: its mean mistakes." * bool(learners))
    print(f"Best: {outcome.best or 'none'}; {outcome.why}.")
