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

from stream_app.api import frames, graphs, saved
from stream_app.api.graphs import Edges
from stream_app.api.names import Names, listed, shown
from stream_app.api.options import Options, When, configuring, event_time, feature_values, plugins
from stream_app.api.results import Counts, Crossing, Explanation, explanation, score_of
from stream_app.engine import Engine, snapshot
from stream_app.engine.answers import open_vertices
from stream_app.engine.predictions import predict_all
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
_WARN_EVERY = 32  # labels, and an eighth of those so far


class Predictor:
    """Predicts the labels of a graph's vertices, learning one label at a time.

    >>> model = Predictor([("a", "b"), ("b", "c"), ("x", "y")])
    >>> model.learn_one("a", "fraud")
    >>> model.predict_one("c"), model.predict_one("x")
    ('fraud', None)

    An edge is (source, target) or (source, target, weight), or a row of a data frame; `vertices` adds those that have
    none. Vertices and labels are any hashable values. `features` goes to `set_features_many`, and `labels` to
    `learn_many`. The first of `learners` is served, and the others are scored beside it. `window` is the number of
    trials in the rolling counts. A graph that would need more than `memory_mb` is refused. The other keywords are
    `limits` and a graph's settings.
    """

    _library: str | None  # of the latest data frame given

    def __init__(
        self,
        edges: Edges = (),
        *,
        vertices: Iterable[Hashable] = (),
        features: Any = None,
        labels: Any = None,
        **options: Unpack[Options],
    ) -> None:
        self._start(Engine(), DEFAULT_GRAPH, Names("vertex"), Names("label"))
        self.configure(**options)
        self._library, settings = frames.library_of(edges), self._graph.settings
        timed = graphs.in_time_order(edges) if settings.edge_lifetime else []
        self._add(graphs.from_edges(() if timed else edges, vertices, self._vertices, settings.repeated_edges == "sum"))
        if features is not None:
            self.set_features_many(features)
        for edge, time in timed:
            self.update(add_edges=[edge], time=time)
        if labels is not None:
            self.learn_many(labels)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        weight: str | None = "weight",
        features: Iterable[Hashable] = (),
        label: Hashable | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Copy a networkx graph of any kind. `weight` names the edge attribute; None ignores weights.

        `features` names the vertex attributes to learn from, and `label` the one that holds the labels known.
        """
        edges, described = graphs.networkx_edges(graph, weight), listed(features, "features")
        known = graphs.networkx_attributes(graph, [] if label is None else [label])
        labels = {vertex: values[label] for vertex, values in known.items()}
        return cls(
            edges, vertices=graph, features=graphs.networkx_attributes(graph, described), labels=labels, **options
        )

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
        vertices: Iterable[Hashable] | str | None = None,
        knn: int | None = None,
        radius: float | None = None,
        mutual: bool = False,
        gaussian: float | Literal["auto"] | None = None,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        standardise: bool = False,
        **options: Unpack[Options],
    ) -> Self:
        """Link each row of `points` to its `knn` nearest, or to all within `radius`, as `graph build` does.

        A data frame's index or its column `vertex` names the rows; `vertices` may name another column.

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
        self, (coordinates, vertices) = cls(**options), frames.points(points, vertices)
        self._library, rows = frames.library_of(points), graphs.numbers(coordinates, "the points")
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
        return score_of(self._query(vertex, scored, time))

    def explain_one(self, vertex: Hashable, *, scored: bool = False, time: When = None) -> Explanation:
        """A prediction with its reasons, and what the other learners say. It is only a look, unless `scored`."""
        return explanation(self._query(vertex, scored, time, explain=True), self._vertices, self._labels)

    def predict_many(self, vertices: Iterable[Hashable] | None = None, *, frame: str | None = None) -> Any:
        """A data frame of vertex, label, confidence and any score, for some vertices or else all unlabelled ones.

        It is only a look. `frame` is "pandas", "polars" or "pyarrow"; by default, the library of the frames given.
        """
        self._warn()
        graph, names = self._graph, self._vertices
        if vertices is None:
            wanted = [names.values[graph.name(vertex)] for vertex in open_vertices(graph).tolist()]
        else:
            wanted = listed(vertices, "vertices")
        served = self._engine.graphs[self._name].trials.served
        labels, *numbers = predict_all(graph, served, [names.text(vertex) for vertex in wanted])
        columns = {"vertex": wanted, "label": list(map(self._label, labels))}
        return frames.made(columns | dict(zip(("confidence", "score"), numbers, strict=False)), frame or self._library)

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

    def learn_many(self, labels: Any, *, scored: bool = False) -> None:
        """Learn from a frame, a series, a mapping or pairs, in their order. Unless `scored`, they are history."""
        self._library = frames.library_of(labels) or self._library
        for vertex, label, time in frames.label_rows(labels):
            self.learn_one(vertex, label, scored=scored, time=time)

    def set_features_many(self, features: Any) -> None:
        """Set features from a wide frame, a long one of vertex, feature and value, or a mapping by vertex."""
        self._library = frames.library_of(features) or self._library
        for vertex, values, time in frames.feature_rows(features):
            self.set_features(vertex, values, time=time)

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
        self._library = None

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
            self._warn_at = self._graph.labelled_count * 9 // 8 + _WARN_EVERY
            for warning in self._engine.warnings(self._name):
                if warning not in self._warned:
                    self._warned.add(warning)
                    warnings.warn(warning, stacklevel=3)

    def _label(self, text: str | None) -> Hashable | None:
        return None if text is None else self._labels.values[text]
