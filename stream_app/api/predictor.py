"""One graph and its learners, driven by method calls."""

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields
from operator import index
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from numpy.typing import ArrayLike

from stream_app.api import graphs, saved
from stream_app.api.graphs import Edges
from stream_app.api.names import Names, listed, shown
from stream_app.api.results import Counts, Explanation
from stream_app.engine import Engine, snapshot
from stream_app.errors import InputError, SnapshotError
from stream_app.events import DEFAULT_GRAPH, Configure, Defaults, Edge, GraphUpdate, Label, Limits, Prediction, Query
from stream_app.formats.output import atomic
from stream_app.formats.source import open_bytes
from stream_app.graph.edges import EdgeList, Load
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import BUILT_IN, Learner

Choice = str | type[Learner]

_USUAL = Defaults()


class Settings(TypedDict, total=False):
    """The keywords that every way of making a predictor takes."""

    learners: Choice | Sequence[Choice]
    window: int
    memory_mb: int


class Predictor:
    """Predicts the labels of a graph's vertices, learning one label at a time.

    >>> model = Predictor([("a", "b"), ("b", "c"), ("x", "y")])
    >>> model.learn_one("a", "fraud")
    >>> model.predict_one("c"), model.predict_one("x")
    ('fraud', None)

    An edge is (source, target) or (source, target, weight); `vertices` adds those that have none. Vertices and labels
    are any hashable values. The first of `learners` is served, and the others are scored beside it. `window` is the
    number of trials in the rolling counts. A graph that would need more than `memory_mb` is refused.
    """

    def __init__(
        self,
        edges: Edges = (),
        *,
        vertices: Iterable[Hashable] = (),
        learners: Choice | Sequence[Choice] = tuple(_USUAL.learners),
        window: int = _USUAL.window,
        memory_mb: int = _USUAL.limits.memory_mb,
    ) -> None:
        kinds = _learners_by_name(learners)
        self._engine = Engine({name: kind for name, kind in kinds.items() if kind})
        self._engine.apply(
            Defaults(learners=list(kinds), window=index(window), limits=Limits(memory_mb=index(memory_mb)))
        )
        self._engine.apply(Configure())
        self._vertices, self._labels = Names("vertex"), Names("label")
        self._add(graphs.from_edges(edges, vertices, self._vertices))

    @classmethod
    def from_networkx(cls, graph: Any, *, weight: str | None = "weight", **settings: Unpack[Settings]) -> Self:
        """Copy a networkx graph of any kind. `weight` names the edge attribute; None ignores weights."""
        if not hasattr(graph, "adj"):
            raise InputError(f"{shown(graph)} is not a networkx graph")
        edges = graph.edges() if weight is None else graph.edges(data=weight, default=1)
        return cls((edge for edge in edges if edge[0] != edge[1]), vertices=graph, **settings)

    @classmethod
    def from_matrix(
        cls, matrix: Any, *, vertices: Iterable[Hashable] | None = None, **settings: Unpack[Settings]
    ) -> Self:
        """Copy a square matrix of weights, sparse or dense. `vertices` names its rows, which otherwise count from 0."""
        self = cls(**settings)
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
        **settings: Unpack[Settings],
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
        self, rows = cls(**settings), graphs.numbers(points, "the points")
        self._add(build(Points(graphs.row_names(vertices, len(rows), self._vertices), rows), rule))
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, learners: Iterable[type[Learner]] = ()) -> Self:
        """The predictor that `save` wrote. `learners` supplies the classes of any plug-in learners that it used."""
        self = cls.__new__(cls)
        with open_bytes(Path(path)) as stream:
            data = stream.read()
        try:
            state, self._vertices, self._labels = saved.load(data)
            self._engine = snapshot.load(
                state, {name: kind for name, kind in _learners_by_name(learners).items() if kind}
            )
        except SnapshotError as error:
            raise SnapshotError(f"{path}: {error}") from error
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph, labels, learners and counts. The file is replaced whole or not at all."""
        data = saved.dump(snapshot.dump(self._engine), self._vertices, self._labels)
        with atomic(Path(path)) as stream:
            stream.write(data)

    def predict_one(self, vertex: Hashable) -> Hashable | None:
        """A vertex's label, known or predicted; None if no label is in reach."""
        return self._label(self._query(vertex).label)

    def predict_proba_one(self, vertex: Hashable) -> dict[Hashable, float]:
        """Up to five labels with their probabilities, best first. A learner that has none gives its label 1."""
        answer = self._query(vertex)
        top = answer.top or ([] if answer.label is None else [(answer.label, 1.0)])
        return {self._labels.values[label]: probability for label, probability in top}

    def explain_one(self, vertex: Hashable) -> Explanation:
        """A prediction with its basis, its confidence, the vertex behind it, and what the other learners say."""
        answer = self._query(vertex)
        return Explanation(
            label=self._label(answer.label),
            basis=answer.basis,
            confidence=answer.confidence,
            source=None if answer.source is None else self._vertices.values[answer.source],
            by={learner: self._label(label) for learner, label in answer.by.items()},
        )

    def learn_one(self, vertex: Hashable, label: Hashable | None, *, scored: bool = True) -> None:
        """Reveal, correct or (with None) withdraw a vertex's label. An unknown vertex is added.

        A first label is a trial, scored against the latest prediction for that vertex, unless `scored` is false.
        """
        event = Label(self._vertices.text(vertex), None if label is None else self._labels.text(label), bool(scored))
        self._engine.apply(event)
        if label is not None:
            self._vertices.keep(vertex)
            self._labels.keep(label)

    def update(
        self,
        *,
        add_edges: Edges = (),
        add_vertices: Iterable[Hashable] = (),
        remove_edges: Edges = (),
        remove_vertices: Iterable[Hashable] = (),
    ) -> None:
        """Change the graph, removals first, whole or not at all. Adding an edge that exists sets its weight."""
        names = self._vertices
        added, lone = list(graphs.edge_rows(add_edges)), listed(add_vertices, "add_vertices")
        cut = [Edge(names.text(a), names.text(b)) for a, b, _ in graphs.edge_rows(remove_edges)]
        gone = [names.text(vertex) for vertex in listed(remove_vertices, "remove_vertices")]
        before = len(names.values)
        try:
            texts = names.keep_all([*lone, *(end for edge in added for end in edge[:2])])
            edges = [Edge(names.text(a), names.text(b), weight) for a, b, weight in added]
            self._engine.apply(GraphUpdate(edges, texts[: len(lone)], cut, gone))
        finally:
            for text in (*gone, *names.newest(len(names.values) - before)):
                if text not in self._graph.index:
                    names.forget(text)

    def counts(self, learner: str | None = None) -> Counts:
        """The totals of the served learner, or of the one named."""
        tallies = self._engine.counts(DEFAULT_GRAPH)
        for tally in tallies:
            if learner in (None, tally.learner):
                return Counts(**{field.name: getattr(tally, field.name) for field in fields(Counts)})
        raise InputError(f"no learner is named {shown(learner)}; there are {', '.join(t.learner for t in tallies)}")

    def vertices(self) -> list[Hashable]:
        """Every vertex of the graph."""
        return list(self._vertices.values.values())

    def labels(self) -> dict[Hashable, Hashable]:
        """The known labels, by vertex."""
        known = ((vertex, self._graph.label_of(text)) for text, vertex in self._vertices.values.items())
        return {vertex: self._labels.values[label] for vertex, label in known if label is not None}

    def __repr__(self) -> str:
        graph, learners = self._graph, ", ".join(self._engine.defaults.learners)
        sizes = f"vertices {graph.vertices:,}, edges {graph.edges:,}, labelled {graph.class_sizes.sum():,}"
        return f"<{type(self).__name__} ({learners}): {sizes}>"

    @property
    def _graph(self) -> LabelledGraph:
        return self._engine.graphs[DEFAULT_GRAPH].graph

    def _add(self, edges: EdgeList) -> None:
        if edges.ids:
            self._engine.apply(Load(DEFAULT_GRAPH, edges))

    def _query(self, vertex: Hashable) -> Prediction:
        [answer] = self._engine.apply(Query(self._vertices.text(vertex)))
        assert isinstance(answer, Prediction)
        return answer

    def _label(self, text: str | None) -> Hashable | None:
        return None if text is None else self._labels.values[text]


def _learners_by_name(choices: Choice | Iterable[Choice]) -> dict[str, type[Learner] | None]:
    """Each learner's name, with its class if it is a plug-in."""
    kinds: dict[str, type[Learner] | None] = {}
    for choice in [choices] if isinstance(choices, str | type) else choices:
        if isinstance(choice, str):
            kinds.setdefault(choice)
        elif not (isinstance(choice, type) and issubclass(choice, Learner)):
            raise InputError(f"learner {shown(choice)} is neither a name nor a class that derives from Learner")
        elif choice.__name__ in BUILT_IN or kinds.setdefault(choice.__name__, choice) is not choice:
            raise InputError(f"two learners are named {choice.__name__}; rename the class")
    return kinds
