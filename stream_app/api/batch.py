"""Answers for a whole graph at once: a prediction for every open vertex, or a ranking."""

from collections.abc import Collection, Iterator, Mapping
from math import inf, isnan, nan
from typing import NamedTuple

from stream_app.engine import Engine
from stream_app.engine.answers import open_vertices
from stream_app.engine.graph_state import GraphState
from stream_app.engine.predictions import predict_all
from stream_app.errors import InputError, brief
from stream_app.events import DEFAULT_GRAPH, Defaults, Rank, Ranking, Settings
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.inputs.files.summary import count
from stream_app.inputs.reporting import Reporter
from stream_app.learners import Learner
from stream_app.state.configuration import Overrides
from stream_app.state.learning import learn_dataset, read_for_new_graph

_BLOCK_VERTICES = 50_000  # enough to keep many cores busy


class PredictionRow(NamedTuple):
    """One vertex's prediction. There is a `score` only if the graph has a positive class."""

    vertex: str
    label: str | None
    confidence: float | None
    score: float | None


def learn_for_prediction(
    files: DatasetFiles,
    learners: Mapping[str, type[Learner]],
    overrides: Overrides,
    reporter: Reporter,
    seed: int = 0,
) -> GraphState:
    """A new graph that has learned some files. `seed` shuffles the labels."""
    dataset, settings = read_for_new_graph(files, overrides, reporter.say)
    _check_labels(dataset, settings)
    engine = Engine(learners)
    limits = overrides.local_limits()
    engine.apply(Defaults(learners=list(learners), limits=limits, settings=settings))
    learn_dataset(engine, dataset, DEFAULT_GRAPH, reporter, seed=seed)
    return engine.graphs[DEFAULT_GRAPH]


def prediction_rows(
    state: GraphState, reporter: Reporter, kind: str | None = None
) -> Iterator[PredictionRow]:
    """A row for each open vertex, or for every vertex if labels change, in order of id.

    The vertices are those of a `kind`, or else those with none. After the last row, the reporter
    is told how many got a label, and why the others did not.
    """
    graph = state.graph
    if graph.settings.rules.labels_change:
        vertices = graph.of_kind(graph.present(), kind)
    else:
        vertices = open_vertices(graph, kind)
    reopened = {} if state.clears is None else state.clears.reopened_of_kind(kind)
    ids = sorted(map(graph.name, [*vertices.tolist(), *reopened]), key=_numbers_first)
    labelled = 0
    only_scored = 0
    with reporter.progress("predicting", len(ids)) as advance:
        for start in range(0, len(ids), _BLOCK_VERTICES):
            block = ids[start : start + _BLOCK_VERTICES]
            for row in _predict_block(state, block):
                if row.label is not None:
                    labelled += 1
                elif row.score is not None:
                    only_scored += 1
                yield row
            advance(len(block))
    reporter.say(_summary(graph, labelled, only_scored, empty=len(ids) - labelled - only_scored))


def rank_vertices(
    engine: Engine, graph: str, k: int, label: str | None, kind: str | None = None
) -> Ranking:
    """The `k` unlabelled vertices that score highest for a class, which some vertex must have."""
    ranking = engine.look_up(Rank(k, label, kind=kind, graph=graph))
    _check_class(ranking.label, engine.graphs[graph].graph.classes)
    return ranking


def check_kind(graph: LabelledGraph, kind: str | None) -> None:
    """Refuse a choice of kind that could only give an empty list."""
    kinds = brief(", ".join(graph.kinds.names), 200)
    if kind is not None and kind not in graph.kinds.names:
        others = f"the kinds are {kinds}" if kinds else "this graph has no kinds"
        raise InputError(f"no vertex is of kind {brief(kind)}; {others}")
    if kind is None and kinds and graph.vertices and not len(graph.of_kind(graph.present(), None)):
        raise InputError(f"every vertex has a kind; pass --kind with one of {kinds}")


def _check_class(label: str, classes: Collection[str]) -> None:
    if label not in classes:
        raise InputError(
            f"no label is {brief(label)}; the classes are {brief(', '.join(classes), 200)}"
        )


def _check_labels(dataset: Dataset, settings: Settings) -> None:
    if not dataset.labels:
        raise InputError(
            "there is no label to predict from; pass --labels FILE or --label-attribute NAME"
        )
    if settings.positive is not None:
        _check_class(settings.positive, dict.fromkeys(label for _, label in dataset.labels))
    is_stream = dataset.label_times is not None and not dataset.features_first
    if not settings.rules.labels_change and not is_stream:
        _refuse_ties(dataset)


def _refuse_ties(dataset: Dataset) -> None:
    """Only a later time may overrule a label, or the result would depend on the rows' order."""
    if dataset.label_times is None:
        times = [nan] * len(dataset.labels)
    else:
        times = dataset.label_times.tolist()
    final: dict[str, tuple[str, float]] = {}
    for (vertex, label), time in zip(reversed(dataset.labels), reversed(times), strict=True):
        final_label, final_time = final.setdefault(vertex, (label, time))
        is_overruled = time < final_time  # false if either is NaN
        if label != final_label and not is_overruled:
            raise InputError(
                f"vertex {brief(vertex)} is labelled both {brief(label)} and "
                f"{brief(final_label)}; keep one, or give them different times"
            )


def _numbers_first(vertex: str) -> tuple[float, str]:
    """A sort key that puts 2 before 10, and both before any id that is not a number."""
    digits = len(vertex) if vertex.isdecimal() else inf
    return digits, vertex


def _predict_block(state: GraphState, ids: list[str]) -> Iterator[PredictionRow]:
    labels, confidences, *score_columns = predict_all(
        state.graph, state.trials.served, ids, state.clears
    )
    scores = score_columns[0].tolist() if score_columns else [nan] * len(ids)
    rows = zip(ids, labels, confidences.tolist(), scores, strict=True)
    for vertex, label, confidence, score in rows:
        yield PredictionRow(vertex, label, _none_if_nan(confidence), _none_if_nan(score))


def _none_if_nan(number: float) -> float | None:
    return None if isnan(number) else number


def _summary(graph: LabelledGraph, labelled: int, only_scored: int, empty: int) -> str:
    parts = [
        f"learned {count(graph.labelled_count, 'label')}, and predicted {count(labelled, 'vertex')}"
    ]
    if only_scored:
        if graph.knows_one_class or not graph.settings.rules.predicts_labels:
            reason = "cases alone cannot say where to draw the line"
        else:
            reason = "the labels may be no fair sample"
        parts.append(f"gave {count(only_scored, 'vertex')} a score and no label, as {reason}")
    if empty:
        parts.append(f"left {count(empty, 'vertex')} empty, with no label in reach")
    return "; ".join(parts)
