"""Which additions of edges still count, under `edge_lifetime`."""

import sys
from fractions import Fraction
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.engine import ageing_rows
from stream_app.engine.ageing_rows import (
    AFTER,
    BY_MAXIMUM,
    DATED,
    FOR_GOOD,
    HIGH,
    IS_DATED,
    LOW,
    NO_ROW,
    SERIAL,
    TIME,
    UNDATED,
    WEIGHT,
    Addition,
    AgeingRows,
    Expired,
)
from stream_app.events.settings import RepeatedEdges
from stream_app.graph.adjacency import NO_WEIGHT, REPEATS, REPLACE
from stream_app.graph.arrays import Floats, Ints, grown, tight
from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, require

Flags = NDArray[np.bool_]

_FEW = 64  # so many additions are listed without asking the system for memory


class Ageing:
    """The additions to each pair of vertices, until they expire.

    A pair is an edge's ends, or a vertex twice: that it was named keeps it for a lifetime too.
    Where a pair's weight is the sum of several additions, that sum is exact.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph = graph
        self._sums: dict[tuple[int, int], Fraction] = {}
        self._rows = AgeingRows(
            links=np.zeros((0, ageing_rows.LINKS), np.int32),
            values=np.zeros((0, ageing_rows.VALUES)),
            table=np.zeros(1, np.int32),
            heap=np.zeros(0, np.int32),
            undated=np.zeros(0, np.int32),
            pairs_of=np.zeros(0, np.int32),
            counters=np.zeros(ageing_rows.COUNTERS, np.int64),
        )

    @property
    def additions(self) -> int:
        return self._rows.counters.item(DATED) + self._rows.counters.item(UNDATED)

    @property
    def is_plain(self) -> bool:
        """Whether every addition is dated and no weight is a sum, so that kernels can do all."""
        return not (self._sums or self._rows.counters.item(UNDATED))

    def rows(self, more: int = 0) -> AgeingRows:
        """The arrays, with room for the graph's vertices and for so many more additions."""
        rows = self._rows
        if len(rows.pairs_of) < len(self._graph.labels):
            rows = rows._replace(pairs_of=grown(rows.pairs_of, len(self._graph.labels)))
        if len(rows.links) <= self.additions + more:
            rows = _with_room(rows, 2 * (self.additions + more) + 16)
        self._rows = rows
        return rows

    def add(
        self,
        sources: Ints,
        targets: Ints,
        weights: Floats,
        time: float | None,
        repeats: RepeatedEdges = "replace",
        claimed: float | None = None,
    ) -> Floats:
        """Count some additions, and return each one's pair's weight as `repeats` then makes it.

        A weight of zero or less adds none. Additions with no `time` may have `claimed` one that the
        clock has not confirmed.
        """
        rows = self.rows(len(sources))
        is_dated = time is not None
        at = float(next(each for each in (time, claimed, FOR_GOOD) if each is not None))
        whole = np.array(weights, float)
        if repeats != "sum" and not self._sums:
            ends = sources.astype(np.int64), targets.astype(np.int64)
            _add_all(rows, *ends, whole, at, is_dated, REPEATS[repeats])
            return whole
        given = zip(sources.tolist(), targets.tolist(), whole.tolist(), strict=True)
        for k, (a, b, weight) in enumerate(given):
            whole[k] = self._add_beside_sums(Addition(a, b, weight, at, is_dated), repeats)
        return whole

    def keep(self, vertex: int, time: float | None) -> None:
        """Keep a vertex for a lifetime from that time, even without an edge or a label."""
        at = FOR_GOOD if time is None else float(time)
        ageing_rows.add(
            self.rows(1), Addition(vertex, vertex, 1.0, at, time is not None), REPLACE, nan
        )

    def remove(self, a: int, b: int) -> None:
        """Count none of a pair's additions any longer."""
        self._sums.pop(_pair(a, b), None)
        ageing_rows.remove(self.rows(), a, b)

    def date(self, now: float) -> None:
        """Date the additions that have no time: by their own claim if the clock has reached it, and
        otherwise now.
        """
        rows = self._rows
        if rows.counters.item(UNDATED):
            undated = self._in_order(rows.undated[: rows.counters[UNDATED]])
            ends, times, weights, _, by_maximum = self._columns(undated)
            _drop_all(rows, undated)
            is_dated = np.ones(len(undated), np.bool_)
            _count_all(rows, ends, weights, np.minimum(times, now), is_dated, by_maximum)

    def count_due(self, until: float, most: int = sys.maxsize) -> int:
        """How many additions were made by a time, up to so many."""
        rows = self._rows
        if not rows.counters.item(DATED) or rows.values.item(rows.heap.item(0), TIME) > until:
            return 0
        few = len(ageing_rows.due(rows, float(until), min(most, _FEW)))
        return few if few < _FEW else len(ageing_rows.due(rows, float(until), most))

    def expire(self, additions: int) -> Expired:
        """Drop so many of the earliest additions."""
        expired = ageing_rows.expire(self.rows(), additions)
        if self._sums:
            for k, (a, b) in enumerate(expired.ends.tolist()):
                if expired.left[k] == 0:
                    self._sums.pop((a, b), None)
                elif (a, b) in self._sums:
                    self._sums[a, b] -= Fraction(expired.weights.item(k))
                    expired.left[k] = _as_weight(self._sums[a, b])
        return expired

    def ending(self, until: float) -> tuple[int, Ints]:
        """How many additions expire by a time, and the pairs that are then left with none."""
        rows = self._rows
        due = ageing_rows.due(rows, float(until), sys.maxsize)
        is_outlived = ~np.isin(rows.links[due, AFTER], due)
        keys = (rows.links[due, LOW].astype(np.int64) << 32) + rows.links[due, HIGH]
        ended = np.setdiff1d(keys, keys[is_outlived])
        return len(due), np.column_stack(np.divmod(ended, 2**32))

    def state(self) -> dict[str, Any]:
        rows = self._rows
        dated = rows.heap[: rows.counters[DATED]]
        undated = rows.undated[: rows.counters[UNDATED]]
        kept = self._in_order(np.concatenate([dated, undated]))
        ends, times, weights, is_dated, by_maximum = self._columns(kept)
        return {
            **({"by_maximum": by_maximum} if by_maximum.any() else {}),
            "undated": ~is_dated,
            "ends": ends,
            "times": times,
            "weights": weights,
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "the ageing edges"
        last_vertex = len(self._graph.names) - 1
        ends = array(state["ends"], np.int32, (None, 2), what, 0, last_vertex)
        shape = (len(ends),)
        times = array(state["times"], float, shape, "the edges' times", -FOR_GOOD, FOR_GOOD)
        weights = array(state["weights"], float, shape, "the ageing weights", 0)
        undated = array(state["undated"], bool, shape, "the edges' times")
        by_maximum = array(state.get("by_maximum", np.zeros(shape, bool)), bool, shape, what)
        is_present = np.zeros(last_vertex + 1, np.bool_)
        is_present[self._graph.present()] = True
        require(is_present[ends].all(), what)

        rows = self.rows(len(ends))
        columns = (ends, weights, times, ~undated, by_maximum)
        _count_all(rows, *(np.require(column, requirements=["C", "W"]) for column in columns))
        firsts = rows.table[rows.table != NO_ROW]
        is_sum = (rows.links[firsts, AFTER] != firsts) & (rows.links[firsts, BY_MAXIMUM] == 0)
        for a, b in rows.links[firsts[is_sum], LOW : HIGH + 1].tolist():
            self._sums[a, b] = sum(map(Fraction, self._weights_of(a, b)), Fraction())

    def _add_beside_sums(self, new: Addition, repeats: RepeatedEdges) -> float:
        pair = _pair(new.a, new.b)
        earlier = self._sums.pop(pair, None)
        total = nan if earlier is None else _as_weight(earlier)
        weight = ageing_rows.add(self._rows, new, REPEATS[repeats], total)
        if repeats != "sum":
            return weight
        if earlier is not None:
            self._sums[pair] = earlier + Fraction(0 if new.weight == NO_WEIGHT else new.weight)
        elif len(weights := self._weights_of(*pair)) > 1:
            self._sums[pair] = sum(map(Fraction, weights), Fraction())
        return _as_weight(self._sums[pair]) if pair in self._sums else weight

    def _weights_of(self, a: int, b: int) -> list[float]:
        """The weights of the additions to a pair that has some."""
        rows = self._rows
        first = ageing_rows.first_row(rows, a, b)
        ring = [first]
        while rows.links.item(ring[-1], AFTER) != first:
            ring.append(rows.links.item(ring[-1], AFTER))
        return rows.values[ring, WEIGHT].tolist()

    def _in_order(self, some: Ints) -> Ints:
        """Some rows, in the order in which they were added."""
        return some[np.argsort(self._rows.values[some, SERIAL])]

    def _columns(self, some: Ints) -> tuple[Ints, Floats, Floats, Flags, Flags]:
        links = self._rows.links
        values = self._rows.values
        return (
            np.ascontiguousarray(links[some, LOW : HIGH + 1]),
            values[some, TIME],
            values[some, WEIGHT],
            links[some, IS_DATED] > 0,
            links[some, BY_MAXIMUM] > 0,
        )


def _pair(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)


def _as_weight(total: Fraction) -> float:
    return float(min(total, Fraction(sys.float_info.max))) or NO_WEIGHT


def _with_room(rows: AgeingRows, size: int) -> AgeingRows:
    """The same additions in larger arrays. Pages that are never written take no memory."""
    larger = rows._replace(
        links=grown(rows.links, size),
        values=grown(rows.values, size),
        heap=grown(rows.heap, size),
        undated=grown(rows.undated, size),
        table=np.zeros(2 ** (size * 3 // 2).bit_length(), np.int32),
    )
    ageing_rows.fill_table(larger, rows.table[rows.table != NO_ROW])
    return larger


@tight
def _add_all(
    rows: AgeingRows,
    sources: Ints,
    targets: Ints,
    weights: Floats,
    time: float,
    is_dated: bool,
    repeats: int,
) -> None:
    """Count some additions, and write each one's pair's weight over its own."""
    for k in range(len(sources)):
        new = Addition(sources[k], targets[k], weights[k], time, is_dated)
        weights[k] = ageing_rows.add(rows, new, repeats, np.nan)


@tight
def _count_all(
    rows: AgeingRows, ends: Ints, weights: Floats, times: Floats, is_dated: Flags, by_maximum: Flags
) -> None:
    for k in range(len(ends)):
        a = np.int64(ends[k, 0]).item()
        b = np.int64(ends[k, 1]).item()
        new = Addition(a, b, weights[k], times[k], is_dated[k])
        ageing_rows.count(rows, new, by_maximum[k])


@tight
def _drop_all(rows: AgeingRows, some: Ints) -> None:
    for row in some:
        ageing_rows.drop(rows, row)
