"""`positive` without `labelling`, on mixes of cases and cleared vertices and on fair samples."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.graphs import Rows, halves, loaded_engine, real, trained_auto
from benchmarks.measure import print_figure, print_rows
from benchmarks.suites.positives import TASKS
from stream_app.engine import Engine
from stream_app.engine.predictions import predict_all
from stream_app.events import DEFAULT_GRAPH, Label, Query
from stream_app.graph.edges import Dataset


def answers(engine: Engine, rows: Rows) -> tuple[list[str | None], np.ndarray]:
    """The label and the score of each row's vertex."""
    state = engine.graphs[DEFAULT_GRAPH]
    vertices = [vertex for vertex, _ in rows]
    labels, _, scores = predict_all(state.graph, state.trials.served, vertices)
    return labels, np.nan_to_num(scores)


def mixes(dataset: Dataset, positive: str) -> dict[str, Rows]:
    """The cases in the first half of the labels, with some of its other vertices cleared."""
    known, _ = halves(dataset.labels)
    cases = [(vertex, label) for vertex, label in known if label == positive]
    others = [(vertex, "clear") for vertex, label in known if label != positive]
    engine = trained_auto(dataset, cases, labelling="positive-only", positive=positive)
    _, scores = answers(engine, others)
    queue = [others[index] for index in np.argsort(-scores, kind="stable")]
    return {
        "no clears": cases,
        "one": cases + others[:1],
        "queue, a quarter": cases + queue[: len(cases) // 4],
        "queue, twice": cases + queue[: 2 * len(cases)],
        "random, as many": cases + others[: len(cases)],
        "all": known,
    }


def on_second_half(dataset: Dataset, positive: str, known: Rows) -> dict[str, object]:
    """Learn some labels, and judge the answers for the second half of the vertices.

    The average precision is a ratio to that under `positive-only`. The number of vertices called
    positive is a ratio to the true number.
    """
    _, rest = halves(dataset.labels)
    truth = [label == positive for _, label in rest]
    engine = trained_auto(dataset, known, positive=positive)
    reference = trained_auto(dataset, known, labelling="positive-only", positive=positive)
    labels, scores = answers(engine, rest)
    _, reference_scores = answers(reference, rest)
    precision = average_precision_score(truth, scores)
    reference_precision = average_precision_score(truth, reference_scores)
    return {
        "precision ratio": precision / reference_precision,
        "called ratio": labels.count(positive) / sum(truth),
        "probability": engine.graphs[DEFAULT_GRAPH].score_is_probability,
    }


def streamed(dataset: Dataset, positive: str, **settings: object) -> tuple[int, float]:
    """The mistakes over all trials, and the Brier score of those scores that are probabilities."""
    engine = loaded_engine(dataset, "auto", positive=positive, **settings)
    errors = []
    for vertex, label in dataset.labels:
        answer = engine.apply(Query(vertex))[0]
        if answer.score_is_probability and answer.score is not None:
            errors.append((answer.score - (label == positive)) ** 2)
        engine.apply(Label(vertex, label))
    return engine.counts(DEFAULT_GRAPH)[0].mistakes, float(np.mean(errors))


def run() -> None:
    mix_rows = []
    fair_rows = []
    for name, positive in TASKS.items():
        dataset = real(name)
        for mix, known in mixes(dataset, positive).items():
            mix_rows.append(
                {"task": name, "clears": mix, **on_second_half(dataset, positive, known)}
            )
        is_fair_sample = len(dataset.labels) == len(dataset.edges.ids)
        if is_fair_sample:
            mistakes, brier = streamed(dataset, positive)
            fixed_mistakes, fixed_brier = streamed(dataset, positive, labelling="fixed")
            fair_rows.append(
                {
                    "task": name,
                    "mistakes": mistakes,
                    "Brier": brier,
                    "mistakes under fixed": fixed_mistakes,
                    "Brier under fixed": fixed_brier,
                }
            )
    print_rows(mix_rows)
    print_rows(fair_rows)
    least_precision = min(row["precision ratio"] for row in mix_rows)
    most_called = max(row["called ratio"] for row in mix_rows)
    most_mistakes = max(row["mistakes"] / row["mistakes under fixed"] for row in fair_rows)
    print_figure("the least precision, to positive-only's", least_precision, at_least=0.95)
    print_figure("the most called positive, to the true number", most_called, at_most=2)
    print_figure("the most mistakes, to fixed", most_mistakes, at_most=1.03)
