"""Run through history in time order, with labels as late as they really were, and judge the rankings.

The edges need a time column. A label is revealed at its own time if its file has one, and otherwise --label-delay after
its vertex's first edge. A label file with only one class is read as positives alone.
"""

import argparse
from typing import Any

from stream_app.cli.compare import add_result_arguments
from stream_app.cli.inputs import add_graph_arguments, load_timed_edges
from stream_app.cli.settings import (
    LEARNERS,
    add_limit_argument,
    add_setting_arguments,
    at_least,
    local_limits,
    settings,
)
from stream_app.cli.stream import say_warnings
from stream_app.cli.terminal import print_json, print_table, progress, say
from stream_app.errors import InputError
from stream_app.events import MAX_K, duration
from stream_app.formats.figure import check_plot
from stream_app.formats.summary import count

EXAMPLE = "spinestream backtest --edges payments.csv --labels cases.csv --positive fraud --label-delay 30d --every 7d"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label-delay", default="0", metavar="TIME", help="such as 12h or 30d (default: 0)")
    parser.add_argument("--every", default="7d", metavar="TIME", help="how often to rank (default: 7d)")
    parser.add_argument(
        "-k", "--k", type=at_least(1, MAX_K), default=50, metavar="N", help="vertices reviewed each time (default: 50)"
    )
    parser.add_argument("--score-feature", metavar="NAME", help="also rank by this feature, as your own model's score")
    parser.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"{LEARNERS}, or your own as FILE.py:CLASS; repeatable (default: auto)",
    )
    add_result_arguments(parser)
    add_limit_argument(parser)
    add_setting_arguments(parser)
    add_graph_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.replay.plugins import resolve
    from stream_app.studies.backtesting import History, Plan, backtest
    from stream_app.studies.plots import plot_backtest

    check_plot(args.plot)
    if args.positive is None:
        raise InputError("a backtest needs --positive CLASS, the class to find")
    times = duration(args.label_delay, "--label-delay", zero=True), duration(args.every, "--every")
    plan = Plan(
        resolve(args.learner or ["auto"]), settings(args), *times, args.k, args.score_feature, local_limits(args)
    )
    dataset = load_timed_edges(args)
    history = History(dataset, plan)
    if dataset.label_times is not None and plan.delay:
        say("the labels have times of their own, so --label-delay is not used")
    with progress("steps", len(history.steps)) as advance:
        result = backtest(history, plan, advance)
    say_warnings(result["warnings"], args.features is not None)
    (print_json if args.json else _print_table)(result)
    if args.plot:
        plot_backtest(result, args.plot)


def _print_table(result: dict[str, Any]) -> None:
    k, shares = result["k"], ("average_precision", "precision_at_k", "recall_at_k")
    print_table(
        ("ranker", "average precision", f"precision at {k}", f"recall at {k}", "lift", "caught", "days early"),
        [
            (
                name,
                *(f"{row[share]:.3f}" for share in shares),
                f"{row['lift']:.1f}",
                row["caught"],
                row["median_days_early"],
            )
            for name, row in result["rankers"].items()
        ],
        f"{count(result['cases'], 'case')} open over {count(result['steps_counted'], 'step')}; "
        f"base rate {result['base_rate']:.3f}; labelling {result['labelling']}",
    )
