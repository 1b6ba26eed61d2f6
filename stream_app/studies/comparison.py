"""Learners side by side, on the same orders of trials."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import fmean, stdev

from stream_app.engine import Engine, warm_up
from stream_app.engine.capacity import check_capacity
from stream_app.errors import EventError, InputError
from stream_app.events import DEFAULT_GRAPH, ClassScore, Defaults, Limits, Output, Prediction, Query, Rejected, Settings
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import BUILT_IN, Learner
from stream_app.replay.orders import Rows, ordered
from stream_app.replay.plugins import resolve
from stream_app.replay.run import replay
from stream_app.replay.steps import Step, dataset_steps, timed_steps
from stream_app.scoring.bounds import Cuts, mistake_bounds
from stream_app.scoring.quality import MeanScore, calibration_error, macro_f1, per_run
from stream_app.scoring.tally import Tally

BARE = " without features"  # added to a learner's name


@dataclass(frozen=True)
class Result:
    """One learner. The counts are means over the runs, and `spread` is the standard deviation of the mistakes.

    Only `class_totals` is summed over the runs. A learner that gives no confidence has no `calibration`.
    """

    trials: int
    mistakes: float
    spread: float
    abstained: float
    runs: list[int]
    bound: float | None
    seconds_per_trial: float
    macro_f1: float
    calibration: float | None
    classes: list[MeanScore]
    class_totals: list[ClassScore]


@dataclass(frozen=True)
class Run:
    """One order of trials, the labels known before them, and every learner's answers. None is an abstention."""

    rows: Rows
    known: Rows
    answers: dict[str, list[str | None]] = field(default_factory=dict)

    def wrong(self, learner: str) -> Iterator[bool]:
        return (answer != label for answer, (_, label) in zip(self.answers[learner], self.rows, strict=True))


@dataclass(frozen=True)
class Comparison:
    """`cut` counts the edges whose ends have different labels."""

    vertices: int
    edges: int
    components: int
    cut: int
    learners: dict[str, Result]
    runs: list[Run]


def compare(
    dataset: Dataset,
    learners: Sequence[str] | Mapping[str, type[Learner]],
    *,
    order: str = "random",
    repeats: int = 1,
    seed: int = 0,
    delay: int = 0,
    split: float | None = None,
    without_features: bool = False,
    settings: Settings | None = None,
    limits: Limits | None = None,
    advance: Callable[[int], None] = lambda trials: None,
) -> Comparison:
    """Run each learner alone on `repeats` orders, seeded from `seed` upward, or once where the order is given.

    With `split`, that share of each order is history, and the rest is predicted with no further label. With
    `without_features`, each learner that reads them also runs without.
    """
    settings, limits = settings or Settings(), limits or Limits()
    order = order_of(dataset, settings, order)
    _check(dataset, settings, order, split, delay)
    kinds, graph = learners if isinstance(learners, Mapping) else resolve(learners), LabelledGraph.of(dataset)
    for name, kind in kinds.items() if settings.edge_lifetime is None else ():
        check_capacity(limits, {name: kind}, graph.vertices, graph.edges, len(graph.classes))
    runs = [_run(dataset, graph, order, seed + k, split) for k in range(1 if order in ("file", "time") else repeats)]
    as_proved = order != "time" and not (delay or split or settings.link or settings.reads_time)
    bounds = mistake_bounds(graph) if as_proved else {}

    results = {}
    for title, name in entrants(kinds, without_features and bool(dataset.features)).items():
        own = dataset if title == name else replace(dataset, features=())
        if name in BUILT_IN:
            warm_up([name], features=bool(own.features), labelling=settings.labelling)
        predictions, seconds = [], 0.0
        for run in runs:
            (engine := Engine(kinds)).apply(Defaults(learners=[name], limits=limits, settings=settings))
            answers, took = _answers(engine, _steps(own, run, order, delay), advance)
            run.answers[title], seconds = [answer.label for answer in answers], seconds + took
            predictions += answers
        results[title] = _result(title, runs, predictions, seconds, bounds.get(name))
    return Comparison(graph.vertices, graph.edges, graph.components, int(Cuts.of(graph).edges.sum()), results, runs)


def order_of(dataset: Dataset, settings: Settings, asked: str) -> str:
    """The order that is used: "time" where there are times or labels change, whatever was asked."""
    timed = dataset.edge_times is not None or dataset.label_times is not None or settings.labelling == "changing"
    return "time" if timed else asked


def entrants(kinds: Mapping[str, type[Learner]], without_features: bool) -> dict[str, str]:
    """The title of each row of the table, and its learner."""
    twice = [name for name, kind in kinds.items() if kind.reads_features and without_features]
    return {name + end: name for name in kinds for end in (("", BARE) if name in twice else ("",))}


def _check(dataset: Dataset, settings: Settings, order: str, split: float | None, delay: int) -> None:
    if not dataset.labels:
        raise InputError("there are no labels to compare the learners on; pass --labels FILE")
    if settings.labelling == "positive-only":
        raise InputError("positives alone give no mistakes to count; use backtest")
    if split is not None and not 0 < split < 1:
        raise InputError(f"the split {split:g} is not a share between 0 and 1, such as 0.8")
    if split is not None and (delay or order == "time"):
        raise InputError("a split goes with neither a delay nor time order; backtest is the test for data in time")


def _run(dataset: Dataset, graph: LabelledGraph, order: str, seed: int, split: float | None) -> Run:
    if order == "time":
        steps = (
            timed_steps(dataset, history=True) if dataset.label_times is None and dataset.edge_times is not None else ()
        )
        arrivals = [(event.vertex, event.label) for event, _ in steps if hasattr(event, "label")]  # type: ignore[union-attr]
        return Run(arrivals or dataset.labels, [])  # type: ignore[arg-type]
    rows = ordered(order, graph, list(dict(dataset.labels).items()), seed)
    known = 0 if split is None else min(len(rows) - 1, max(1, round(split * len(rows))))
    return Run(rows[known:], rows[:known])


def _steps(dataset: Dataset, run: Run, order: str, delay: int) -> Iterator[Step]:
    if run.known:
        queries = ((Query(vertex, scored=False), "the test") for vertex, _ in run.rows)
        return chain(dataset_steps(replace(dataset, labels=run.known), history=True), queries)
    if order == "time" and dataset.edge_times is not None:
        return timed_steps(dataset, DEFAULT_GRAPH, delay)
    return dataset_steps(replace(dataset, labels=run.rows), DEFAULT_GRAPH, delay)


def _answers(engine: Engine, steps: Iterator[Step], advance: Callable[[int], None]) -> tuple[list[Prediction], float]:
    answers = []

    def note(output: Output) -> None:
        if type(output) is Prediction:
            answers.append(output)
            advance(1)
        elif type(output) is Rejected:
            raise EventError(f"{output.where}: {output.reason}")

    return answers, replay(engine, steps, note)


def _result(title: str, runs: list[Run], answers: list[Prediction], seconds: float, bound: float | None) -> Result:
    truth, pooled = [label for run in runs for _, label in run.rows], Tally(1)
    pooled.count_all([answer.label for answer in answers], truth)
    sure = [
        (a.confidence, a.label == label) for a, label in zip(answers, truth, strict=True) if a.confidence is not None
    ]
    mistakes, classes = [sum(run.wrong(title)) for run in runs], pooled.classes()
    return Result(
        trials=len(runs[0].rows),
        mistakes=fmean(mistakes),
        spread=stdev(mistakes) if len(runs) > 1 else 0.0,
        abstained=pooled.abstained / len(runs),
        runs=mistakes,
        bound=bound,
        seconds_per_trial=seconds / pooled.trials,
        macro_f1=macro_f1(classes),
        calibration=calibration_error(sure),
        classes=[per_run(score, len(runs)) for score in classes],
        class_totals=classes,
    )
