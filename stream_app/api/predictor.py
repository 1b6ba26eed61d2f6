"""The `Predictor`: one graph and its learners, driven by method calls."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields, replace
from operator import index
from typing import Any, Literal, Self, Unpack

from msgspec import UNSET
from numpy.typing import ArrayLike

from stream_app.api import (
    edge_lists,
    frames,
    given_edges,
    given_vertices,
)
from stream_app.api.arguments import listed, shown
from stream_app.api.edge_lists import EdgesLike
from stream_app.api.event_fields import TimeLike, edge_feature_values, event_time
from stream_app.api.evidence import evidence_columns
from stream_app.api.graph_handle import GraphHandle
from stream_app.api.graph_updates import in_time_order
from stream_app.api.options import (
    OptionsWithEdges,
    PredictorOptions,
    configure_event,
    plugins,
    split_options,
)
from stream_app.api.pyg_arrays import PygArrays
from stream_app.api.results import (
    Counts,
    Crossing,
    Explanation,
    PastLabel,
    Reopening,
    explanation,
    past_label,
    reopening,
    score_of,
)
from stream_app.api.river_protocol import register_classifier
from stream_app.api.table_keywords import (
    EdgeColumnKeywords,
    FeatureKeywords,
    InteractionKeywords,
    LabelKeywords,
    table_options,
)
from stream_app.api.table_loader import TableLoader
from stream_app.engine import Engine, probabilities
from stream_app.engine.answers import open_vertices
from stream_app.engine.predictions import predict_all
from stream_app.errors import InputError
from stream_app.events import Edge, GraphUpdate, Interaction, Rank, Suggest, Sweep
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner


class Predictor:
    """Predicts the labels of a graph's vertices, learning one label at a time.

    >>> model = Predictor([("a", "b"), ("b", "c"), ("x", "y")])
    >>> model.learn_one("a", "fraud")
    >>> model.predict_one("c"), model.predict_one("x")
    ('fraud', None)

    An edge is (source, target) or (source, target, weight), or a row of a data frame; `vertices`
    adds those that have none. Vertices and labels are any hashable values. `features` goes to
    `set_features_many`, and `labels` to `learn_many`.

    The edges are interactions if they are `directed`, or if their frame has a time or a relation
    column and they are not `undirected`. Frames are read as files are, and each flag that says how
    to read a table is a keyword, such as `time_column` or `source_kind`.

    The first of `learners` is served, and the others are scored beside it. `window` is the number
    of trials in the rolling counts. A graph that would need more than `memory_mb` is refused. The
    other keywords are `limits` and a graph's settings.
    """

    _handle: GraphHandle
    _loader: TableLoader
    _supervised = True  # River's evaluation reads this

    # Making, loading and saving

    def __init__(
        self,
        edges: EdgesLike = (),
        *,
        vertices: Iterable[Hashable] = (),
        features: Any = None,
        labels: Any = None,
        **options: Unpack[OptionsWithEdges],
    ) -> None:
        tables, other_options = split_options(options)
        register_classifier(Predictor)
        self._handle = GraphHandle(Engine())
        self._loader = TableLoader(self._handle)
        self.configure(**other_options)
        self._loader.frame_library = frames.library_of(edges)
        given = given_edges.from_rows(edges, self._loader.for_this_graph(tables.edges))
        self._loader.fill(given, tables, vertices, features, labels)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        weight: str | None = "weight",
        features: Iterable[Hashable] = (),
        label: Hashable | None = None,
        **options: Unpack[OptionsWithEdges],
    ) -> Self:
        """Copy a networkx graph of any kind. A directed graph's edges are interactions.

        `weight` names the edge attribute; None ignores weights. `features` names the vertex
        attributes to learn from, and `label` the one that holds the known labels.
        """
        tables, other_options = split_options(options)
        predictor = cls(**other_options)
        given = given_edges.from_networkx(
            graph, weight, predictor._loader.for_this_graph(tables.edges)
        )
        ids = {vertex: given.renamed.get(vertex, vertex) for vertex in graph}
        described = edge_lists.networkx_attributes(graph, listed(features, "features"))
        labelled = edge_lists.networkx_attributes(graph, [] if label is None else [label])
        predictor._loader.fill(
            given,
            tables,
            vertices=ids.values(),
            features={ids[vertex]: attributes for vertex, attributes in described.items()},
            labels={ids[vertex]: attributes[label] for vertex, attributes in labelled.items()},
        )
        return predictor

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        *,
        vertices: Iterable[Hashable] | None = None,
        directed: bool = False,
        **options: Unpack[PredictorOptions],
    ) -> Self:
        """Copy a square matrix of weights, sparse or dense.

        `vertices` names its rows, which otherwise count from 0. If it is `directed`, each entry is
        an interaction from its row to its column.
        """
        predictor = cls(**options)
        texts = predictor._handle.vertices
        predictor._loader.add(edge_lists.from_matrix(matrix, vertices, texts, bool(directed)))
        return predictor

    @classmethod
    def from_arrays(
        cls,
        edge_index: ArrayLike,
        x: Any = None,
        y: ArrayLike | None = None,
        train_mask: ArrayLike | None = None,
        *,
        edge_weight: ArrayLike | None = None,
        directed: bool | None = None,
        **options: Unpack[PredictorOptions],
    ) -> Self:
        """Copy a graph as PyTorch Geometric holds it. Each row of `x` or `y` is a vertex.

        `edge_index` has a row of sources and a row of targets. By default the edges are `directed`
        unless each is listed both ways. The labels in `train_mask` are learned as history.
        """
        arrays = PygArrays.read(edge_index, edge_weight, x, y, train_mask)
        predictor = cls(**options)
        summed = predictor._loader.sums_edges
        predictor._loader.add(arrays.edge_list(predictor._handle.vertices, directed, summed))
        if arrays.features is not None:
            predictor.set_features_many(arrays.features)
        predictor.learn_many(arrays.labels)
        return predictor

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
        **options: Unpack[PredictorOptions],
    ) -> Self:
        """Link each row of `points` to its `knn` nearest, or to all within `radius`.

        The graph is the one that `spinestream graph build` makes. A data frame's index or its
        column `vertex` names the rows; `vertices` may name another column.

        >>> model = Predictor.from_points([[0], [1], [3], [50], [51]], knn=1)
        >>> model.learn_one(0, "low")
        >>> model.predict_one(2), model.predict_one(3)
        ('low', None)
        """
        from stream_app.points.cloud import Points
        from stream_app.points.construction import Construction, build  # scipy is slow to load

        if (knn is None) == (radius is None) or (mutual and knn is None):
            raise InputError("give either knn (10 is a fair start), which may be mutual, or radius")
        construction = Construction(
            knn=knn,
            radius=radius,
            link="mutual" if mutual else "union",
            gaussian=gaussian,
            metric=metric,
            standardise=standardise,
        )
        predictor = cls(**options)
        predictor._loader.frame_library = frames.library_of(points)
        coordinates, row_vertices = given_vertices.coordinates_and_vertices(points, vertices)
        rows = edge_lists.float_rows(coordinates, "the points")
        ids = edge_lists.row_ids(row_vertices, len(rows), predictor._handle.vertices)
        predictor._loader.add(build(Points(ids, rows), construction))
        return predictor

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        learners: Iterable[type[Learner]] = (),
        graph: str | None = None,
    ) -> Self:
        """The predictor in any state file, with the writes that a server has logged beside it.

        `learners` supplies the classes of any plug-in learners that it used. `graph` chooses among
        several.
        """
        register_classifier(Predictor)
        predictor = cls.__new__(cls)
        predictor._handle = GraphHandle.load(path, plugins(learners), graph)
        predictor._loader = TableLoader(predictor._handle)
        return predictor

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph, labels, learners and counts as a state file, whole or not at all.

        The file that it was loaded from keeps its other graphs. Raises `InputError` if a server
        holds the file, or has taken writes to it that this predictor lacks.
        """
        self._handle.save(path)

    def configure(self, **options: Unpack[PredictorOptions]) -> None:
        """Change the learners, the window, the settings or the limits.

        What is left out stays as it is.
        """
        handle = self._handle
        handle.engine.learner_types |= plugins(options.get("learners", ()))
        handle.apply(configure_event(options, handle.name, handle.labels))

    # Asking

    def predict_one(
        self, vertex: Hashable, *, scored: bool = True, time: TimeLike = None
    ) -> Hashable | None:
        """A vertex's label, known or predicted; None if there is nothing to go on.

        The vertex's next label is scored against this answer, unless `scored` is false.
        """
        answer = self._handle.query(vertex, scored, time)
        return self._handle.labels.value(answer.label)

    def predict_proba_one(
        self, vertex: Hashable, *, scored: bool = True, time: TimeLike = None
    ) -> dict[Hashable, float]:
        """Every class with its probability, best first. They sum to 1.

        A learner that gives no probabilities gives its label 1. A vertex with nothing to go on gets
        none, and so does any unlabelled vertex while only one class is known.
        """
        answer = self._handle.query(vertex, scored, time)
        by_text = probabilities.of_every_class(
            self._graph, self._handle.state.trials.served, answer
        )
        return {self._handle.labels.values[text]: share for text, share in by_text.items()}

    def score_one(
        self, vertex: Hashable, *, scored: bool = False, time: TimeLike = None
    ) -> float | None:
        """A vertex's score for the class `positive`; None if there is nothing to go on."""
        if self._graph.settings.positive is None:
            raise InputError(
                "a score needs a class; pass positive when making the predictor, or to configure"
            )
        return score_of(self._handle.query(vertex, scored, time))

    @property
    def score_is_probability(self) -> bool:
        """Whether scores are probabilities now. If not, they only rank."""
        return self._handle.state.score_is_probability

    def explain_one(
        self, vertex: Hashable, *, scored: bool = False, time: TimeLike = None
    ) -> Explanation:
        """A prediction with its reasons, and what the other learners say.

        It changes nothing, unless `scored`.
        """
        answer = self._handle.query(vertex, scored, time, explain=True)
        return explanation(answer, self._handle.vertices, self._handle.labels)

    def predict_many(
        self,
        vertices: Iterable[Hashable] | None = None,
        *,
        kind: str | None = None,
        frame: str | None = None,
    ) -> Any:
        """A data frame of vertex, label, confidence and any score. It changes nothing.

        `vertices` are by default all the open ones of a `kind`, or with none. `frame` is
        "pandas", "polars" or "pyarrow"; by default, the library of the frames given.
        """
        handle = self._handle
        handle.warn_if_due()
        graph = handle.graph
        clears = handle.state.clears
        if vertices is None:
            slots = open_vertices(graph, kind).tolist()
            slots += [] if clears is None else clears.reopened_of_kind(kind)
            texts = handle.texts_at(slots)
            wanted = handle.vertices.values_of(texts)
        else:
            wanted = listed(vertices, "vertices")
            texts = handle.vertices.texts_of(wanted)
        labels, *numbers = predict_all(graph, handle.state.trials.served, texts, clears)
        columns: dict[str, Any] = {"vertex": wanted, "label": handle.labels.values_of(labels)}
        # There are scores only if there is a positive class.
        columns.update(zip(("confidence", "score"), numbers, strict=False))
        return frames.make_frame(columns, frame or self._loader.frame_library)

    def evidence(
        self, vertices: Iterable[Hashable] | None = None, *, frame: str | None = None
    ) -> Any:
        """A data frame of `vertex` and the columns that `auto` weighs. It changes nothing.

        No row reads its own label, so a model may be trained on the labelled ones. `vertices` are
        by default all that have no kind, and `frame` is as in `predict_many`.
        """
        columns = evidence_columns(self._handle, vertices)
        return frames.make_frame(columns, frame or self._loader.frame_library)

    def rank(
        self,
        k: int = 50,
        label: Hashable | None = None,
        *,
        offset: int = 0,
        kind: str | None = None,
    ) -> list[tuple[Hashable, float]]:
        """The `k` open vertices that score highest for a class, with their scores.

        The class is by default `positive`. The first `offset` are passed over. The vertices are
        those of a `kind`, or else those with none.
        """
        handle = self._handle
        handle.warn_if_due()
        label_text = None if label is None else handle.labels.text(label)
        request = Rank(index(k), label_text, index(offset), kind, graph=handle.name)
        ranking = handle.engine.look_up(request)
        return [(handle.vertices.values[text], score) for text, score in ranking.vertices]

    def suggest(self, k: int = 10, *, kind: str | None = None) -> list[Hashable]:
        """The `k` unlabelled vertices of a `kind`, or with none, whose labels would teach most."""
        handle = self._handle
        suggestions = handle.engine.look_up(Suggest(index(k), kind, graph=handle.name))
        return [handle.vertices.values[text] for text in suggestions.vertices]

    def alerts(self, *, sweep: bool = False) -> list[Crossing]:
        """The vertices that have been found above `alert_above` since this was last called.

        Only the latest 10,000 are kept between calls. With `sweep`, every vertex that may have
        moved is checked first, so that none is left to be found later.
        """
        handle = self._handle
        crossings = list(handle.alerts)
        handle.alerts.clear()
        while sweep and handle.engine.needs_sweep(handle.name):
            handle.apply(Sweep(graph=handle.name))
            crossings += handle.alerts
            handle.alerts.clear()
        return crossings

    # Learning, and changing the graph

    def learn_one(
        self,
        vertex: Hashable,
        label: Hashable | None,
        *,
        scored: bool = True,
        time: TimeLike = None,
        expect: Hashable | None = UNSET,
        by: str | None = None,
        note: str | None = None,
    ) -> None:
        """Reveal, correct or (with None) withdraw a vertex's label. An unknown vertex is added.

        A first label is a trial, scored against the latest prediction for that vertex, unless
        `scored` is false. With `expect`, it raises `ConflictError` unless the vertex exists and has
        that label now, or for None has none. `by` and `note` are kept in its `history`.
        """
        self._handle.learn(vertex, label, scored, time, expect, by, note)

    def learn_many(
        self, labels: Any, *, scored: bool = False, **keywords: Unpack[LabelKeywords]
    ) -> None:
        """Learn from a frame, a series, a mapping or pairs, in their order or that of their times.

        Unless `scored`, they are history. A feature that turns out to be the label column is
        removed.
        """
        self._loader.learn_many(labels, table_options(keywords, LabelKeywords).labels, scored)

    def set_features_many(
        self,
        features: Any,
        *,
        vertices: Iterable[Hashable] | None = None,
        **keywords: Unpack[FeatureKeywords],
    ) -> None:
        """Set features from a frame, a mapping by vertex, or a dense or sparse matrix.

        A frame has a column for each feature, or else the columns vertex, feature and value. A
        column that holds the known labels is left out. A matrix's rows are the `vertices`, which by
        default count from 0.
        """
        options = table_options(keywords, FeatureKeywords).features
        self._loader.set_features_many(features, vertices, options)

    def set_features(
        self, vertex: Hashable, mapping: Mapping[Any, Any] | ArrayLike, *, time: TimeLike = None
    ) -> None:
        """Set some of a vertex's features, adding the vertex if it is unknown.

        None or NaN removes one. An array is a row of a matrix.
        """
        self._handle.set_features(vertex, mapping, time)

    def interact(
        self,
        source: Hashable,
        target: Hashable,
        relation: str | None = None,
        features: Mapping[Any, Any] | None = None,
        *,
        weight: float = 1.0,
        time: TimeLike = None,
        source_kind: str | None = None,
        target_kind: str | None = None,
    ) -> None:
        """Record that something happened from one vertex to another, such as a payment.

        It makes their edge if need be. `features` are numbers that describe it. An end that has a
        kind is known from then on by the text `KIND:ID`.

        >>> model = Predictor()
        >>> model.interact("ann", "bob", "pays", {"amount": 120.5}, time="2026-03-01T08:05:00Z")
        >>> model.interact("ann", 7, target_kind="device")
        >>> model.vertices()
        ['ann', 'bob', 'device:7']
        """
        handle = self._handle
        event = Interaction(
            handle.keep_end(source, source_kind),
            handle.keep_end(target, target_kind),
            relation=relation,
            features={} if features is None else edge_feature_values(features),
            weight=edge_lists.checked_weight(source, target, weight, above_zero=False),
            time=event_time(time),
            source_kind=source_kind,
            target_kind=target_kind,
            graph=handle.name,
        )
        handle.apply(event)

    def interact_many(self, edges: EdgesLike, **keywords: Unpack[InteractionKeywords]) -> None:
        """Record each row of a frame or a list as an interaction, in the order of any times."""
        options = replace(table_options(keywords, InteractionKeywords).edges, directed=True)
        self._loader.frame_library = frames.library_of(edges) or self._loader.frame_library
        self._loader.add_given(given_edges.from_rows(edges, self._loader.for_this_graph(options)))

    def update(
        self,
        *,
        add_edges: EdgesLike = (),
        add_vertices: Iterable[Hashable] = (),
        remove_edges: EdgesLike = (),
        remove_vertices: Iterable[Hashable] = (),
        time: TimeLike = None,
        **keywords: Unpack[EdgeColumnKeywords],
    ) -> None:
        """Change the graph, removals first, whole or not at all.

        If edges expire and their frame has times, the edges of each time are a change of their own.
        """
        texts = self._handle.vertices
        options = replace(table_options(keywords, EdgeColumnKeywords).edges, directed=False)
        rows, details = given_edges.rows_and_details(
            add_edges, self._loader.for_this_graph(options)
        )
        new_edges = list(given_edges.weighted(rows, options, above_zero=True))
        ends_only = replace(options, weights="ignored", time_column=None, weight_column=None)
        if frames.library_of(remove_edges):
            remove_edges, _ = given_edges.rows_and_details(remove_edges, ends_only)
        new_vertices = listed(add_vertices, "add_vertices")
        removed_edges = [
            Edge(texts.text(source), texts.text(target))
            for source, target, _ in edge_lists.weighted_edges(remove_edges)
        ]
        removed_vertices = [
            texts.text(vertex) for vertex in listed(remove_vertices, "remove_vertices")
        ]
        new_ends = [end for source, target, _ in new_edges for end in (source, target)]
        texts.keep_all(new_vertices + new_ends)
        event = GraphUpdate(
            add_edges=[
                Edge(texts.text(source), texts.text(target), weight)
                for source, target, weight in new_edges
            ],
            add_vertices=[texts.text(vertex) for vertex in new_vertices],
            remove_edges=removed_edges,
            remove_vertices=removed_vertices,
            time=event_time(time),
            graph=self._handle.name,
        )
        for update in [event] if details.times is None else in_time_order(event, details.times):
            self._handle.apply(update)
        for text in removed_vertices:
            if text not in self._graph.index:  # the same update may have added it again
                texts.forget(text)

    # What it holds

    def counts(self, learner: str | None = None) -> Counts:
        """The totals of the served learner, or of the one named."""
        handle = self._handle
        handle.warn_if_due(force=True)
        rows = handle.engine.counts(handle.name)
        for row in rows:
            if learner in (None, row.learner):
                return Counts(**{field.name: getattr(row, field.name) for field in fields(Counts)})
        names = ", ".join(row.learner for row in rows)
        raise InputError(f"no learner is named {shown(learner)}; there are {names}")

    def vertices(self) -> list[Hashable]:
        """Every vertex of the graph."""
        in_graph = self._graph.index
        return [vertex for text, vertex in self._handle.vertices.values.items() if text in in_graph]

    def labels(self) -> dict[Hashable, Hashable]:
        """The known labels, by vertex."""
        return self._handle.known_labels()

    def history(self, vertex: Hashable) -> list[PastLabel]:
        """A vertex's latest labels and withdrawals, oldest first."""
        handle = self._handle
        records = handle.engine.label_history(handle.name, handle.vertices.text(vertex))
        return [past_label(record, handle.labels) for record in records]

    def reopened(self, *, kind: str | None = None) -> dict[Hashable, Reopening]:
        """The cleared vertices of a `kind`, or with none, that new evidence has opened again."""
        handle = self._handle
        clears = handle.state.clears
        found = {} if clears is None else clears.reopened_of_kind(kind)
        return {
            handle.vertices.values[handle.graph.name(vertex)]: reopening(changes, handle.labels)
            for vertex, (_, changes) in found.items()
        }

    def __repr__(self) -> str:
        graph = self._graph
        learners = ", ".join(self._handle.state.trials.learners)
        return (
            f"<{type(self).__name__} ({learners}): vertices {graph.vertices:,}, "
            f"edges {graph.edges:,}, labelled {graph.labelled_count:,}>"
        )

    @property
    def _graph(self) -> LabelledGraph:
        return self._handle.graph
