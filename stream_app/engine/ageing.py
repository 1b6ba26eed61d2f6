"""Which additions of edges still count, under `edge_lifetime`."""

import heapq
import sys
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, require

FOR_GOOD = 1e300  # the time of an addition that never expires
_UNDATED = -1e300
ADDITION_BYTES = 500

Pair = tuple[str, str]  # an edge's ends in order, or a vertex twice: that it was named keeps it for a lifetime too
_Addition = tuple[float, int, Pair, float]  # its time, serial number, pair and weight


class _Live:
    """The additions that count for one pair: those from the serial number `first` on. Their sum is exact."""

    __slots__ = "count", "first", "latest", "total"

    def __init__(self, first: int, weight: float, time: float) -> None:
        self.first, self.count, self.latest = first, 1, time
        self.total: float | Fraction = weight

    @property
    def weight(self) -> float:
        return float(min(self.total, sys.float_info.max))


def pair(a: str, b: str) -> Pair:
    return (a, b) if a <= b else (b, a)


class Ageing:
    """The additions in a heap by time, so that each costs O(log n) to keep and to expire."""

    def __init__(self) -> None:
        self._live: dict[Pair, _Live] = {}
        self._heap: list[_Addition] = []
        self._undated: list[_Addition] = []  # they take the next time that the clock accepts
        self._serial = self.additions = 0

    def __contains__(self, ends: Pair) -> bool:
        return ends in self._live

    def add(self, ends: Pair, weight: float, time: float | None, summed: bool = False) -> float:
        """Count an addition, and return the pair's weight. Unless `summed`, it takes the place of the earlier ones."""
        live, at = self._live.get(ends), _UNDATED if time is None else time
        self._serial += 1
        if live is not None and summed:
            live.count, live.latest = live.count + 1, max(live.latest, at)
            live.total = Fraction(live.total) + Fraction(weight)
        else:
            if live is not None and (time is not None or live.latest == FOR_GOOD):
                at = max(at, live.latest)
            self.remove(ends)
            live = self._live[ends] = _Live(self._serial, weight, at)
        self.additions += 1
        if at == _UNDATED:
            self._undated.append((at, self._serial, ends, weight))
        else:
            heapq.heappush(self._heap, (at, self._serial, ends, weight))
        if len(self._heap) + len(self._undated) > 2 * self.additions + 64:
            self._heap, self._undated = (list(filter(self._counts, kept)) for kept in (self._heap, self._undated))
            heapq.heapify(self._heap)
        return live.weight

    def remove(self, ends: Pair) -> None:
        """Count none of a pair's additions any longer."""
        if live := self._live.pop(ends, None):
            self.additions -= live.count

    def date(self, now: float) -> None:
        """Give this time to the additions that have none."""
        for _, serial, ends, weight in filter(self._counts, self._undated):
            heapq.heappush(self._heap, (now, serial, ends, weight))
            self._live[ends].latest = max(self._live[ends].latest, now)
        self._undated = []

    def expire(self, until: float) -> dict[Pair, float | None]:
        """Drop the additions made up to a time. Return the weight left to each of their pairs, or None."""
        heap, left = self._heap, dict[Pair, float | None]()
        while heap and heap[0][0] <= until:
            if self._counts(addition := heapq.heappop(heap)):
                _, _, ends, weight = addition
                live = self._live[ends]
                if live.count == 1:
                    self.remove(ends)
                    left[ends] = None
                else:
                    live.count, live.total = live.count - 1, Fraction(live.total) - Fraction(weight)
                    self.additions -= 1
                    left[ends] = live.weight
        return left

    def due(self, until: float) -> Iterator[Pair]:
        """The pair of each addition that `expire` would drop."""
        heap, places = self._heap, [0]
        while places:
            if (place := places.pop()) < len(heap) and heap[place][0] <= until:
                places += 2 * place + 1, 2 * place + 2
                if self._counts(heap[place]):
                    yield heap[place][2]

    def ending(self, until: float) -> tuple[int, list[Pair]]:
        """How many additions `expire` would drop, and the pairs that would be left with none."""
        due = Counter(self.due(until))
        return due.total(), [ends for ends, count in due.items() if count == self._live[ends].count]

    def state(self, graph: LabelledGraph) -> dict[str, Any]:
        kept = sorted(filter(self._counts, (*self._heap, *self._undated)), key=lambda addition: addition[1])
        return {
            "ends": np.array([graph.index[name] for addition in kept for name in addition[2]], np.int32).reshape(-1, 2),
            "times": np.array([addition[0] for addition in kept], float),
            "weights": np.array([addition[3] for addition in kept], float),
        }

    def restore(self, state: dict[str, Any], graph: LabelledGraph) -> None:
        ends = array(state["ends"], np.int32, (None, 2), "the ageing edges", 0, len(graph.names) - 1)
        times = array(state["times"], float, (len(ends),), "the edges' times", _UNDATED, FOR_GOOD)
        weights = array(state["weights"], float, (len(ends),), "the ageing weights", 5e-324)
        for (a, b), time, weight in zip(ends.tolist(), times.tolist(), weights.tolist(), strict=True):
            first, second = graph.names[a], graph.names[b]
            require(first is not None and second is not None, "the ageing edges")
            self.add(pair(str(first), str(second)), weight, None if time == _UNDATED else time, summed=True)

    def _counts(self, addition: _Addition) -> bool:
        live = self._live.get(addition[2])
        return live is not None and addition[1] >= live.first
