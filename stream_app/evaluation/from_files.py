"""The comparison and the backtest, on the files that a command is given."""

from dataclasses import replace
from math import isnan
from typing import Any

from stream_app.errors import InputError
from stream_app.evaluation.backtesting import BacktestPlan, Judged, backtest
from stream_app.evaluation.comparison import Comparison, compare
from stream_app.evaluation.plugins import resolve
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.inputs.files.output import refuse_overwrite
from stream_app.inputs.reporting import Reporter
from stream_app.inputs.run_warnings import SLOW_FROM_VERTICES, say_engine_warnings, warn_if_slow
from stream_app.inputs.splits import read_splits
from stream_app.state.configuration import Overrides
from stream_app.state.learning import read_for_new_graph


def compare_files(
    files: DatasetFiles,
    overrides: Overrides,
    reporter: Reporter,
    *,
    usual_learners: tuple[str, ...],
    order: str,
    repeats: int,
    seed: int,
    delay: int,
    split: float | None,
    splits_file: str | None,
    labels_per_class: int | None,
    learn_val: bool,
    timed: bool,
    without_features: bool,
) -> Comparison:
    """Read the files and run `comparison.compare`.

    If the overrides name no learners, the `usual_learners` run, but for those that would be slow.
    """
    learners = resolve(overrides.learners or usual_learners)
    splits = [] if splits_file is None else read_splits(splits_file)
    dataset, settings = read_for_new_graph(files, overrides, reporter.say, timed=timed)
    vertices = len(dataset.edges.ids)
    if not overrides.learners and vertices >= SLOW_FROM_VERTICES:
        learners = {name: learner for name, learner in learners.items() if not learner.slow}
        reporter.say(
            "pounce and harmonic are slow on a graph of this size, "
            "so they run only if named with --learner"
        )
    warn_if_slow(learners, vertices, reporter.say)
    comparison = compare(
        dataset,
        learners,
        order=order,
        repeats=repeats,
        seed=seed,
        delay=delay,
        split=split,
        splits=splits,
        labels_per_class=labels_per_class,
        learn_val=learn_val,
        without_features=without_features,
        settings=settings,
        limits=overrides.local_limits(),
        reporter=reporter,
    )
    say_engine_warnings(comparison.warnings, reporter.say, leaks_reported=False)
    return comparison


def backtest_files(
    files: DatasetFiles,
    overrides: Overrides,
    reporter: Reporter,
    *,
    label_delay: float,
    every: float,
    k: int,
    judge: Judged,
    horizon: float | None,
    scores_file: str | None,
) -> dict[str, Any]:
    """Read the files in time order and run `backtesting.backtest`. The times are in seconds."""
    refuse_overwrite(scores_file, files.paths)
    learners = resolve(overrides.learners or ["auto"])
    files = replace(
        files, label_options=replace(files.label_options, may_lack_times=label_delay > 0)
    )
    dataset, settings = read_for_new_graph(files, overrides, reporter.say, timed=True)
    if settings.positive is None:
        raise InputError("a backtest needs --positive CLASS, the class to find")
    plan = BacktestPlan(
        learners=learners,
        settings=settings,
        limits=overrides.local_limits(),
        label_delay=label_delay,
        every=every,
        k=k,
        score_feature=files.feature_options.score,
        judge=judge,
        horizon=horizon,
        scores_file=scores_file,
    )
    if dataset.label_times is not None and label_delay and not isnan(dataset.label_times.sum()):
        reporter.say("the labels have times of their own, so --label-delay is not used")
    result = backtest(dataset, plan, reporter)
    say_engine_warnings(result["warnings"], reporter.say, leaks_reported=files.features is not None)
    return result
