"""One graph and its learners, driven by method calls."""

import os
import warnings
from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields
from operator import index
from pathlib import Path
from typing import Any, Literal, Self, Unpack

from numpy.typing import ArrayLike

from stream_app.api import graphs, saved
from stream_app.api.graphs import Edges
from stream_app.api.names import Names, listed, shown
from stream_app.api.options import Options, When, configuring, event_time, feature_values, plugins
from stream_app.api.results import Counts, Crossing, Explanation, Reason
from stream_app.engine import Engine, snapshot
from stream_app.errors import InputError, SnapshotError
from stream_app.events import (
    DEFAULT_GRAPH,
    Alert,
    Edge,
    Features,
    GraphEvent,
    GraphUpdate,
    Label,
    Output,
    Prediction,
    Query,
    Rank,
    Suggest,
)
from stream_app.formats.output import atomic
from stream_app.formats.source import open_bytes
from stream_app.graph.edges import EdgeList, Load
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner

_ALERTS_KEPT = 10_000
_WARN_EVERY = 32  # labels


class Predictor:
    """Predicts the labels of a graph's vertices, learning one label at a time.

    >>> model = Predictor([("a", "b"), ("b", "c"), ("x", "y")])
    >>> model.learn_one("a", "fraud")
    >>> model.predict_one("c"), model.predict_one("x")
    ('fraud', None)

    An edge is (source, target) or (source, target, weight); `vertices` adds those that have none. Vertices and labels
    are any hashable values. The first of `learners` is served, and the others are scored beside it. `window` is the
    number of trials in the rolling counts. A graph that would need more than `memory_mb` is refused. The other keywords
    are `limits` and a graph's settings.
    """

    def __init__(self, edges: Edges = (), *, vertices: Iterable[Hashable] = (), **options: Unpack[Options]) -> None:
        self._start(Engine(), DEFAULT_GRAPH, Names("vertex"), Names("label"))
        self.configure(**options)
        self._add(graphs.from_edges(edges, vertices, self._vertices))

    @classmethod
    def from_networkx(cls, graph: Any, *, weight: str | None = "weight", **options: Unpack[Options]) -> Self:
        """Copy a networkx graph of any kind. `weight` names the edge attribute; None ignores weights."""
        if not hasattr(graph, "adj"):
            raise InputError(f"{shown(graph)} is not a networkx graph")
        edges = graph.edges() if weight is None else graph.edges(data=weight, default=1)
        return cls((edge for edge in edges if edge[0] != edge[1]), vertices=graph, **options)

    @classmethod
    def from_matrix(
        cls, matrix: Any, *, vertices: Iterable[Hashable] | None = None, **options: Unpack[Options]
    ) -> Self:
        """Copy a square matrix of weights, sparse or dense. `vertices` names its rows, which otherwise count from 0."""
        self = cls(**options)
        self._add(graphs.from_matrix(matrix, vertices, self._vertices))
        return self

    @classmethod
    def from_points(
        cls,
        points: ArrayLike,
        *,
        vertices: Iterable[Hashable] | None = None,
        knn: int | None = None,
        radius: float | None = None,
        mutual: bool = False,
        gaussian: float | Literal["auto"] | None = None,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        standardise: bool = False,
        **options: Unpack[Options],
    ) -> Self:
        """Link each row of `points` to its `knn` nearest, or to all within `radius`, as `graph build` does.

        >>> model = Predictor.from_points([[0], [1], [3], [50], [51]], knn=1)
        >>> model.learn_one(0, "low")
        >>> model.predict_one(2), model.predict_one(3)
        ('low', None)
        """
        from stream_app.points.cloud import Points
        from stream_app.points.construction import Construction, build  # scipy is slow to load

        if (knn is None) == (radius is None) or (mutual and knn is None):
            raise InputError("give either knn (10 is a fair start), which may be mutual, or radius")
        link = "mutual" if mutual else "union"
        rule = Construction(
            knn=knn, radius=radius, link=link, gaussian=gaussian, metric=metric, standardise=standardise
        )
        self, rows = cls(**options), graphs.numbers(points, "the points")
        self._add(build(Points(graphs.row_names(vertices, len(rows), self._vertices), rows), rule))
        return self

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, learners: Iterable[type[Learner]] = (), graph: str | None = None
    ) -> Self:
        """The predictor in a state file, whether `save`, `replay --save-state` or `state export` wrote it.

        `learners` supplies the classes of any plug-in learners that it used. `graph` chooses among several.
        """
        with open_bytes(Path(path)) as stream:
            data = stream.read()
        try:
            engine = snapshot.load(data, plugins(learners))
            name = next(iter(engine.graphs)) if graph is None and len(engine.graphs) == 1 else graph or DEFAULT_GRAPH
            if name not in engine.graphs:
                raise InputError(f"{path} holds the graphs {shown(list(engine.graphs))}; pass one of them as graph")
            state = engine.graphs[name]
            texts = filter(lambda text: text is not None, (*state.graph.classes, state.graph.settings.positive))
            vertices = saved.unpacked("vertex", state.values.get("vertices", {}), state.graph.index)
            labels = saved.unpacked("label", state.values.get("labels", {}), map(str, texts))
        except SnapshotError as error:
            raise SnapshotError(f"{path}: {error}") from error
        engine.upgrade()
        self = cls.__new__(cls)
        self._start(engine, name, vertices, labels)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph, labels, learners and counts as a state file, which is replaced whole or not at all."""
        values = {"vertices": saved.packed(self._vertices), "labels": saved.packed(self._labels)}
        state = self._engine.graphs[self._name]
        state.values = values
        data, state.values = snapshot.dump(self._engine, [self._name]), {}
        with atomic(Path(path)) as stream:
            stream.write(data)

    def configure(self, **options: Unpack[Options]) -> None:
        """Change the learners, the window, the settings or the limits. What is left out stays as it is."""
        self._engine.kinds |= plugins(options.get("learners", ()))
        self._apply(configuring(options, self._name, self._labels))

    def predict_one(self, vertex: Hashable, *, scored: bool = True, time: When = None) -> Hashable | None:
        """A vertex's label, known or predicted; None if there is nothing to go on.

        The vertex's next label is scored against this answer, unless `scored` is false.
        """
        return self._label(self._query(vertex, scored, time).label)

    def predict_proba_one(self, vertex: Hashable, *, scored: bool = True, time: When = None) -> dict[Hashable, float]:
        """Up to five labels with their probabilities, best first. A learner that has none gives its label 1."""
        answer = self._query(vertex, scored, time)
        top = answer.top or ([] if answer.label is None else [(answer.label, 1.0)])
        return {self._labels.values[label]: probability for label, probability in top}

    def score_one(self, vertex: Hashable, *, scored: bool = False, time: When = None) -> float | None:
        """A vertex's score for the class `positive`; None if there is nothing to go on."""
        if self._graph.settings.positive is None:
            raise InputError("a score needs a class; pass positive when making the predictor, or to configure")
        return _score(self._query(vertex, scored, time))

    def explain_one(self, vertex: Hashable, *, scored: bool = False, time: When = None) -> Explanation:
        """A prediction with its reasons, and what the other learners say. It is only a look, unless `scored`."""
        answer, vertices = self._query(vertex, scored, time, explain=True), self._vertices.values
        reasons = answer.reasons or None
        return Explanation(
            label=self._label(answer.label),
            basis=answer.basis,
            confidence=answer.confidence,
            source=None if answer.source is None else vertices[answer.source],
            by={learner: self._label(label) for learner, label in answer.by.items()},
            score=_score(answer),
            parts=reasons.parts if reasons else {},
            reasons=[
                Reason(
                    vertex=vertices[source.vertex],
                    label=self._label(source.label),
                    weight=source.weight,
                    path=[vertices[step] for step in source.path],
                )
                for source in (reasons.sources if reasons else ())
            ],
        )

    def rank(self, k: int = 50, label: Hashable | None = None) -> list[tuple[Hashable, float]]:
        """The `k` unlabelled vertices that score highest for a class, by default `positive`, with their scores."""
        self._warn()
        asked = Rank(index(k), None if label is None else self._labels.text(label), graph=self._name)
        return [(self._vertices.values[vertex], score) for vertex, score in self._engine.look_up(asked).vertices]

    def suggest(self, k: int = 10) -> list[Hashable]:
        """The `k` unlabelled vertices whose labels would teach the most."""
        found = self._engine.look_up(Suggest(index(k), graph=self._name))
        return [self._vertices.values[vertex] for vertex in found.vertices]

    def alerts(self) -> list[Crossing]:
        """The vertices that have risen past `alert_above` since this was last called; the latest 10,000 at most."""
        return [self._alerts.popleft() for _ in range(len(self._alerts))]

    def learn_one(self, vertex: Hashable, label: Hashable | None, *, scored: bool = True, time: When = None) -> None:
        """Reveal, correct or (with None) withdraw a vertex's label. An unknown vertex is added.

        A first label is a trial, scored against the latest prediction for that vertex, unless `scored` is false.
        """
        text = None if label is None else self._labels.keep(label)
        name = self._vertices.text(vertex) if label is None else self._vertices.keep(vertex)
        self._apply(Label(name, text, bool(scored), event_time(time), graph=self._name))

    def set_features(self, vertex: Hashable, mapping: Mapping[Any, Any], *, time: When = None) -> None:
        """Set some of a vertex's features, adding the vertex if it is unknown. None or NaN removes one."""
        values = feature_values(mapping)
        self._apply(Features(self._vertices.keep(vertex), values, event_time(time), graph=self._name))

    def update(
        self,
        *,
        add_edges: Edges = (),
        add_vertices: Iterable[Hashable] = (),
        remove_edges: Edges = (),
        remove_vertices: Iterable[Hashable] = (),
        time: When = None,
    ) -> None:
        """Change the graph, removals first, whole or not at all."""
        names = self._vertices
        added, lone = list(graphs.edge_rows(add_edges)), listed(add_vertices, "add_vertices")
        cut = [Edge(names.text(a), names.text(b)) for a, b, _ in graphs.edge_rows(remove_edges)]
        gone = [names.text(vertex) for vertex in listed(remove_vertices, "remove_vertices")]
        texts = names.keep_all([*lone, *(end for edge in added for end in edge[:2])])
        edges = [Edge(names.text(a), names.text(b), weight) for a, b, weight in added]
        self._apply(GraphUpdate(edges, texts[: len(lone)], cut, gone, time=event_time(time), graph=self._name))
        for text in gone:
            if text not in self._graph.index:
                names.forget(text)

    def counts(self, learner: str | None = None) -> Counts:
        """The totals of the served learner, or of the one named."""
        self._warn(now=True)
        tallies = self._engine.counts(self._name)
        for tally in tallies:
            if learner in (None, tally.learner):
                return Counts(**{field.name: getattr(tally, field.name) for field in fields(Counts)})
        raise InputError(f"no learner is named {shown(learner)}; there are {', '.join(t.learner for t in tallies)}")

    def vertices(self) -> list[Hashable]:
        """Every vertex of the graph."""
        return [vertex for text, vertex in self._vertices.values.items() if text in self._graph.index]

    def labels(self) -> dict[Hashable, Hashable]:
        """The known labels, by vertex."""
        known = ((vertex, self._graph.label_of(text)) for text, vertex in self._vertices.values.items())
        return {vertex: self._labels.values[label] for vertex, label in known if label is not None}

    def __repr__(self) -> str:
        graph, learners = self._graph, ", ".join(self._engine.graphs[self._name].trials.learners)
        sizes = f"vertices {graph.vertices:,}, edges {graph.edges:,}, labelled {graph.labelled_count:,}"
        return f"<{type(self).__name__} ({learners}): {sizes}>"

    @property
    def _graph(self) -> LabelledGraph:
        return self._engine.graphs[self._name].graph

    def _start(self, engine: Engine, name: str, vertices: Names, labels: Names) -> None:
        self._engine, self._name, self._vertices, self._labels = engine, name, vertices, labels
        self._alerts: deque[Crossing] = deque(maxlen=_ALERTS_KEPT)
        self._warned: set[str] = set()
        self._warn_at = 0

    def _add(self, edges: EdgeList) -> None:
        if edges.ids:
            self._apply(Load(self._name, edges))

    def _apply(self, event: GraphEvent | Load) -> list[Output]:
        """Apply an event. Values are kept before it, so those gone or refused are swept now and then."""
        try:
            outputs = self._engine.apply(event)
        finally:
            if state := self._engine.graphs.get(self._name):
                graph = state.graph
                if len(self._vertices.values) > 2 * graph.vertices + 64:
                    self._vertices.keep_only(graph.index)
                if len(self._labels.values) > 2 * len(graph.classes) + 64:
                    self._labels.keep_only({*graph.classes, graph.settings.positive})
        for alert in outputs:
            if type(alert) is Alert:
                source = None if alert.source is None else self._vertices.values[alert.source]
                self._alerts.append(
                    Crossing(vertex=self._vertices.values[alert.vertex], score=alert.score, source=source)
                )
        return outputs

    def _query(self, vertex: Hashable, scored: bool, time: When, explain: bool = False) -> Prediction:
        self._warn()
        query = Query(self._vertices.text(vertex), None, bool(scored), explain, event_time(time), graph=self._name)
        answer = self._apply(query)[0] if scored else self._engine.look_up(query)
        assert isinstance(answer, Prediction)
        return answer

    def _warn(self, now: bool = False) -> None:
        if now or self._graph.labelled_count >= self._warn_at:
            self._warn_at = self._graph.labelled_count + _WARN_EVERY
            for warning in self._engine.warnings(self._name):
                if warning not in self._warned:
                    self._warned.add(warning)
                    warnings.warn(warning, stacklevel=3)

    def _label(self, text: str | None) -> Hashable | None:
        return None if text is None else self._labels.values[text]


def _score(answer: Prediction) -> float | None:
    return answer.score if isinstance(answer.score, float) else None
