"""Giving a graph whole tables of edges, features and labels, from Python."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any

from stream_app.api import (
    edge_lists,
    feature_matrices,
    frames,
    given_vertices,
    label_leaks,
)
from stream_app.api.arguments import shown
from stream_app.api.given_edges import GivenEdges
from stream_app.api.given_features import GivenFeatures
from stream_app.api.given_labels import GivenLabels, read_labels
from stream_app.api.graph_handle import GraphHandle
from stream_app.api.table_keywords import (
    TableOptions,
    warn,
)
from stream_app.api.value_texts import spelling
from stream_app.events import Features
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList, Load
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.files.features import FeatureOptions
from stream_app.inputs.files.labels import LabelOptions
from stream_app.inputs.files.listing import GraphOptions
from stream_app.inputs.files.summary import examples
from stream_app.inputs.steps import edge_events


class TableLoader:
    """Reads each table as the graph's settings ask, warns of what looks wrong, and applies it."""

    def __init__(self, handle: GraphHandle) -> None:
        self._handle = handle
        self.frame_library: str | None = None  # that of the latest data frame given
        self._label_headers: Collection[str] = ()  # the columns that the latest labels came in

    @property
    def _graph(self) -> LabelledGraph:
        return self._handle.graph

    def learn_many(self, labels: Any, options: LabelOptions, scored: bool) -> None:
        given = self._read_labels(labels, options)
        self._warn_of_unknown("labels", [vertex for vertex, _, _ in given.rows], is_new=False)
        self._learn(given, scored)

    def set_features_many(
        self, features: Any, vertices: Iterable[Hashable] | None, options: FeatureOptions
    ) -> None:
        handle = self._handle
        features = feature_matrices.by_vertex(features, vertices, handle.graph.index)
        given = self._read_features(features, options, handle.graph.index)
        self._warn_of_unknown("features", given.vertices, is_new=False)
        known = label_leaks.known_labels(handle.graph, handle.vertices, handle.labels, given)
        self._set_features_except(given, label_leaks.in_table(given, known, self._label_headers))

    def for_this_graph(self, options: GraphOptions) -> GraphOptions:
        """Edges that will expire go in one at a time, if they have times."""
        return replace(options, timed=None) if self._graph.settings.edge_lifetime else options

    def fill(
        self,
        given: GivenEdges,
        tables: TableOptions,
        vertices: Iterable[Hashable],
        features: Any,
        labels: Any,
    ) -> None:
        """Give a new graph its contents. Features come before any edges that will expire."""
        texts = self._handle.vertices
        if given.come_one_by_one:
            self.add(edge_lists.numbered((), vertices, texts))
            vertices = ()
            given = replace(given, rows=list(given.rows))  # they are read twice
        edges, times = given.edge_list(vertices, texts, self.sums_edges)
        if not given.come_one_by_one:
            self._add_edges(edges, times, one_by_one=False)
        known = GivenLabels([], []) if labels is None else self._read_labels(labels, tables.labels)
        labelled = [vertex for vertex, _, _ in known.rows]
        self._warn_of_unknown("labels", labelled if edges.ids else [], is_new=True)
        if features is not None:
            features = feature_matrices.by_vertex(features, None, texts.values)
            ids = texts.values or set(map(spelling, labelled))
            described = self._read_features(features, tables.features, ids)
            self._warn_of_unknown("features", described.vertices, is_new=True)
            leaks = label_leaks.in_table(described, known.rows, known.headers)
            self._set_features_except(described, leaks)
            self._warn_of_unknown("labels", [] if edges.ids else labelled, is_new=False)
        if given.come_one_by_one:
            self.add_given(given)
        self._learn(known, scored=False)
        positive = self._graph.settings.positive
        if known.rows and positive is not None and positive not in self._graph.classes:
            distinct = dict.fromkeys(self._handle.known_labels().values())
            classes = examples([shown(label) for label in distinct])
            wanted = shown(self._handle.labels.value(positive))
            warn(f"warning: no label is {wanted}, the positive class; the classes are {classes}")

    @property
    def sums_edges(self) -> bool:
        return self._graph.settings.repeated_edges == "sum"

    @property
    def _times_matter(self) -> bool:
        settings = self._graph.settings
        return settings.edge_lifetime is not None or settings.rules.labels_change

    def _read_labels(self, labels: Any, options: LabelOptions) -> GivenLabels:
        handle = self._handle
        self.frame_library = frames.library_of(labels) or self.frame_library
        positive = self._graph.settings.positive
        options = replace(
            options,
            timed=self._times_matter,
            may_lack_times=True,
            positive=positive,
            known_classes=list(self._graph.classes),
        )
        return read_labels(labels, options, handle.vertices.values, handle.labels.value(positive))

    def _read_features(
        self, features: Any, options: FeatureOptions, ids: Collection[str]
    ) -> GivenFeatures:
        self.frame_library = frames.library_of(features) or self.frame_library
        return GivenFeatures(features, replace(options, timed=self._times_matter), ids)

    def _warn_of_unknown(self, what: str, vertices: list[Hashable], is_new: bool) -> None:
        texts = self._handle.vertices
        given_vertices.warn_of_unknown(what, vertices, texts, texts.values, is_new)

    def _learn(self, given: GivenLabels, scored: bool) -> None:
        handle = self._handle
        rows = given.rows
        self._label_headers = given.headers
        for leak in label_leaks.in_graph(handle.graph, handle.vertices, rows, self._label_headers):
            for text in label_leaks.vertices_with_feature(handle.graph, leak):
                handle.apply(Features(text, {leak: None}, graph=handle.name))
        for vertex, label, time in rows:
            handle.learn(vertex, label, scored, time)
        handle.record_labels(rows)

    def add_given(self, given: GivenEdges) -> None:
        edges, times = given.edge_list((), self._handle.vertices, self.sums_edges)
        self._add_edges(edges, times, given.come_one_by_one)

    def _add_edges(self, edges: EdgeList, times: Floats | None, one_by_one: bool) -> None:
        handle = self._handle
        if one_by_one:
            handle.apply_all(edge_events(edges, times, handle.name))
        else:
            self.add(edges)
        handle.record_edges(edges, times)

    def add(self, edges: EdgeList) -> None:
        if edges.ids:
            self._handle.apply(Load(self._handle.name, edges))

    def _set_features_except(self, features: GivenFeatures, left_out: Collection[str]) -> None:
        for vertex, values, time in features:
            if left_out:
                values = {name: values[name] for name in values if str(name) not in left_out}
            self._handle.set_features(vertex, values, time)
