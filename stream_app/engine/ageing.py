"""Which additions of edges still count, under `edge_lifetime`."""

import heapq
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from stream_app.events.settings import RepeatedEdges
from stream_app.graph.adjacency import NO_WEIGHT
from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, require

FOR_GOOD = 1e300  # the time of an addition that never expires
_UNDATED = -1e300
ADDITION_BYTES = 500

# An edge's ends in order, or a vertex twice: that it was named keeps it for a lifetime too.
Pair = tuple[str, str]
_Addition = tuple[float, int, Pair, float]  # its time, serial number, pair and weight


class _Sum:
    """The additions that add up to one pair's weight: those from the serial number `first` on.

    Their sum is exact.
    """

    __slots__ = "count", "first", "latest", "total"

    def __init__(self, first: int, weight: float, time: float) -> None:
        self.first = first
        self.count = 1
        self.latest = time
        self.total: float | Fraction = weight

    def __contains__(self, addition: _Addition) -> bool:
        return addition[1] >= self.first

    @property
    def weight(self) -> float:
        return float(min(self.total, sys.float_info.max)) or NO_WEIGHT

    def add(self, weight: float, time: float) -> None:
        self.count += 1
        self.latest = max(self.latest, time)
        self.total = Fraction(self.total) + Fraction(weight)

    def drop(self, addition: _Addition) -> None:
        self.count -= 1
        self.total = Fraction(self.total) - Fraction(addition[3])


class _Maximum:
    """The additions to one pair that are its heaviest now, or will be once others have expired.

    So each is later and lighter than the one before.
    """

    __slots__ = ("additions",)

    def __init__(self) -> None:
        self.additions: list[_Addition] = []

    def __contains__(self, addition: _Addition) -> bool:
        place = bisect_left(self.additions, addition)
        return place < len(self.additions) and self.additions[place] == addition

    @property
    def count(self) -> int:
        return len(self.additions)

    @property
    def weight(self) -> float:
        return self.additions[0][3] or NO_WEIGHT

    def add(self, addition: _Addition) -> None:
        """Keep an addition unless another is as late and as heavy, and drop those that it beats."""
        time, _, _, weight = addition
        kept = self.additions
        start = end = bisect_left(kept, (time,))
        if end < len(kept) and kept[end][3] >= weight:
            return
        if end < len(kept) and kept[end][0] == time:
            end += 1
        while start and kept[start - 1][3] <= weight:
            start -= 1
        kept[start:end] = [addition]

    def drop(self, addition: _Addition) -> None:
        del self.additions[bisect_left(self.additions, addition)]


def pair(a: str, b: str) -> Pair:
    return (a, b) if a <= b else (b, a)


class Ageing:
    """The additions in a heap by time, so that each costs O(log n) to keep and to expire."""

    def __init__(self) -> None:
        self._live: dict[Pair, _Sum | _Maximum] = {}
        self._heap: list[_Addition] = []
        # By serial number, and under the times that they claim; see `date`.
        self._undated: dict[int, _Addition] = {}
        self._serial = self.additions = 0

    def __contains__(self, ends: Pair) -> bool:
        return ends in self._live

    def add(
        self,
        ends: Pair,
        weight: float,
        time: float | None,
        repeats: RepeatedEdges = "replace",
        claimed: float | None = None,
    ) -> float:
        """Count an addition, and return the pair's weight as `repeats` makes it.

        A weight of zero or less adds none. An addition with no `time` may have `claimed` one that
        the clock has not confirmed.
        """
        live = self._live.get(ends)
        if live is not None and repeats == "replace":
            if time is not None:
                time = max(time, self._latest(live))
            elif isinstance(live, _Sum) and live.latest == FOR_GOOD:
                time = FOR_GOOD
            self.remove(ends)
        elif live is not None and isinstance(live, _Maximum) != (repeats == "max"):
            # What was counted by the other rule goes on as one addition.
            latest = self._latest(live)
            self.remove(ends)
            self._count(ends, live.weight, None if latest == _UNDATED else latest, repeats, None)
        self._count(ends, weight, time, repeats, claimed)
        if len(self._heap) + len(self._undated) > 2 * self.additions + 64:
            self._heap = list(filter(self._counts, self._heap))
            undated = filter(self._counts, self._undated.values())
            self._undated = {addition[1]: addition for addition in undated}
            heapq.heapify(self._heap)
        return self._live[ends].weight

    def remove(self, ends: Pair) -> None:
        """Count none of a pair's additions any longer."""
        live = self._live.pop(ends, None)
        if live:
            self.additions -= live.count

    def date(self, now: float) -> None:
        """Date the additions that have no time: by their own claim if the clock has reached it, and
        otherwise now.
        """
        for undated in filter(self._counts, self._undated.values()):
            claimed, serial, ends, weight = undated
            time = min(claimed, now)
            dated = time, serial, ends, weight
            heapq.heappush(self._heap, dated)
            live = self._live[ends]
            if isinstance(live, _Sum):
                live.latest = max(live.latest, time)
            else:
                self.additions -= live.count
                live.drop(undated)
                live.add(dated)
                self.additions += live.count
        self._undated = {}

    def expire(self, until: float) -> dict[Pair, float | None]:
        """Drop the additions made up to a time.

        Return the weight left to each of their pairs, or None.
        """
        heap = self._heap
        left = dict[Pair, float | None]()
        while heap and heap[0][0] <= until:
            addition = heapq.heappop(heap)
            if self._counts(addition):
                ends = addition[2]
                live = self._live[ends]
                if live.count == 1:
                    self.remove(ends)
                    left[ends] = None
                else:
                    live.drop(addition)
                    self.additions -= 1
                    left[ends] = live.weight
        return left

    def due(self, until: float) -> Iterator[Pair]:
        """The pair of each addition that `expire` would drop."""
        heap = self._heap
        to_visit = [0]
        while to_visit:
            node = to_visit.pop()
            if node < len(heap) and heap[node][0] <= until:
                to_visit += 2 * node + 1, 2 * node + 2
                if self._counts(heap[node]):
                    yield heap[node][2]

    def ending(self, until: float) -> tuple[int, list[Pair]]:
        """How many additions `expire` would drop, and the pairs that would be left with none."""
        due = Counter(self.due(until))
        return due.total(), [ends for ends, count in due.items() if count == self._live[ends].count]

    def state(self, graph: LabelledGraph) -> dict[str, Any]:
        kept = sorted(
            filter(self._counts, (*self._heap, *self._undated.values())),
            key=lambda addition: addition[1],
        )
        by_maximum = [isinstance(self._live[addition[2]], _Maximum) for addition in kept]
        return {
            **({"by_maximum": np.array(by_maximum)} if any(by_maximum) else {}),
            "undated": np.array([addition[1] in self._undated for addition in kept], bool),
            "ends": np.array(
                [graph.index[name] for addition in kept for name in addition[2]], np.int32
            ).reshape(-1, 2),
            "times": np.array([addition[0] for addition in kept], float),
            "weights": np.array([addition[3] for addition in kept], float),
        }

    def restore(self, state: dict[str, Any], graph: LabelledGraph) -> None:
        ends = array(
            state["ends"], np.int32, (None, 2), "the ageing edges", 0, len(graph.names) - 1
        )
        times = array(state["times"], float, (len(ends),), "the edges' times", _UNDATED, FOR_GOOD)
        weights = array(state["weights"], float, (len(ends),), "the ageing weights", 0)
        undated = array(state["undated"], bool, (len(ends),), "the edges' times")
        by_maximum = state.get("by_maximum", np.zeros(len(ends), bool))
        by_maximum = array(by_maximum, bool, (len(ends),), "the ageing weights")
        columns = (column.tolist() for column in (ends, times, weights, undated, by_maximum))
        for (a, b), time, weight, is_undated, is_by_maximum in zip(*columns, strict=True):
            first = graph.names[a]
            second = graph.names[b]
            require(first is not None and second is not None, "the ageing edges")
            self.add(
                pair(str(first), str(second)),
                weight,
                None if is_undated else time,
                "max" if is_by_maximum else "sum",
                claimed=time,
            )

    def _count(
        self,
        ends: Pair,
        weight: float,
        time: float | None,
        repeats: RepeatedEdges,
        claimed: float | None,
    ) -> None:
        """Put an addition beside any others of its pair, which were counted by the same rule."""
        if weight <= 0 or weight == NO_WEIGHT:
            weight = 0.0
        self._serial += 1
        if time is None:
            addition = FOR_GOOD if claimed is None else claimed, self._serial, ends, weight
            self._undated[self._serial] = addition
        else:
            addition = time, self._serial, ends, weight
            heapq.heappush(self._heap, addition)

        live = self._live.get(ends)
        self.additions -= 0 if live is None else live.count
        at = _UNDATED if time is None else time
        if live is None and repeats == "max":
            live = self._live[ends] = _Maximum()
        if live is None:
            live = self._live[ends] = _Sum(self._serial, weight, at)
        elif isinstance(live, _Sum):
            live.add(weight, at)
        else:
            live.add(addition)
        self.additions += live.count

    def _latest(self, live: _Sum | _Maximum) -> float:
        """The time of a pair's last addition that is dated."""
        if isinstance(live, _Sum):
            return live.latest
        times = (each[0] for each in reversed(live.additions) if each[1] not in self._undated)
        return next(times, _UNDATED)

    def _counts(self, addition: _Addition) -> bool:
        live = self._live.get(addition[2])
        return live is not None and addition in live
