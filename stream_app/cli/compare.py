"""Run several learners on the same orders of trials, and compare mistakes, bounds and speed."""

import argparse
from statistics import fmean
from typing import TYPE_CHECKING

from stream_app.cli.flags.dataset import add_dataset_arguments, dataset_files
from stream_app.cli.flags.learners import (
    ANY_LEARNER,
    add_limit_argument,
    add_setting_arguments,
    overrides,
)
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.results import (
    add_repeat_arguments,
    add_result_arguments,
    check_standard_output,
)
from stream_app.cli.flags.stream import add_delay_argument
from stream_app.cli.terminal import TERMINAL, formatted, print_json, print_table, shown_bound
from stream_app.errors import brief
from stream_app.inputs.files.figure import check_plot
from stream_app.inputs.files.output import refuse_overwrite, write_csv
from stream_app.inputs.files.summary import count
from stream_app.inputs.run_warnings import SLOW_FROM_VERTICES

if TYPE_CHECKING:
    from stream_app.evaluation.comparison import Comparison

EXAMPLE = (
    "spinestream compare --edges edges.csv --labels labels.csv --repeats 10 --plot mistakes.png"
)

_USUAL_LEARNERS = ("auto", "spine", "pounce", "harmonic", "neighbours", "majority")
_LEARNERS_FOR_CHANGING_LABELS = ("auto", "specialists", "spine", "majority")
_CLASSES_SHOWN = 20
_TRIAL_COLUMNS = ("run", "learner", "trial", "vertex", "label", "prediction", "mistakes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--learner",
        action="append",
        metavar="NAME",
        help=f"{ANY_LEARNER}; repeatable "
        f"(default: {', '.join(_USUAL_LEARNERS)}, "
        f"less the slow ones from {SLOW_FROM_VERTICES:,} vertices)",
    )
    parser.add_argument(
        "--order",
        choices=("random", "file", "breadth-first", "adversarial"),
        default="random",
        help="default: random",
    )
    add_repeat_arguments(parser, default_repeats=5)
    add_delay_argument(parser)
    parser.add_argument(
        "--split",
        type=float,
        metavar="SHARE",
        help="learn this share of the labels as history, and predict the rest",
    )
    parser.add_argument(
        "--splits",
        metavar="FILE",
        help="a table of vertices, with a column of train, val and test for each run",
    )
    parser.add_argument(
        "--learn-val", action="store_true", help="with --splits, learn val as well as train"
    )
    parser.add_argument(
        "--labels-per-class",
        type=at_least(1),
        metavar="N",
        help="learn this many labels of each class as history, and predict the rest",
    )
    parser.add_argument(
        "--timed", action="store_true", help="add the edges in time order, as replay --timed does"
    )
    parser.add_argument(
        "--without-features",
        action="store_true",
        help="also run each learner that reads features without them",
    )
    add_result_arguments(parser)
    parser.add_argument(
        "--out", metavar="FILE", help="write CSV with a row for each trial of each learner and run"
    )
    add_limit_argument(parser)
    add_setting_arguments(parser)
    add_dataset_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.evaluation.from_files import compare_files
    from stream_app.evaluation.plots import plot_mistakes

    check_plot(args.plot)
    check_standard_output(args)
    refuse_overwrite(args.out, args.splits)
    asked = overrides(args)
    labels_change = asked.as_context().labels_change
    comparison = compare_files(
        dataset_files(args),
        asked,
        TERMINAL,
        usual_learners=_LEARNERS_FOR_CHANGING_LABELS if labels_change else _USUAL_LEARNERS,
        order=args.order,
        repeats=args.repeats,
        seed=args.seed,
        delay=args.delay,
        split=args.split,
        splits_file=args.splits,
        labels_per_class=args.labels_per_class,
        learn_val=args.learn_val,
        timed=args.timed,
        without_features=args.without_features,
    )
    if args.json:
        print_json(_as_json(comparison, args))
    elif args.out != "-":
        if args.splits or args.labels_per_class:
            _print_accuracies(comparison)
        else:
            _print_learners(comparison)
        _print_classes(comparison)
    if args.out:
        write_csv(args.out, _TRIAL_COLUMNS, comparison.trial_rows())
    if args.plot:
        plot_mistakes(comparison, args.plot)


def _as_json(comparison: "Comparison", args: argparse.Namespace) -> dict[str, object]:
    return {
        "vertices": comparison.vertices,
        "edges": comparison.edges,
        "components": comparison.components,
        "cut": comparison.cut,
        "learners": comparison.learners,
        "warnings": comparison.warnings,
        "seed": args.seed,
        "delay": args.delay,
        "split": args.split,
        "splits": args.splits,
        "labels_per_class": args.labels_per_class,
        "learn_val": args.learn_val,
        "order": comparison.order,
        "repeats": len(comparison.runs),
    }


def _print_learners(comparison: "Comparison") -> None:
    first_run = comparison.runs[0]
    title = (
        f"{count(comparison.vertices, 'vertex')}, {count(comparison.edges, 'edge')}, "
        f"cut {comparison.cut:,}; {count(len(comparison.runs), 'run')} "
        f"of {count(len(first_run.rows), 'trial')} in {comparison.order} order"
    )
    if first_run.known:
        title += f", after {count(len(first_run.known), 'label')} of history"
    header = (
        "learner",
        "mistakes",
        "spread",
        "error",
        "macro-F1",
        "calibration",
        "abstained",
        "bound",
        "µs a trial",
    )
    rows = [
        (
            name,
            f"{result.mistakes:,.1f}",
            f"{result.spread:,.1f}",
            f"{result.error:.1%}",
            f"{result.macro_f1:.3f}",
            formatted(result.calibration, ".3f"),
            result.abstained,
            shown_bound(result.bound, result.trials),
            f"{result.seconds_per_trial * 1e6:,.0f}",
        )
        for name, result in comparison.learners.items()
    ]
    print_table(header, rows, title)


def _print_accuracies(comparison: "Comparison") -> None:
    """The table as papers give it: means and standard deviations over the runs, in per cent."""
    runs = comparison.runs
    known = round(fmean(len(run.known) for run in runs))
    tested = round(fmean(len(run.rows) for run in runs))
    title = (
        f"{count(len(runs), 'run')}, learning {count(known, 'label')} and testing on {tested:,}; "
        "per cent, mean ± standard deviation"
    )
    has_areas = any(result.roc_auc is not None for result in comparison.learners.values())
    header = ["learner", "accuracy", "ROC AUC", "macro-F1", "abstained"]
    if not has_areas:
        header.remove("ROC AUC")
    rows = []
    for name, result in comparison.learners.items():
        row = [name, _per_cent(result.accuracy, result.accuracy_spread)]
        if result.roc_auc is not None and result.roc_auc_spread is not None:
            row.append(_per_cent(result.roc_auc, result.roc_auc_spread))
        row.append(f"{100 * result.macro_f1:.2f}")
        row.append(f"{100 * result.abstained / result.trials:.2f}")
        rows.append(row)
    print_table(header, rows, title)


def _per_cent(mean: float, spread: float) -> str:
    return f"{100 * mean:.2f} ± {100 * spread:.2f}"


def _print_classes(comparison: "Comparison") -> None:
    """A row for each class, with each learner's precision and recall."""
    learners = comparison.learners
    cells = {}
    for name, result in learners.items():
        for score in result.classes:
            precision = formatted(score.precision, ".2f") or "-"
            recall = formatted(score.recall, ".2f") or "-"
            cells[name, score.label] = f"{precision} / {recall}"
    classes = next(iter(learners.values())).classes
    rows = []
    for score in classes[:_CLASSES_SHOWN]:
        by_learner = [cells.get((name, score.label)) for name in learners]
        rows.append([brief(score.label, 30), round(score.trials), *by_learner])
    title = "precision / recall"
    if len(classes) > _CLASSES_SHOWN:
        title += f" of the {_CLASSES_SHOWN} largest classes"
    print_table(["class", "trials", *learners], rows, title, gap=True)
