"""Learners side by side, on the same orders of trials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import fmean, stdev

from stream_app.engine import Engine, warm_up
from stream_app.engine.applying import replay
from stream_app.engine.capacity import check_capacity
from stream_app.errors import EventError, InputError
from stream_app.evaluation.holdout import Holdout, roc_auc
from stream_app.evaluation.plugins import resolve
from stream_app.events import (
    DEFAULT_GRAPH,
    ClassScore,
    Defaults,
    Label,
    Limits,
    Output,
    Prediction,
    Query,
    Rejected,
    Settings,
)
from stream_app.graph.edges import Dataset, Step
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.orders import ordered
from stream_app.inputs.reporting import SILENT, Advance, Reporter
from stream_app.inputs.splits import Split
from stream_app.inputs.steps import dataset_steps, timed_steps
from stream_app.learners import BUILT_IN, Learner
from stream_app.scoring.bounds import Cuts, mistake_bounds
from stream_app.scoring.mistake_counts import MistakeCounts
from stream_app.scoring.quality import MeanScore, calibration_error, macro_f1, per_run

_ORDERS_WITHOUT_A_SEED = ("file", "time")


@dataclass(frozen=True)
class LearnerResult:
    """How one learner did. The counts are means over the runs, but `class_totals` are sums.

    `runs` has each run's mistakes, and `spread` is their standard deviation. A learner that gives
    no confidence has no `calibration`. `accuracy` and `roc_auc` are means over the runs, each with
    its standard deviation. There is a `roc_auc` only where labels of two classes are held out.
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
    error: float
    accuracy: float
    accuracy_spread: float
    roc_auc: float | None
    roc_auc_spread: float | None


@dataclass(frozen=True)
class TrialOrder:
    """One run: its trials as (vertex, label), and the labels that are `known` before them.

    `answers` has each learner's label for each trial, where None is an abstention.
    """

    rows: list[tuple[str, str]]
    known: list[tuple[str, str]]
    answers: dict[str, list[str | None]] = field(default_factory=dict)

    def wrong(self, learner: str) -> Iterator[bool]:
        """Whether the learner was wrong, for each trial."""
        for answer, (_, label) in zip(self.answers[learner], self.rows, strict=True):
            yield answer != label


@dataclass(frozen=True)
class Comparison:
    """The graph's size, each learner's result, and the runs in the `order` that was used.

    `cut` counts the edges whose ends have different labels. `warnings` say why a learner withheld
    its answers.
    """

    vertices: int
    edges: int
    components: int
    cut: int
    learners: dict[str, LearnerResult]
    runs: list[TrialOrder]
    warnings: list[str]
    order: str

    def trial_rows(self) -> Iterator[tuple[int, str, int, str, str, str | None, int]]:
        """Run, learner, trial, vertex, label, prediction and mistakes so far, for each trial."""
        for number, run in enumerate(self.runs):
            for learner, answers in run.answers.items():
                mistakes = 0
                trials = zip(run.rows, answers, strict=True)
                for trial, ((vertex, label), answer) in enumerate(trials, 1):
                    if answer != label:
                        mistakes += 1
                    yield number, learner, trial, vertex, label, answer, mistakes


def compare(
    dataset: Dataset,
    learners: Sequence[str] | Mapping[str, type[Learner]],
    *,
    order: str = "random",
    repeats: int = 1,
    seed: int = 0,
    delay: int = 0,
    split: float | None = None,
    splits: Sequence[Split] = (),
    labels_per_class: int | None = None,
    learn_val: bool = False,
    without_features: bool = False,
    settings: Settings | None = None,
    limits: Limits | None = None,
    reporter: Reporter = SILENT,
) -> Comparison:
    """Run each learner alone on `repeats` orders, seeded from `seed` upward.

    There is one run in file order. If edges come or expire in time, or labels change, there is one
    run in time order, whatever `order` is.

    With `split`, that share of each order is history, and the rest is predicted with no further
    label. `labels_per_class` takes the first of each class instead. With `splits`, there is one run
    for each: see `Holdout`.

    With `without_features`, each learner that reads features also runs without them.
    """
    settings = settings or Settings()
    limits = limits or Limits()
    if _needs_time_order(dataset, settings):
        order = "time"
    else:
        dataset = replace(dataset, label_times=None)  # each vertex has one trial, of its last label
    holdout = Holdout(split, labels_per_class, splits, learn_val)
    _check(dataset, settings, order, holdout, delay)
    classes = learners if isinstance(learners, Mapping) else resolve(learners)
    graph = LabelledGraph.of(dataset)
    holdout.check_vertices(graph.index)
    if settings.edge_lifetime is None:  # otherwise the graph never holds all the edges
        for name in classes:
            alone = {name: classes[name]}
            check_capacity(limits, alone, graph.vertices, graph.edges, len(graph.classes))

    if splits:
        repeats = len(splits)
    elif order in _ORDERS_WITHOUT_A_SEED:
        repeats = 1
    runs = [_trial_order(dataset, graph, order, seed, holdout, run) for run in range(repeats)]
    # The bounds are proved for a fixed graph, where each label follows its query at once.
    bounds_hold = not (
        order == "time" or delay or holdout.applies or settings.link or settings.reads_time
    )
    bounds = mistake_bounds(graph) if bounds_hold else {}

    positive = _one_of_two_classes(dataset, settings)
    variants = list(_variants(dataset, classes, without_features))
    results = {}
    warnings: list[str] = []
    total_trials = len(variants) * sum(len(run.rows) for run in runs)
    with reporter.progress("trials", total_trials) as advance:
        for title, name, own_dataset in variants:
            if name in BUILT_IN:  # compile first, so that the seconds are the trials' own
                warm_up([name], features=bool(own_dataset.features), labelling=settings.labelling)
            predictions = []
            areas = []
            seconds = 0.0
            bound = bounds.get(name)
            for run in runs:
                engine = Engine(classes)
                engine.apply(Defaults(learners=[name], limits=limits, settings=settings))
                steps = _steps(own_dataset, run, order, delay)
                answers, run_seconds = _replay(engine, steps, advance)
                run.answers[title] = [answer.label for answer in answers]
                predictions += answers
                if run.known and positive is not None:
                    areas.append(roc_auc(run.known, run.rows, answers, positive))
                seconds += run_seconds
                trials = engine.graphs[DEFAULT_GRAPH].trials
                if not trials.prompt:  # no bound allows for a label that was withheld
                    bound = None
                if settings.rules.labels_are_cases:
                    warnings += trials.served.warnings()
            results[title] = _learner_result(title, runs, predictions, areas, seconds, bound)
    return Comparison(
        vertices=graph.vertices,
        edges=graph.edges,
        components=graph.components,
        cut=int(Cuts.of(graph).edges.sum()),
        learners=results,
        runs=runs,
        warnings=list(dict.fromkeys(warnings)),
        order=order,
    )


def _needs_time_order(dataset: Dataset, settings: Settings) -> bool:
    edges_expire_between_labels = (
        dataset.label_times is not None and settings.edge_lifetime is not None
    )
    edges_come_in_time = dataset.edge_times is not None
    return edges_come_in_time or edges_expire_between_labels or settings.rules.labels_change


def _one_of_two_classes(dataset: Dataset, settings: Settings) -> str | None:
    """The class whose scores give the ROC AUC, if there are two."""
    classes = {label for _, label in dataset.labels}
    if len(classes) != 2:
        return None
    if settings.positive is None:
        return max(classes)
    return settings.positive if settings.positive in classes else None


def _check(dataset: Dataset, settings: Settings, order: str, holdout: Holdout, delay: int) -> None:
    if not dataset.labels:
        raise InputError("there are no labels to compare the learners on; pass --labels FILE")
    rules = settings.rules
    all_positive = all(label == settings.positive for _, label in dataset.labels)
    if not rules.predicts_labels or (rules.labels_are_cases and all_positive):
        raise InputError("positives alone give no mistakes to count; use backtest")
    if holdout.applies and (delay or order == "time"):
        raise InputError(
            "a split goes with neither a delay nor time order; "
            "backtest is the test for data in time"
        )


def _variants(
    dataset: Dataset, learners: Mapping[str, type[Learner]], without_features: bool
) -> Iterator[tuple[str, str, Dataset]]:
    """For each row of the results: its title, its learner's name and the dataset that it gets."""
    for name, learner_class in learners.items():
        yield name, name, dataset
        if without_features and dataset.features and learner_class.reads_features:
            yield f"{name} without features", name, replace(dataset, features=())


def _trial_order(
    dataset: Dataset, graph: LabelledGraph, order: str, seed: int, holdout: Holdout, run: int
) -> TrialOrder:
    if order == "time":
        return TrialOrder(_labels_in_time_order(dataset), known=[])
    latest_labels = list(dict(dataset.labels).items())
    rows = ordered(order, graph, latest_labels, seed + run)
    known, test = holdout.divide(rows, run)
    return TrialOrder(test, known)


def _labels_in_time_order(dataset: Dataset) -> list[tuple[str, str]]:
    if dataset.label_times is not None or dataset.edge_times is None:
        return dataset.labels
    # A label without a time comes with its vertex's first edge.
    return [
        (event.vertex, event.label)
        for event, _ in timed_steps(dataset, history=True)
        if isinstance(event, Label) and event.label is not None
    ]


def _steps(dataset: Dataset, run: TrialOrder, order: str, delay: int) -> Iterator[Step]:
    if run.known:
        history = dataset_steps(replace(dataset, labels=run.known), history=True)
        queries = ((Query(vertex, scored=False), "the test") for vertex, _ in run.rows)
        return chain(history, queries)
    if order == "time" and dataset.edge_times is not None:
        return timed_steps(dataset, DEFAULT_GRAPH, delay)
    return dataset_steps(replace(dataset, labels=run.rows), DEFAULT_GRAPH, delay)


def _replay(
    engine: Engine, steps: Iterator[Step], advance: Advance
) -> tuple[list[Prediction], float]:
    """The predictions, and the seconds that the trials took. A refused row raises `EventError`."""
    predictions = []

    def take_output(output: Output) -> None:
        if type(output) is Prediction:
            predictions.append(output)
            advance(1)
        elif type(output) is Rejected:
            raise EventError(f"{output.where}: {output.reason}")

    seconds = replay(engine, steps, take_output)
    return predictions, seconds


def _learner_result(
    title: str,
    runs: list[TrialOrder],
    predictions: list[Prediction],
    areas: list[float | None],
    seconds: float,
    bound: float | None,
) -> LearnerResult:
    truth = [label for run in runs for _, label in run.rows]
    pooled = MistakeCounts(1)
    pooled.count_all([prediction.label for prediction in predictions], truth)
    confidence_and_correctness = [
        (prediction.confidence, prediction.label == label)
        for prediction, label in zip(predictions, truth, strict=True)
        if prediction.confidence is not None
    ]
    mistakes = [sum(run.wrong(title)) for run in runs]
    accuracies = [1 - wrong / len(run.rows) for wrong, run in zip(mistakes, runs, strict=True)]
    known_areas = [area for area in areas if area is not None]
    has_areas = len(known_areas) == len(runs)
    trials = len(truth) / len(runs)  # fixed splits may differ in size
    class_totals = pooled.classes()
    return LearnerResult(
        trials=round(trials),
        mistakes=fmean(mistakes),
        spread=_spread(mistakes),
        abstained=pooled.abstained / len(runs),
        runs=mistakes,
        bound=bound,
        seconds_per_trial=seconds / pooled.trials,
        macro_f1=macro_f1(class_totals),
        calibration=calibration_error(confidence_and_correctness),
        classes=[per_run(score, len(runs)) for score in class_totals],
        class_totals=class_totals,
        error=fmean(mistakes) / trials,
        accuracy=fmean(accuracies),
        accuracy_spread=_spread(accuracies),
        roc_auc=fmean(known_areas) if has_areas else None,
        roc_auc_spread=_spread(known_areas) if has_areas else None,
    )


def _spread(figures: Sequence[float]) -> float:
    return stdev(figures) if len(figures) > 1 else 0.0
