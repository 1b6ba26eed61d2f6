"""Noticing that a vertex's score has risen past `alert_above`, at a bounded cost for each event."""

import heapq
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.engine.answers import score
from stream_app.engine.clears import Clears
from stream_app.events import Reopened
from stream_app.graph.arrays import Ints, grown
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.stored import array, number, require

LOOKS = 200  # scores worked out after one event, beyond those of the vertices that it names
NAMED = 10_000  # the most of those
_SLOW_LOOKS = 24  # in place of both, with a slow learner
_PATROL = 16  # of the looks, kept for vertices that the event did not lead to
_STRETCH = 2048  # vertices from which the patrol picks the closest to the threshold
_MOVED = 0.02  # a smaller change of score is not followed to the neighbours
_BACKLOG = 1000  # vertices whose neighbours wait for a later event
_NO_SCORE = -1.0

# A vertex, its score, the labelled vertex that weighed most, and why it is reopened if it is.
Crossing = tuple[int, float, int | None, Reopened | None]


class Alerts:
    """The score that each vertex had when it was last looked at, and whether that was above the
    threshold.

    After an event, the search spreads from the vertices that it named for as long as scores turn
    out to have moved, the largest move first. Neighbours for which no look is left, such as a
    hub's, wait for later events. A patrol goes round all the vertices, because what a learner
    learns in one place moves scores everywhere. Only vertices of the setting `alert_kind`, which is
    none by default, raise alerts, but the search goes through all.
    """

    _scores: NDArray[np.float32]
    _raised: NDArray[np.bool_]

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph
        self._begin(None)

    def after(
        self, learner: Learner, clears: Clears | None, touched: Sequence[int]
    ) -> list[Crossing]:
        """The vertices that have risen above the threshold since their last look, highest
        first.
        """
        graph = self.graph
        settings = self.graph.settings
        watched = settings.alert_above is not None and settings.positive in graph.class_index
        positive = settings.positive if watched else None
        if self._positive != positive:
            self._begin(positive)
        if positive is None or settings.alert_above is None:
            return []
        self._scores = grown(self._scores, len(graph.names), _NO_SCORE)
        self._raised = grown(self._raised, len(graph.names))
        self._learner = learner
        self._clears = clears
        self._label = graph.class_index[positive]
        self._threshold = settings.alert_above
        self._looked: set[int] = set()
        # A heap of vertices whose neighbours are worth a look.
        self._leads: list[tuple[float, int]] = []
        self._crossings: list[Crossing] = []
        looks, named = (_SLOW_LOOKS, _SLOW_LOOKS) if learner.slow else (LOOKS, NAMED)
        for vertex in touched[:named]:
            self._look(int(vertex), lead=True)
        most = len(self._looked) + looks
        self._follow(most - min(_PATROL, looks // 4))
        self._patrol(most)
        self._follow(most)
        for _, vertex in sorted(self._leads):
            self._postpone(vertex, 0)
        return sorted(
            self._crossings, key=lambda crossing: (-crossing[1], graph.names[crossing[0]])
        )

    def leaving(self, vertex: int) -> None:
        """Forget a vertex that is about to be removed."""
        if vertex < len(self._scores):
            self._scores[vertex] = _NO_SCORE
            self._raised[vertex] = False
        self._backlog.pop(vertex, None)

    def memory(self) -> int:
        return self._scores.nbytes + self._raised.nbytes + 200 * len(self._backlog)

    def state(self) -> dict[str, Any]:
        scored = np.flatnonzero(self._scores >= 0)
        return {
            "positive": self._positive,
            "vertices": scored.astype(np.int32),
            "scores": self._scores[scored],
            "raised": np.flatnonzero(self._raised).astype(np.int32),
            "backlog": np.array(list(self._backlog.items()), np.int32).reshape(-1, 2),
            "round": self._round,
        }

    def restore(self, state: dict[str, Any]) -> None:
        slots = len(self.graph.names)
        require(state["positive"] is None or type(state["positive"]) is str, "the alerts' class")
        self._begin(state["positive"])
        vertices = array(state["vertices"], np.int32, (None,), "the alerts' vertices", 0, slots - 1)
        scores = array(state["scores"], np.float32, vertices.shape, "the alerts' scores", 0, 1)
        raised = array(state["raised"], np.int32, (None,), "the raised alerts", 0, slots - 1)
        backlog = array(state["backlog"], np.int32, (None, 2), "the alerts' backlog", 0, slots)
        require(len(backlog) <= _BACKLOG and (backlog[:, 0] < slots).all(), "the alerts' backlog")
        self._round = number(state["round"], int, "the alerts' patrol")
        if self._positive is not None:
            self._scores = grown(self._scores, slots, _NO_SCORE)
            self._raised = grown(self._raised, slots)
            self._scores[vertices] = scores
            self._raised[raised] = True
            self._backlog.update(backlog.tolist())

    def _begin(self, positive: str | None) -> None:
        self._positive = positive
        self._round = 0
        self._scores = np.zeros(0, np.float32)
        self._raised = np.zeros(0, np.bool_)
        # A vertex, and how many of its neighbours are done.
        self._backlog: OrderedDict[int, int] = OrderedDict()

    def _look(self, vertex: int, lead: bool = False) -> None:
        """Score a vertex, once for each event, and note a crossing or a lead."""
        graph = self.graph
        learner = self._learner
        if vertex in self._looked or graph.names[vertex] is None:
            return
        self._looked.add(vertex)
        settled = graph.labels.item(vertex) >= 0 and not graph.settings.rules.labels_change
        now = None if settled else score(graph, learner, vertex, self._label)
        reopened = None
        if settled and self._clears is not None:
            now, reopened = self._clears.reopened([vertex]).get(vertex, (None, None))
        above = now is not None and now > self._threshold
        before = self._scores.item(vertex)
        crossed = above != self._raised.item(vertex)
        is_watched = graph.kinds.of(vertex) == graph.settings.alert_kind
        if now is not None and above and crossed and is_watched:
            self._crossings.append((vertex, now, self._source(vertex), reopened))
        self._scores[vertex] = _NO_SCORE if now is None else min(now, 1)
        self._raised[vertex] = above
        move = abs((now or 0) - max(before, 0))
        if lead or crossed or move >= _MOVED:
            heapq.heappush(self._leads, (-2 if lead else -move, vertex))

    def _source(self, vertex: int) -> int | None:
        if self.graph.labels.item(vertex) >= 0 and not self._learner.follows_change:
            return vertex
        return next(
            (source for source, _ in self._learner.explain(vertex, self._label).sources), None
        )

    def _follow(self, most: int) -> None:
        """Look at the neighbours of the leads, and then at those that have waited, until `most`
        looks are spent.
        """
        # Many neighbours have been looked at already, which is cheap but not free.
        visits = 8 * LOOKS
        while len(self._looked) < most and visits > 0 and (self._leads or self._backlog):
            vertex, done = (
                (heapq.heappop(self._leads)[1], 0)
                if self._leads
                else self._backlog.popitem(last=False)
            )
            neighbours = self.graph.neighbours(vertex)[0]
            some = neighbours[done : done + most - len(self._looked)].tolist()
            for other in some:
                self._look(other)
            visits -= 1 + len(some)
            if done + len(some) < len(neighbours):
                self._postpone(vertex, done + len(some))

    def _postpone(self, vertex: int, done: int) -> None:
        if vertex in self._backlog or len(self._backlog) < _BACKLOG:
            self._backlog[vertex] = min(done, self._backlog.get(vertex, done))

    def _patrol(self, most: int) -> None:
        """Look at the next vertices in turn, and at those of the next stretch that were closest to
        the threshold.
        """
        slots = len(self.graph.names)
        share = _PATROL // 2
        self._round += 1
        if slots <= most:
            chosen: Ints = np.arange(slots)
        else:
            stretch = (self._round * _STRETCH % slots + np.arange(min(_STRETCH, slots))) % slots
            closest = stretch[
                np.argsort(np.abs(self._scores[stretch] - self._threshold), kind="stable")[:share]
            ]
            chosen = np.column_stack(
                [(self._round * share % slots + np.arange(share)) % slots, closest]
            ).ravel()
        for vertex in chosen.tolist():
            if len(self._looked) < most:
                self._look(vertex)
