"""Run through history in time order, with labels as late as they were, and judge the rankings.

The edges need a time column. A label is revealed at its own time if its file has one, and otherwise
--label-delay after its vertex's first edge. The engine gets every row, and the settings, just as a
worker would.
"""

import argparse
from typing import Any

from stream_app.cli.flags.dataset import add_dataset_arguments, dataset_files
from stream_app.cli.flags.learners import (
    ANY_LEARNER,
    add_limit_argument,
    add_setting_arguments,
    overrides,
)
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.results import add_result_arguments
from stream_app.cli.terminal import TERMINAL, print_json, print_table
from stream_app.errors import InputError, printable
from stream_app.events import MAX_K, duration
from stream_app.inputs.files.figure import check_plot
from stream_app.inputs.files.summary import count

EXAMPLE = (
    "spinestream backtest --edges payments.csv --labels cases.csv --positive fraud "
    "--label-delay 30d --every 7d"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--label-delay", default="0", metavar="TIME", help="such as 12h or 30d (default: 0)"
    )
    parser.add_argument(
        "--every", default="7d", metavar="TIME", help="how often to rank (default: 7d)"
    )
    parser.add_argument(
        "-k",
        "--k",
        type=at_least(1, MAX_K),
        default=50,
        metavar="N",
        help="vertices reviewed each time (default: 50)",
    )
    parser.add_argument(
        "--judge",
        choices=("all", "labelled"),
        default="all",
        help="which open vertices are judged: all, "
        "where one that is never labelled is no case (the default), "
        "or only those that get a label, for labels that are a sample",
    )
    parser.add_argument(
        "--horizon",
        metavar="TIME",
        help="count only the cases confirmed this soon after a ranking, such as 90d (default: all)",
    )
    parser.add_argument(
        "--scores",
        metavar="FILE",
        help="write every ranker's score for every open vertex at every step, as CSV",
    )
    parser.add_argument(
        "--score-feature",
        metavar="NAME",
        help="also rank by this feature, as your own model's score",
    )
    parser.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"{ANY_LEARNER}; repeatable (default: auto)",
    )
    add_result_arguments(parser)
    add_limit_argument(parser)
    add_setting_arguments(parser)
    add_dataset_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.evaluation.from_files import backtest_files
    from stream_app.evaluation.plots import plot_backtest

    check_plot(args.plot)
    if args.scores == "-":
        raise InputError("the results go to standard output; give --scores a file")
    result = backtest_files(
        dataset_files(args),
        overrides(args),
        TERMINAL,
        label_delay=duration(args.label_delay, "--label-delay", zero=True),
        every=duration(args.every, "--every"),
        k=args.k,
        judge=args.judge,
        horizon=None if args.horizon is None else duration(args.horizon, "--horizon"),
        scores_file=args.scores,
    )
    if args.json:
        print_json(result)
    else:
        _print_rankers(result)
        _print_better_baselines(result)
        _print_thresholds(result["thresholds"])
    if args.plot:
        plot_backtest(result, args.plot)


def _print_rankers(result: dict[str, Any]) -> None:
    from stream_app.evaluation.backtesting import SECONDS_A_DAY

    k = result["k"]
    title = (
        f"{count(result['cases'], 'case')} open over {count(result['steps_counted'], 'step')}; "
        f"base rate {result['base_rate']:.3f}; labelling {result['labelling']}; "
        f"judging {result['judge']}"
    )
    if result["horizon"] is not None:
        title += f"; horizon {result['horizon'] / SECONDS_A_DAY:g}d"
    header = (
        "ranker",
        "average precision",
        f"precision at {k}",
        f"recall at {k}",
        "lift",
        "caught",
        "days early",
    )
    rows = [
        (
            name,
            f"{measures['average_precision']:.3f}",
            f"{measures['precision_at_k']:.3f}",
            f"{measures['recall_at_k']:.3f}",
            f"{measures['lift']:.1f}",
            measures["caught"],
            measures["median_days_early"],
        )
        for name, measures in result["rankers"].items()
    ]
    print_table(header, rows, title)


def _print_better_baselines(result: dict[str, Any]) -> None:
    learner = result["learner"]
    precision = {name: row["average_precision"] for name, row in result["rankers"].items()}
    sentences = [
        f"The baseline {baseline} beats {learner} on this history: its average precision is "
        f"{precision[baseline]:.3f}, against {precision[learner]:.3f}."
        for baseline in result["better_baselines"]
    ]
    print()
    for sentence in sentences or [f"No baseline beats {learner} on average precision."]:
        print(printable(sentence))


def _print_thresholds(thresholds: list[dict[str, Any]]) -> None:
    rows = [
        (
            f"{row['threshold']:g}",
            f"{row['flagged']:,.1f}",
            f"{row['precision']:.3f}",
            f"{row['recall']:.3f}",
        )
        for row in thresholds
    ]
    if rows:
        header = ("score above", "flagged a step", "precision", "recall")
        print_table(header, rows, "What each threshold would have flagged", gap=True)
