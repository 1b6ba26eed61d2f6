"""Learners side by side, on the same orders of trials."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from stream_app.engine import Engine, warm_up
from stream_app.engine.capacity import check_capacity
from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, ClassScore, Defaults, Limits, Output, Prediction
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import BUILT_IN, Learner
from stream_app.replay.orders import Rows, ordered
from stream_app.replay.plugins import resolve
from stream_app.replay.run import replay
from stream_app.replay.steps import dataset_steps
from stream_app.scoring.bounds import Cuts, mistake_bounds
from stream_app.scoring.tally import Tally


@dataclass(frozen=True)
class Result:
    """One learner over all the runs. `mistakes` and `abstained` are means, and `spread` is a standard deviation."""

    trials: int
    mistakes: float
    spread: float
    abstained: float
    runs: list[int]
    bound: float | None
    seconds_per_trial: float
    classes: list[ClassScore]


@dataclass(frozen=True)
class Run:
    """One order of trials, and every learner's answers. None is an abstention."""

    rows: Rows
    answers: dict[str, list[str | None]]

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
    limits: Limits | None = None,
    advance: Callable[[int], None] = lambda trials: None,
) -> Comparison:
    """Run each learner alone on `repeats` orders, seeded from `seed` upward. A vertex's last label row counts."""
    if not dataset.labels:
        raise InputError("there are no labels to compare the learners on; pass --labels FILE")
    kinds = learners if isinstance(learners, Mapping) else resolve(learners)
    limits, graph = limits or Limits(), LabelledGraph.of(dataset)
    for name, kind in kinds.items():
        check_capacity(limits, {name: kind}, graph.vertices, graph.edges, len(graph.classes))
    rows = list(dict(dataset.labels).items())
    runs = [Run(ordered(order, graph, rows, seed + k), {}) for k in range(1 if order == "file" else repeats)]
    bounds = {} if delay else mistake_bounds(graph)

    results = {}
    for name in kinds:
        if name in BUILT_IN:
            warm_up([name])
        pooled, seconds = Tally(1), 0.0
        for run in runs:
            answers = run.answers[name] = []

            def note(output: Output, answers: list[str | None] = answers) -> None:
                if type(output) is Prediction:
                    answers.append(output.label)
                    advance(1)

            engine = Engine(kinds)
            engine.apply(Defaults(learners=[name], limits=limits))
            seconds += replay(engine, dataset_steps(Dataset(dataset.edges, run.rows), DEFAULT_GRAPH, delay), note)
            for answer, (_, label) in zip(answers, run.rows, strict=True):
                pooled.count(answer, label)
        mistakes = [sum(run.wrong(name)) for run in runs]
        results[name] = Result(
            trials=len(rows),
            mistakes=fmean(mistakes),
            spread=stdev(mistakes) if len(runs) > 1 else 0.0,
            abstained=pooled.abstained / len(runs),
            runs=mistakes,
            bound=bounds.get(name),
            seconds_per_trial=seconds / pooled.trials,
            classes=pooled.classes(),
        )
    return Comparison(graph.vertices, graph.edges, graph.components, int(Cuts.of(graph).edges.sum()), results, runs)
