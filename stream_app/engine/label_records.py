"""Each vertex's latest labels: who gave them, why and when, and the score that it had before."""

from math import inf, isnan, nan
from typing import Any

import msgspec
import numpy as np

from stream_app.engine import prices
from stream_app.events import LabelRecord
from stream_app.graph.arrays import Floats, Ints, grown
from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, require

MOST_FOR_A_VERTEX = 20

_StoredRecord = tuple[str | None, str | None, str | None, float | None, float | None]


def is_signed(record: LabelRecord) -> bool:
    return record.by is not None or record.note is not None


def price_of(record: LabelRecord) -> int:
    return prices.of_record(record.label, record.by, record.note)


class LabelRecords:
    """Most vertices get one label, which is not *signed* with a `by` or a `note`.

    Nothing is written down for those but a score, since the graph has the label and its time.
    `signed_bytes` and `unsigned_bytes` are the prices of the records that are written down.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph
        self.signed_bytes = 0
        self.unsigned_bytes = 0
        self._written: dict[int, list[LabelRecord]] = {}
        self._scores: Floats = np.zeros(0)  # of the vertices that have no written records

    def of(self, vertex: int) -> list[LabelRecord]:
        """A vertex's records, oldest first. An unknown vertex is -1."""
        graph = self.graph
        if vertex in self._written:
            return list(self._written[vertex])
        if vertex < 0 or graph.labels.item(vertex) < 0:
            return []
        label = graph.classes[graph.labels.item(vertex)]
        time = graph.label_time(vertex)
        score = self._scores.item(vertex) if vertex < len(self._scores) else nan
        known_time = None if time == -inf else time
        return [LabelRecord(label, None, None, known_time, None if isnan(score) else score)]

    def is_written(self, vertex: int) -> bool:
        return vertex in self._written

    def add(self, vertex: int, record: LabelRecord, is_latest: bool = True) -> None:
        """Note a label that the graph is about to take, or else one that has come too late."""
        records = self.of(vertex)
        if not records and not is_signed(record):
            if record.score is not None:
                self.set_scores(vertex, record.score)
            return
        place = len(records)
        if not is_latest and record.time is not None:
            place = sum(other.time is None or other.time <= record.time for other in records)
        records.insert(place, record)
        self.leaving(vertex)
        self._write(vertex, records[-MOST_FOR_A_VERTEX:])

    def set_scores(self, vertices: int | Ints, scores: float | Floats) -> None:
        """Note the scores before the first labels of some vertices, with NaN for none."""
        self._scores = grown(self._scores, len(self.graph.labels), nan)
        self._scores[vertices] = scores

    def leaving(self, vertex: int) -> None:
        """Forget a vertex's records."""
        self._charge(self._written.pop(vertex, []), -1)
        if vertex < len(self._scores):
            self._scores[vertex] = nan

    def state(self) -> dict[str, Any]:
        """Empty if the graph holds all that there is to know."""
        scored = np.flatnonzero(~np.isnan(self._scores)).astype(np.int32)
        if not (self._written or len(scored)):
            return {}
        written = [
            (vertex, list(map(msgspec.structs.astuple, records)))
            for vertex, records in self._written.items()
        ]
        return {"written": written, "scored": scored, "scores": self._scores[scored]}

    def restore(self, state: dict[str, Any]) -> None:
        what = "the labels' records"
        names = self.graph.names
        written = msgspec.convert(state["written"], list[tuple[int, list[_StoredRecord]]])
        for vertex, records in dict(written).items():
            require(0 <= vertex < len(names) and names[vertex] is not None, what)
            require(1 <= len(records) <= MOST_FOR_A_VERTEX, what)
            self._write(vertex, [LabelRecord(*fields) for fields in records])
        scored = array(state["scored"], np.int32, (None,), what, 0, len(names) - 1)
        self.set_scores(scored, array(state["scores"], float, scored.shape, what))

    def _write(self, vertex: int, records: list[LabelRecord]) -> None:
        self._written[vertex] = records
        self._charge(records, 1)

    def _charge(self, records: list[LabelRecord], sign: int) -> None:
        for record in records:
            if is_signed(record):
                self.signed_bytes += sign * price_of(record)
            else:
                self.unsigned_bytes += sign * price_of(record)
