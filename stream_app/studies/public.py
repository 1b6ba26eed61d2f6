"""`compare` and `backtest` for Python callers, who bring files, data frames or plain lists."""

import warnings
from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import Any, Unpack

from msgspec import structs

from stream_app.api.datasets import Table, dataset_of
from stream_app.api.names import Names
from stream_app.api.options import Choice, Options, configuring, learners_by_name
from stream_app.engine import Engine
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, MAX_K, Limits, Settings, duration
from stream_app.learners import Learner
from stream_app.replay.orders import ORDERS
from stream_app.studies import backtesting, comparison

_COLUMNS = "trials", "mistakes", "spread", "abstained", "macro_f1", "calibration", "bound", "seconds_per_trial"


def compare(
    edges: Table | None,
    labels: Table,
    features: Table | None = None,
    *,
    order: str = "random",
    repeats: int = 5,
    seed: int = 0,
    delay: int = 0,
    split: float | None = None,
    timed: bool = False,
    without_features: bool = False,
    **options: Unpack[Options],
) -> list[dict[str, Any]]:
    """The table that `spinestream compare` prints, as a row for each learner, ready for a data frame.

    >>> path, sides = [(k, k + 1) for k in range(99)], {k: k < 50 for k in range(100)}
    >>> [(row["learner"], row["mistakes"]) for row in compare(path, sides, learners="spine", order="file")]
    [('spine', 2.0)]
    """
    if order not in ORDERS or repeats < 1 or delay < 0:
        raise InputError(f"order is one of {', '.join(ORDERS)}; repeats is at least 1, and delay at least 0")
    kinds, settings, limits = _chosen(options, ["auto", "spine", "neighbours", "majority"])
    outcome = comparison.compare(
        dataset_of(edges, labels, features, settings, timed),
        kinds,
        order=order,
        repeats=repeats,
        seed=seed,
        delay=delay,
        split=split,
        without_features=without_features,
        settings=settings,
        limits=limits,
    )
    return [
        {"learner": name, "error": result.mistakes / result.trials} | {key: getattr(result, key) for key in _COLUMNS}
        for name, result in outcome.learners.items()
    ]


def backtest(
    edges: Table,
    labels: Table,
    features: Table | None = None,
    *,
    label_delay: float | str | timedelta = 0,
    every: float | str | timedelta = "7d",
    k: int = 50,
    score_feature: str | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """What `spinestream backtest --json` prints. The keyword `positive` names the class to find."""
    kinds, settings, limits = _chosen(options, ["auto"])
    if settings.positive is None or not 1 <= k <= MAX_K:
        raise InputError(f"a backtest needs positive, the class to find, and a k from 1 to {MAX_K:,}")
    delay, step = (each.total_seconds() if isinstance(each, timedelta) else each for each in (label_delay, every))
    times = duration(delay, "label_delay", zero=True), duration(step, "every")
    plan = backtesting.Plan(kinds, settings, *times, k, score_feature, limits)
    result = backtesting.backtest(backtesting.History(dataset_of(edges, labels, features, settings, True), plan), plan)
    for warning in result["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return result


def _chosen(options: Options, usual: Sequence[Choice]) -> tuple[dict[str, type[Learner]], Settings, Limits]:
    """The learners, the settings and the limits that some keywords ask for."""
    positive: Hashable = options.get("positive")
    if isinstance(positive, bool):  # as a table spells it
        options = options | {"positive": str(positive).lower()}
    event, named = configuring(options, DEFAULT_GRAPH, Names("label")), learners_by_name(options.get("learners", usual))
    kinds = Engine({name: kind for name, kind in named.items() if kind}).learners_named(named)
    return kinds, event.over(Settings()), structs.replace(Limits(), **event.limits or {})
