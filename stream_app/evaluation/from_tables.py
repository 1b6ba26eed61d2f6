"""`compare` and `backtest` for Python callers, who bring paths, data frames or plain lists."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, Unpack, get_args

from msgspec import structs

from stream_app.api.arguments import shown
from stream_app.api.given_splits import splits_of
from stream_app.api.options import (
    OptionsWithFiles,
    PredictorOptions,
    configure_event,
    learners_by_name,
    split_options,
)
from stream_app.api.table_keywords import FileKeywords
from stream_app.api.tables import TableLike, dataset_of
from stream_app.api.value_texts import ValueTexts
from stream_app.engine import Engine
from stream_app.errors import InputError
from stream_app.evaluation import backtesting, comparison
from stream_app.evaluation.plots import plot_backtest
from stream_app.events import DEFAULT_GRAPH, MAX_K, Limits, Settings, duration
from stream_app.inputs.files.figure import check_plot
from stream_app.inputs.files.output import refuse_overwrite
from stream_app.inputs.orders import ORDERS
from stream_app.learners import Learner

_RESULT_COLUMNS = (
    "error",
    "trials",
    "mistakes",
    "spread",
    "abstained",
    "macro_f1",
    "calibration",
    "bound",
    "seconds_per_trial",
    "accuracy",
    "accuracy_spread",
    "roc_auc",
    "roc_auc_spread",
)


def compare(
    edges: TableLike | None,
    labels: TableLike,
    features: TableLike | None = None,
    *,
    order: str = "random",
    repeats: int = 5,
    seed: int = 0,
    delay: int = 0,
    split: float | None = None,
    splits: Any = None,
    labels_per_class: int | None = None,
    learn_val: bool = False,
    timed: bool = False,
    without_features: bool = False,
    **options: Unpack[OptionsWithFiles],
) -> list[dict[str, Any]]:
    """The table that `spinestream compare` prints, as a row for each learner.

    >>> path = [(k, k + 1) for k in range(99)]
    >>> sides = {k: k < 50 for k in range(100)}
    >>> [row] = compare(path, sides, learners="spine", order="file")
    >>> row["learner"], row["mistakes"]
    ('spine', 2.0)
    """
    if order not in ORDERS or repeats < 1 or delay < 0:
        raise InputError(
            f"order is one of {', '.join(ORDERS)}; repeats is at least 1, and delay at least 0"
        )
    tables, other_options = split_options(options, FileKeywords)
    settings, limits = _settings_and_limits(other_options)
    learners = _learners(options, usual=["auto", "spine", "neighbours", "majority"])
    outcome = comparison.compare(
        dataset_of(edges, labels, features, settings, timed=timed, options=tables),
        learners,
        order=order,
        repeats=repeats,
        seed=seed,
        delay=delay,
        split=split,
        splits=() if splits is None else splits_of(splits),
        labels_per_class=labels_per_class,
        learn_val=learn_val,
        without_features=without_features,
        settings=settings,
        limits=limits,
    )
    for warning in outcome.warnings:
        warnings.warn(warning, stacklevel=2)
    rows = []
    for name, result in outcome.learners.items():
        columns = {column: getattr(result, column) for column in _RESULT_COLUMNS}
        rows.append({"learner": name, **columns})
    return rows


def backtest(
    edges: TableLike,
    labels: TableLike,
    features: TableLike | None = None,
    *,
    label_delay: float | str | timedelta = 0,
    every: float | str | timedelta = "7d",
    k: int = 50,
    score_feature: str | None = None,
    judge: backtesting.Judged = "all",
    horizon: float | str | timedelta | None = None,
    scores: str | os.PathLike[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    **options: Unpack[OptionsWithFiles],
) -> dict[str, Any]:
    """What `spinestream backtest --json` prints.

    The keyword `positive` names the class to find, and may be left out if 30 or more labels are all
    of that class. If the labels are a sample of the vertices, pass `judge="labelled"`.

    With a `horizon`, only the cases confirmed that soon after a ranking count. `scores` is the path
    of a CSV file to write every score to, and `plot` that of a picture of the results.
    """
    tables, other_options = split_options(options, FileKeywords)
    settings, limits = _settings_and_limits(other_options)
    learners = _learners(options, usual=["auto"])
    if not 1 <= k <= MAX_K:
        raise InputError(f"k is {k}; a backtest needs one from 1 to {MAX_K:,}")
    if judge not in get_args(backtesting.Judged):
        raise InputError(f"judge is {shown(judge)}; give 'all' or 'labelled'")
    delay_seconds = _seconds(label_delay, "label_delay", zero=True)
    every_seconds = _seconds(every, "every", zero=False)
    horizon_seconds = None if horizon is None else _seconds(horizon, "horizon", zero=False)
    scores_path = _output_path(scores, "scores")
    plot_path = _output_path(plot, "plot")
    check_plot(plot_path)
    paths = [table for table in (edges, labels, features) if isinstance(table, str | os.PathLike)]
    refuse_overwrite(scores_path, *paths)
    tables = tables._replace(
        labels=replace(tables.labels, may_lack_times=delay_seconds > 0),
        features=replace(tables.features, score=score_feature),
    )
    dataset = dataset_of(edges, labels, features, settings, timed=True, options=tables)
    if settings.positive is None:
        settings = structs.replace(settings, positive=dataset.sole_class())
    if settings.positive is None:
        raise InputError("a backtest needs positive, the class to find")
    plan = backtesting.BacktestPlan(
        learners=learners,
        settings=settings,
        limits=limits,
        label_delay=delay_seconds,
        every=every_seconds,
        k=k,
        score_feature=score_feature,
        judge=judge,
        horizon=horizon_seconds,
        scores_file=scores_path,
    )
    result = backtesting.backtest(dataset, plan)
    for warning in result["warnings"]:
        warnings.warn(warning, stacklevel=2)
    if plot_path is not None:
        plot_backtest(result, plot_path)
    return result


def _output_path(path: object, keyword: str) -> str | None:
    if path is None:
        return None
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{keyword} is {shown(path)}; give the path of a file to write")
    return os.fsdecode(path)


def _seconds(time: float | str | timedelta, keyword: str, zero: bool) -> float:
    if isinstance(time, timedelta):
        time = time.total_seconds()
    return duration(time, keyword, zero=zero)


def _settings_and_limits(options: PredictorOptions) -> tuple[Settings, Limits]:
    positive = options.get("positive")
    if isinstance(positive, bool):  # a table spells it true or false
        options = options | {"positive": str(positive).lower()}
    event = configure_event(options, DEFAULT_GRAPH, ValueTexts("label"))
    return event.over(Settings()), Limits(**(event.limits or {}))


def _learners(options: PredictorOptions, usual: Sequence[str]) -> dict[str, type[Learner]]:
    chosen = learners_by_name(options.get("learners", usual))
    plugins = {name: learner for name, learner in chosen.items() if learner is not None}
    return Engine(plugins).learners_named(chosen)
