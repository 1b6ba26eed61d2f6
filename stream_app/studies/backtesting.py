"""What the rankings would have been, had the engine run through some history with its labels as late as they were."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil, inf
from statistics import median
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import structs

from stream_app.engine import Engine, answers
from stream_app.errors import EventError, InputError, brief
from stream_app.events import DEFAULT_GRAPH, Defaults, Edge, Features, GraphEvent, GraphUpdate, Label, Limits, Settings
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import Dataset
from stream_app.learners import Learner
from stream_app.scoring.quality import average_precision
from stream_app.studies import baselines

MOST_STEPS = 10_000
_MEASURES = "average_precision", "precision_at_k", "recall_at_k"
_DAY = 86_400


@dataclass(frozen=True)
class Plan:
    """`delay` and `every` are in seconds. `k` is the review budget, and `score` names a feature to rank by."""

    learners: Mapping[str, type[Learner]]
    settings: Settings
    delay: float
    every: float
    k: int
    score: str | None
    limits: Limits


class History:
    """A dataset as events in time. What has no time of its own is not told before its vertex's first edge."""

    def __init__(self, dataset: Dataset, plan: Plan) -> None:
        if dataset.edge_times is None or not len(dataset.edge_times):
            raise InputError("a backtest needs edges with a time column")
        if plan.settings.labelling == "changing":
            raise InputError("a backtest is for labels that stay; for those that change, use replay or compare")
        self._dataset, self._positive, self.outcomes = dataset, plan.settings.positive, dict(dataset.labels)
        if self._positive not in (classes := dict.fromkeys(self.outcomes.values())):
            raise InputError(f"no label is {brief(str(self._positive))}; the classes are {brief(', '.join(classes))}")
        if plan.score is not None and not any(type(row.values.get(plan.score)) is float for row in dataset.features):
            raise InputError(f"no feature named {brief(plan.score)} holds a number, so it cannot be the score")
        self.positives_alone = len(classes) == 1 or plan.settings.labelling == "positive-only"

        edges, times = dataset.edges, dataset.edge_times
        firsts = np.full(len(edges.ids), inf)
        for ends in (edges.sources, edges.targets):
            np.minimum.at(firsts, ends, times)
        self._first = dict(zip(edges.ids, firsts.tolist(), strict=True))
        own = dataset.label_times
        self._reveals = (
            [self._first[vertex] + plan.delay for vertex, _ in dataset.labels] if own is None else own.tolist()
        )
        self.revealed_at = {
            vertex: at for (vertex, _), at in zip(dataset.labels[::-1], self._reveals[::-1], strict=True)
        }
        start, end = times.item(0), max(times.item(-1), -inf if own is None else own.item(-1))
        if (count := max(1, ceil((end - start) / plan.every))) > MOST_STEPS:
            raise InputError(f"that would take {count:,} steps, and the limit is {MOST_STEPS:,}; rank less often")
        self.steps = [start + plan.every * step for step in range(1, count + 1)]

    def events(self) -> Iterator[GraphEvent]:
        """In time order. At one time, edges come first and labels last."""
        dataset, ids, times = self._dataset, self._dataset.edges.ids, self._dataset.edge_times
        assert times is not None
        rows = zip(dataset.edges.sources, dataset.edges.targets, dataset.edges.weights, times, strict=True)
        edges = (GraphUpdate([Edge(ids[a], ids[b], float(weight))], time=float(at)) for a, b, weight, at in rows)
        described = ((v, values, self._first[v] if at is None else at) for v, values, at in dataset.features)
        features = (Features(v, values, at) for v, values, at in described if at < inf)  # else it never has an edge
        labels = (
            Label(vertex, label, time=at)
            for (vertex, label), at in zip(dataset.labels, self._reveals, strict=True)
            if at < inf and (label == self._positive or not self.positives_alone)
        )
        return heapq.merge(edges, sorted(features, key=_time), sorted(labels, key=_time), key=_time)


def backtest(history: History, plan: Plan, advance: Callable[[int], None] = lambda steps: None) -> dict[str, Any]:
    """Rank the open vertices at each step, and judge the rankings by the labels still to come."""
    settings = plan.settings
    if history.positives_alone:
        settings = structs.replace(settings, labelling="positive-only")
    (engine := Engine(plan.learners)).apply(
        Defaults(learners=list(plan.learners), limits=plan.limits, settings=settings)
    )
    judge, events = _Judge(history, replace(plan, settings=settings)), history.events()
    event = next(events, None)
    for now in history.steps:
        while event is not None and _time(event) <= now:
            try:
                engine.apply(event)
            except EventError as error:
                raise EventError(f"at time {_time(event):.0f}: {error}") from error
            event = next(events, None)
        if settings.reads_time:
            engine.apply(GraphUpdate(time=now))
        judge.step(engine, now)
        advance(1)
    return judge.summary() | {"warnings": engine.warnings(DEFAULT_GRAPH)}


def _time(event: GraphEvent) -> float:
    return event.time  # type: ignore[union-attr]


class _Judge:
    """A step counts once a case is known and while one is open. Steps weigh by their open cases.

    Where the labels have several classes, a vertex that never gets one is ranked, but not judged.
    """

    def __init__(self, history: History, plan: Plan) -> None:
        self._history, self._plan = history, plan
        self._only_cases = len(set(history.outcomes.values())) == 1
        self._steps: list[dict[str, Any]] = []
        self._cases: set[str] = set()
        self._caught: dict[str, dict[str, float]] = {}  # by ranker: when each case first came within the budget

    def step(self, engine: Engine, now: float) -> None:
        graph, plan, outcomes = engine.graphs[DEFAULT_GRAPH].graph, self._plan, self._history.outcomes
        vertices, label = answers.open_vertices(graph), graph.class_index.get(plan.settings.positive or "", -1)
        names = np.array([graph.name(vertex) for vertex in vertices.tolist()], object)
        judged = np.array([self._only_cases or name in outcomes for name in names], np.bool_)
        positive = np.array([outcomes.get(name) == plan.settings.positive for name in names], np.bool_)
        counted = label >= 0 and bool(positive.any())
        lots, rankers = np.array([crc32(name.encode()) for name in names], np.int64), {}
        for ranker, found in self._scores(engine, vertices, label).items():
            order = np.lexsort((lots, -(scores := np.nan_to_num(found, nan=-inf))))
            rankers[ranker] = {"top": names[order[: plan.k]].tolist()} | dict.fromkeys(_MEASURES)
            if counted:
                reviewed = order[judged[order]][: plan.k]
                hits = names[reviewed[positive[reviewed]]]
                self._caught[ranker] = dict.fromkeys(hits, now) | self._caught.get(ranker, {})
                measures = average_precision(scores[judged], positive[judged]), len(hits) / len(reviewed)
                rankers[ranker] |= dict(zip(_MEASURES, (*measures, len(hits) / int(positive.sum())), strict=True))
        self._cases.update(names[positive] if counted else ())
        base_rate = float(positive[judged].mean()) if counted else None
        sizes = {"open": len(names), "known": graph.labelled_count, "open_cases": int(positive.sum())}
        self._steps.append({"time": now, **sizes, "base_rate": base_rate, "rankers": rankers})

    def summary(self) -> dict[str, Any]:
        plan, counted = self._plan, [step for step in self._steps if step["base_rate"] is not None]
        if not counted:
            raise InputError("at no step was one case known and another still open; shorten the delay or the steps")
        weights = [step["open_cases"] for step in counted]
        base_rate, rankers = float(np.average([step["base_rate"] for step in counted], weights=weights)), {}
        for ranker, caught in self._caught.items():
            means = np.average(
                [[step["rankers"][ranker][m] for m in _MEASURES] for step in counted], 0, weights
            ).tolist()
            leads = [(self._history.revealed_at[case] - at) / _DAY for case, at in caught.items()]
            rankers[ranker] = dict(zip(_MEASURES, means, strict=True)) | {
                "lift": means[0] / base_rate,
                "caught": len(caught),
                "median_days_early": median(leads) if leads else None,
            }
        about = {"positive": plan.settings.positive, "labelling": plan.settings.labelling, "k": plan.k}
        sizes = {"cases": len(self._cases), "steps_counted": len(counted)}
        return {**about, **sizes, "base_rate": base_rate, "rankers": rankers, "steps": self._steps}

    def _scores(self, engine: Engine, vertices: Ints, label: int) -> dict[str, Floats]:
        state, own = engine.graphs[DEFAULT_GRAPH], self._plan.score
        graph, learners = state.graph, state.trials.learners
        return {
            **{name: answers.scores(graph, learner, vertices, label) for name, learner in learners.items()},
            "pagerank": baselines.pagerank(graph, label)[vertices],
            "degree": baselines.degree(graph)[vertices],
            **({} if own is None else {f"feature:{own}": baselines.feature(graph, own)[vertices]}),
        }
