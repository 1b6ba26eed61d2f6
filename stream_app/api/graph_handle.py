"""One graph of an engine in this process, with the caller's values for its vertices and labels."""

import os
import warnings
from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import UNSET
from numpy.typing import ArrayLike

from stream_app.api import feature_matrices, saved_values
from stream_app.api.arguments import shown
from stream_app.api.event_fields import TimeLike, event_time, feature_values
from stream_app.api.given_labels import TimedLabel
from stream_app.api.results import Crossing, crossing
from stream_app.api.value_texts import ValueTexts, with_kind
from stream_app.engine import Engine, snapshot
from stream_app.engine.graph_state import GraphState
from stream_app.errors import InputError, SnapshotError
from stream_app.events import (
    DEFAULT_GRAPH,
    Alert,
    Features,
    GraphEvent,
    Label,
    Output,
    Prediction,
    Query,
)
from stream_app.events.values import as_kind
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset, EdgeList, Load
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.state import files, intake, new_rows
from stream_app.state.given_rows import GivenRows

_ALERTS_KEPT = 10_000
_LABELS_BETWEEN_WARNINGS = 32  # at least; the gap grows with the number of labels
_SPARE_VALUES = 64


class GraphHandle:
    """Applies events to the graph, and keeps the alerts and the warnings that come of them."""

    def __init__(self, engine: Engine, name: str = DEFAULT_GRAPH) -> None:
        self.engine = engine
        self.name = name
        self.vertices = ValueTexts("vertex")
        self.labels = ValueTexts("label")
        self.alerts: deque[Crossing] = deque(maxlen=_ALERTS_KEPT)
        self._given_rows = GivenRows()
        self._loaded_from: Path | None = None
        self._warnings_given: set[str] = set()
        self._next_warning_check = 0  # a count of labels

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], plugins: Mapping[str, type[Learner]], name: str | None
    ) -> Self:
        """Open the named graph of a state file. With no name, its only graph or the default one."""
        engine = files.load(path, plugins)
        if name is None and len(engine.graphs) == 1:
            [name] = engine.graphs
        else:
            name = name or DEFAULT_GRAPH
        if name not in engine.graphs:
            raise InputError(
                f"{path} holds the graphs {shown(list(engine.graphs))}; pass one of them as graph"
            )
        handle = cls(engine, name)
        handle._loaded_from = Path(path).resolve()
        try:
            handle._restore_values()
        except SnapshotError as error:
            raise SnapshotError(f"{path}: {error}") from error
        return handle

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a state file. Only the file that was loaded keeps the engine's other graphs."""
        values = {
            "vertices": saved_values.pack(self.vertices),
            "labels": saved_values.pack(self.labels),
        }
        is_own_file = Path(path).resolve() == self._loaded_from
        intake.add(self.state, self._given_rows.as_intake())
        with files.reserved(Path(path), self.engine) as write:
            self.state.values = values
            data = snapshot.dump(self.engine, None if is_own_file else [self.name])
            self.state.values = {}
            write(data)

    def __getstate__(self) -> dict[str, Any]:
        """For pickling and copying. The engine goes as a snapshot, with its learners' classes."""
        return vars(self) | {"engine": (snapshot.dump(self.engine), self.engine.learner_types)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, engine=snapshot.load(*state["engine"]))

    @property
    def state(self) -> GraphState:
        return self.engine.graphs[self.name]

    @property
    def graph(self) -> LabelledGraph:
        return self.state.graph

    def texts_at(self, slots: Iterable[int]) -> list[str]:
        """The texts of some vertices that are present, by their numbers in the graph."""
        names: list[Any] = self.graph.names
        return list(map(names.__getitem__, slots))

    def apply(self, event: GraphEvent | Load) -> list[Output]:
        """Apply an event, and keep its alerts. Raises `EventError` if it is refused."""
        try:
            return self._apply(event)
        finally:
            self._forget_unused_values()

    def apply_all(self, events: Iterable[GraphEvent]) -> None:
        """Apply events whose values have all been kept already, up to one that is refused."""
        try:
            for event in events:
                self._apply(event)
        finally:
            self._forget_unused_values()

    def learn(
        self,
        vertex: Hashable,
        label: Hashable | None,
        scored: bool,
        time: TimeLike,
        expect: Hashable | None = UNSET,
        by: str | None = None,
        note: str | None = None,
    ) -> None:
        expected = expect if expect is None or expect is UNSET else self.labels.text(expect)
        if label is None:  # a withdrawal adds no vertex, so there is no value to keep
            label_text = None
            vertex_text = self.vertices.text(vertex)
        else:
            label_text = self.labels.keep(label)
            vertex_text = self.vertices.keep(vertex)
        event = Label(
            vertex_text,
            label_text,
            bool(scored),
            event_time(time),
            expected,
            by=by,
            note=note,
            graph=self.name,
        )
        self.apply(event)

    def set_features(
        self, vertex: Hashable, mapping: Mapping[Any, Any] | ArrayLike, time: TimeLike
    ) -> None:
        values = feature_values(feature_matrices.as_mapping(mapping))
        text = self.vertices.keep(vertex)
        self.apply(Features(text, values, event_time(time), graph=self.name))

    def known_labels(self) -> dict[Hashable, Hashable]:
        graph = self.graph
        known = {}
        for text, vertex in self.vertices.values.items():
            label = graph.label_of(text)
            if label is not None:
                known[vertex] = self.labels.values[label]
        return known

    def record_edges(self, edges: EdgeList, times: Floats | None) -> None:
        """Note any rows that would count twice if a server took them again from a file."""
        settings = self.graph.settings
        if edges.interactions is not None:
            self._given_rows.add_interactions(edges)
        elif times is not None or settings.repeated_edges == "sum":
            intake.add(self.state, new_rows.intake_of(Dataset(edges, edge_times=times), settings))

    def record_labels(self, rows: list[TimedLabel]) -> None:
        """As `record_edges`, for labels."""
        if rows and self.graph.settings.rules.labels_change:
            texts = [
                (self.vertices.text(vertex), self.labels.text(label)) for vertex, label, _ in rows
            ]
            times = np.array([time for _, _, time in rows], float)  # None becomes NaN
            self._given_rows.add_observations(texts, times)

    def keep_end(self, vertex: Hashable, kind: str | None) -> str:
        """Remember an end of an interaction. Return the text by which the event names it."""
        if kind is None:
            return self.vertices.keep(vertex)
        self.vertices.text(vertex)  # refuses what cannot be a vertex
        kind = as_kind(kind)
        return self.vertices.keep(with_kind(vertex, kind)).removeprefix(f"{kind}:")

    def query(
        self, vertex: Hashable, scored: bool, time: TimeLike, explain: bool = False
    ) -> Prediction:
        """Ask about a vertex. Unless it is `scored`, the query changes nothing."""
        self.warn_if_due(stacklevel=4)
        query = Query(
            self.vertices.text(vertex),
            scored=bool(scored),
            explain=explain,
            time=event_time(time),
            graph=self.name,
        )
        answer = self.apply(query)[0] if scored else self.engine.look_up(query)
        assert isinstance(answer, Prediction)
        return answer

    def warn_if_due(self, *, force: bool = False, stacklevel: int = 3) -> None:
        """Give each of the engine's warnings once, as a Python warning.

        Finding them takes time, so without `force` it is done less often as the labels grow.
        """
        labelled = self.graph.labelled_count
        if not force and labelled < self._next_warning_check:
            return
        self._next_warning_check = labelled + labelled // 8 + _LABELS_BETWEEN_WARNINGS
        for warning in self.engine.warnings(self.name):
            if warning not in self._warnings_given:
                self._warnings_given.add(warning)
                warnings.warn(warning, stacklevel=stacklevel)

    def _apply(self, event: GraphEvent | Load) -> list[Output]:
        outputs = self.engine.apply(event)
        for output in outputs:
            if type(output) is Alert:
                self.alerts.append(crossing(output, self.vertices, self.labels))
        return outputs

    def _restore_values(self) -> None:
        saved = self.state.values
        classes = list(self.graph.classes)
        if self.graph.settings.positive is not None:
            classes.append(self.graph.settings.positive)
        self.vertices = saved_values.unpack("vertex", saved.get("vertices", {}), self.graph.index)
        self.labels = saved_values.unpack("label", saved.get("labels", {}), classes)

    def _forget_unused_values(self) -> None:
        """Values are kept before their event is applied, so a refused event leaves some behind.

        They are dropped once they outnumber those in use.
        """
        state = self.engine.graphs.get(self.name)
        if state is None:
            return
        graph = state.graph
        if len(self.vertices.values) > 2 * graph.vertices + _SPARE_VALUES:
            self.vertices.keep_only(graph.index)
        if len(self.labels.values) > 2 * len(graph.classes) + _SPARE_VALUES:
            self.labels.keep_only({*graph.classes, graph.settings.positive})
