"""Run several learners on the same orders of trials, and compare their mistakes, bounds and speed."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stream_app.cli.inputs import add_graph_arguments, load_dataset, load_timed_edges
from stream_app.cli.settings import (
    LEARNERS,
    add_limit_argument,
    add_setting_arguments,
    at_least,
    local_limits,
    settings,
)
from stream_app.cli.stream import SLOW_HARMONIC, add_delay_argument, warn_if_slow
from stream_app.cli.terminal import print_json, print_table, progress, say, shown_bound
from stream_app.errors import InputError, brief
from stream_app.formats.figure import check_plot
from stream_app.formats.output import write_csv
from stream_app.formats.summary import count

if TYPE_CHECKING:
    from stream_app.studies.comparison import Comparison

EXAMPLE = "spinestream compare --edges edges.csv --labels labels.csv --repeats 10 --plot mistakes.png"

_USUAL = ("auto", "spine", "pounce", "harmonic", "neighbours", "majority")
_FOR_CHANGE = ("auto", "specialists", "spine", "majority")
_CLASSES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"{LEARNERS}, or your own as FILE.py:CLASS; repeatable (default: {', '.join(_USUAL)}, "
        f"less the slow ones from {SLOW_HARMONIC:,} vertices)",
    )
    parser.add_argument(
        "--order", choices=("random", "file", "breadth-first", "adversarial"), default="random", help="default: random"
    )
    add_repeat_arguments(parser, 5)
    add_delay_argument(parser)
    parser.add_argument(
        "--split", type=float, metavar="SHARE", help="learn this share of the labels as history, and predict the rest"
    )
    parser.add_argument("--timed", action="store_true", help="add the edges in time order, as replay --timed does")
    parser.add_argument(
        "--without-features", action="store_true", help="also run each learner that reads features without them"
    )
    add_result_arguments(parser)
    parser.add_argument("--out", metavar="FILE", help="write CSV with a row for each trial of each learner and run")
    add_limit_argument(parser)
    add_setting_arguments(parser)
    add_graph_arguments(parser)


def add_repeat_arguments(parser: argparse.ArgumentParser, repeats: int) -> None:
    parser.add_argument(
        "--repeats", type=at_least(1, 1000), default=repeats, metavar="N", help=f"orders of trials (default: {repeats})"
    )
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")


def add_result_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--plot", metavar="FILE", help="draw them in a .png, .svg or .pdf file")


def run(args: argparse.Namespace) -> None:
    from stream_app.replay.plugins import resolve
    from stream_app.studies.comparison import compare, entrants, order_of
    from stream_app.studies.plots import plot_mistakes

    check_plot(args.plot)
    if args.json and args.out == "-":
        raise InputError("--json and --out - both write to standard output; give --out a file")
    usual = _FOR_CHANGE if args.labelling == "changing" else _USUAL
    learners, chosen = resolve(args.learner or usual), settings(args)
    dataset = load_timed_edges(args) if args.timed else load_dataset(args)
    if not args.learner and len(dataset.edges.ids) >= SLOW_HARMONIC:
        learners = {name: kind for name, kind in learners.items() if not kind.slow}
        say("pounce and harmonic are slow on a graph of this size, so they run only if named with --learner")
    warn_if_slow(learners, len(dataset.edges.ids))
    order = order_of(dataset, chosen, args.order)
    repeats = 1 if order in ("file", "time") else args.repeats
    trials = round(len(dataset.labels) * (1 - (args.split or 0))) * repeats
    with progress("trials", trials * len(entrants(learners, args.without_features))) as advance:
        outcome = compare(
            dataset,
            learners,
            order=args.order,
            repeats=repeats,
            seed=args.seed,
            delay=args.delay,
            split=args.split,
            without_features=args.without_features,
            settings=chosen,
            limits=local_limits(args),
            advance=advance,
        )
    if args.json:
        setting = {name: getattr(args, name) for name in ("seed", "delay", "split")} | {
            "order": order,
            "repeats": repeats,
        }
        print_json({name: value for name, value in vars(outcome).items() if name != "runs"} | setting)
    elif args.out != "-":
        _print_tables(outcome, order)
    if args.out:
        write_csv(args.out, ("run", "learner", "trial", "vertex", "label", "prediction", "mistakes"), _rows(outcome))
    if args.plot:
        plot_mistakes(outcome, args.plot)


def _rows(outcome: "Comparison") -> Iterator[tuple[object, ...]]:
    for number, run in enumerate(outcome.runs):
        for learner, answers in run.answers.items():
            mistakes = 0
            for trial, ((vertex, label), answer) in enumerate(zip(run.rows, answers, strict=True), 1):
                mistakes += answer != label
                yield number, learner, trial, vertex, label, answer, mistakes


def _print_tables(outcome: "Comparison", order: str) -> None:
    results, first = outcome.learners, next(iter(outcome.learners.values()))
    print_table(
        ("learner", "mistakes", "spread", "error", "macro-F1", "calibration", "abstained", "bound", "µs a trial"),
        [
            (
                name,
                f"{result.mistakes:,.1f}",
                f"{result.spread:,.1f}",
                f"{result.mistakes / result.trials:.1%}",
                f"{result.macro_f1:.3f}",
                None if result.calibration is None else f"{result.calibration:.3f}",
                result.abstained,
                shown_bound(result.bound, result.trials),
                f"{result.seconds_per_trial * 1e6:,.0f}",
            )
            for name, result in results.items()
        ],
        f"{count(outcome.vertices, 'vertex')}, {count(outcome.edges, 'edge')}, cut {outcome.cut:,}; "
        f"{count(len(outcome.runs), 'run')} of {count(first.trials, 'trial')} in {order} order"
        + (f", after {count(len(known), 'label')} of history" if (known := outcome.runs[0].known) else ""),
    )
    cells = {
        (name, score.label): " / ".join("-" if x is None else f"{x:.2f}" for x in (score.precision, score.recall))
        for name, result in results.items()
        for score in result.classes
    }
    print_table(
        ("class", "trials", *results),
        [
            (brief(score.label, 30), round(score.trials), *(cells.get((n, score.label)) for n in results))
            for score in first.classes[:_CLASSES_SHOWN]
        ],
        "precision / recall" + f" of the {_CLASSES_SHOWN} largest classes" * (len(first.classes) > _CLASSES_SHOWN),
        gap=True,
    )
