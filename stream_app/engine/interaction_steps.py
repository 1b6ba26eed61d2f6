"""Turning events into the steps of `interaction_loop`, for as long as they are routine.

An event is *routine* if it is sure to be accepted, is on time, and brings no new relation, kind or
column of features. Any other goes through `events`.
"""

import struct
from collections.abc import Container, Iterable
from math import inf, nan
from typing import Any

from stream_app.engine.clock import Clock, Stamp
from stream_app.engine.graph_state import GraphState
from stream_app.engine.interaction_loop import FEATURES, INTERACTION, QUERY, STEP
from stream_app.engine.update import Update
from stream_app.events import Features, Interaction, Query, seconds
from stream_app.graph.labelled import LabelledGraph

# An event's type, as `expiry.moment_of` stamps it.
_STAMPED_AS: dict[type, str] = {
    Interaction: Update.__name__,
    Features: Features.__name__,
    Query: Query.__name__,
}
_LARGEST_WHOLE_NUMBER = 2**1000

_pack = struct.Struct("".join(STEP[name].char for name in STEP.names or ()) + "0q").pack
# The fields of a STEP up to `weight`.
_Subject = tuple[int, int, int, bool, int, int, int, float]


class Steps:
    """The `rows` of the routine events at the start of some, and the clock after each.

    `places` numbers the ids that they name, and `columns` and `numbers` are their features.
    """

    def __init__(self, state: GraphState, can_answer: bool) -> None:
        graph = state.graph
        assert graph.activity is not None
        self.rows: list[bytes] = []
        self.clocks: list[Clock] = []
        self.places: dict[str, int] = {}
        self.columns: list[int] = []
        self.numbers: list[float] = []
        self._state = state
        self._graph = graph
        self._can_answer = can_answer
        self._relations = _numbered(graph.activity.relations)
        self._edge_features = _numbered(graph.activity.feature_names)
        self._kinds = _numbered([None, *graph.kinds.names])
        has_clears = state.clears is not None and state.clears.any
        self._clears: Container[str] = _Cleared(graph) if has_clears else ()
        self._checks_clears = has_clears and state.alerts is not None
        self._learns_labels = graph.settings.rules.predicts_labels

    def take(self, events: Iterable[Any]) -> None:
        name = self._state.name
        clock = self._state.clock
        lifetime = self._graph.settings.edge_lifetime
        subject_of: Any = {
            Interaction: self._interaction,
            Features: self._features,
            Query: self._query,
        }
        now = nan if clock.now is None else clock.now
        stamped = None  # the time of the clock's latest record
        for event in events:
            event_type = type(event)
            if event_type not in subject_of or event.once is not None or event.graph != name:
                return
            passes_time = event_type is not Query or event.scored
            time = now
            if event.time is not None and passes_time:
                time = seconds(event.time)
                if not (event.same_record and time == stamped):
                    stamp = Stamp(time, _STAMPED_AS[event_type], event.same_record)
                    clock = clock.after(stamp, lifetime)
                    before = now
                    now = clock.now or 0.0
                    stamped = time
                    is_on_time = before <= now and now - (lifetime or inf) < time <= now
                    if clock.unconfirmed or not is_on_time:
                        return
            first = len(self.columns)
            subject = subject_of[event_type](event)
            if subject is None:
                return
            end = len(self.columns)
            self.rows.append(
                _pack(*subject, first, end, passes_time, time, now, event.record_continues)
            )
            self.clocks.append(clock)

    def _interaction(self, event: Interaction) -> _Subject | None:
        source = event.source if event.source_kind is None else event.source_id
        target = event.target if event.target_kind is None else event.target_id
        relation = self._relations.get(event.relation or "")
        source_kind = self._kinds.get(event.source_kind)
        target_kind = self._kinds.get(event.target_kind)
        if relation is None or source_kind is None or target_kind is None or source == target:
            return None
        if self._checks_clears and (source in self._clears or target in self._clears):
            return None
        for name, value in event.features.items():
            if value is None:
                continue
            if name not in self._edge_features:
                return None
            self.columns.append(self._edge_features[name])
            self.numbers.append(value)
        ends = self._place(source), self._place(target), target < source
        return INTERACTION, *ends, source_kind, target_kind, relation, event.weight

    def _features(self, event: Features) -> _Subject | None:
        store = self._graph.features
        if store is None or event.vertex in self._clears:
            return None
        if self._learns_labels and self._graph.label_of(event.vertex) is not None:
            return None
        for name, value in event.features.items():
            if isinstance(value, str):
                column = store.known_column(name, value)
                number = 1.0
            elif value is None:
                column = store.any_column(name)
                number = nan
                if column < 0:
                    continue
            elif type(value) in (float, int) and abs(value) < _LARGEST_WHOLE_NUMBER:
                column = store.known_column(name, None)
                number = value
            else:
                return None
            if column < 0:
                return None
            self.columns.append(column)
            self.numbers.append(number)
        return FEATURES, self._place(event.vertex), 0, False, 0, 0, 0, 0.0

    def _query(self, event: Query) -> _Subject | None:
        if not self._can_answer or event.explain or event.vertex in self._clears:
            return None
        return QUERY, self._place(event.vertex), 0, False, 0, 0, 0, 0.0

    def _place(self, name: str) -> int:
        return self.places.setdefault(name, len(self.places))


class _Cleared:
    """The ids of the vertices that have been cleared, and so may be reopened."""

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph = graph

    def __contains__(self, name: object) -> bool:
        return self._graph.label_of(str(name)) not in (None, self._graph.settings.positive)


def _numbered(names: Iterable[str | None]) -> dict[str | None, int]:
    return {name: number for number, name in enumerate(names)}
