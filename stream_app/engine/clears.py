"""Where labels are cases: the evidence on which each vertex was cleared, and when it is open again.

A cleared vertex is *reopened* while either of these holds:

- It is *surrounded*: of the vertices near it, far more have become cases than chance would give.
- Its features now give many times the odds that its features then give, and it looks more like a
  case than the usual vertex. Today's fit weighs both, so a refit lifts the two alike.

Activity alone reopens nothing. Every vertex grows older and busier, and so looks ever more like the
cases did when they were confirmed.

Nothing marks a vertex as reopened, and finding out changes nothing.
"""

from itertools import compress
from math import log
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.events import Reopened
from stream_app.events.values import Count
from stream_app.graph.arrays import Ints, Singles
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.learner import Auto
from stream_app.learners.auto.ranker import Ranker
from stream_app.learners.auto.surrounding import is_surrounded
from stream_app.stored import require

LEAST_LIFT = 10.0  # of the odds
_BATCH = 20_000  # vertices whose evidence is held at a time
# Cases are also looked for beyond so many neighbours with a kind, unless they are hubs.
_SHARED_NEIGHBOURS = 32
_HUB_DEGREE = 1000

Columns = tuple[str, ...]


class ReopenedVertex(NamedTuple):
    score: float
    changes: Reopened


Reopenings = dict[int, ReopenedVertex]


class _Clear(msgspec.Struct, array_like=True, gc=False):
    """How a vertex stood when it was cleared, and what it has done since."""

    score: float | None
    cases: Count
    neighbours: Count
    columns: Count  # a place in the list of column names
    evidence: bytes  # the columns that rest on features
    interactions: Count = 0
    features_changed: bool = False


class _Stored(msgspec.Struct):
    columns: list[Columns]
    clears: list[tuple[Count, _Clear]]
    unsettled: list[Count]
    loaded_at: float | None


class Clears:
    """Labels that are loaded together have no order, so none of them is news to another.

    A clear among them is therefore *unsettled* until the graph next changes in some other way. So
    is one that was given before this began.
    """

    def __init__(self, graph: LabelledGraph, learner: Auto) -> None:
        self.graph = graph
        self.learner = learner
        self._columns: list[Columns] = []
        self._clears: dict[int, _Clear] = {}
        self._loaded_at = graph.now
        is_clear = (graph.labels >= 0) & (graph.labels != graph.positive_class)
        self._unsettled: dict[int, float | None] = dict.fromkeys(np.flatnonzero(is_clear).tolist())

    @property
    def any(self) -> bool:
        return bool(self._clears or self._unsettled)

    @property
    def is_settled(self) -> bool:
        return not self._unsettled

    def loading(self, time: float | None) -> None:
        """A label is about to be loaded. It belongs with those before it if it has their time."""
        if time != self._loaded_at:
            self.settle()
        self._loaded_at = time

    def cleared(self, vertex: int, score: float | None) -> None:
        """Note a clear, and any score that the vertex had before it. `settle` must follow."""
        self.forget(vertex)
        self._unsettled[vertex] = score

    def forget(self, vertex: int) -> None:
        self._clears.pop(vertex, None)
        self._unsettled.pop(vertex, None)

    def settle(self) -> None:
        """Take the evidence of each unsettled clear as it is now."""
        if not self._unsettled:
            return
        blocks = self._ranker.blocks
        is_kept = np.array(blocks.parts) == "features"
        columns = self._place_of(tuple(compress(blocks.columns, is_kept)))
        for vertices in _batches(sorted(self._unsettled)):
            rows = np.zeros((len(vertices), 0), "<f4")
            if is_kept.any():
                rows = self._ranker.evidence(vertices)[:, is_kept].astype("<f4")
            scores = self.learner.scores_if_unlabelled(vertices).tolist()
            for vertex, row, score in zip(vertices.tolist(), rows, scores, strict=True):
                given_score = self._unsettled[vertex]
                self._clears[vertex] = _Clear(
                    score=score if given_score is None else given_score,
                    cases=self._count_cases(self._near(vertex)),
                    neighbours=self.graph.adjacency.degree(vertex),
                    columns=columns,
                    evidence=row.tobytes(),
                )
        self._unsettled = {}

    def interacted(self, vertices: Ints) -> None:
        """Count an interaction for each of some vertices, which may repeat."""
        for vertex in vertices[self.graph.labels[vertices] >= 0].tolist():
            if vertex in self._clears:
                self._clears[vertex].interactions += 1

    def features_changed(self, vertex: int) -> None:
        if vertex in self._clears:
            self._clears[vertex].features_changed = True

    def reopened_of_kind(self, kind: str | None) -> Reopenings:
        cleared = np.fromiter(self._clears, np.int64, len(self._clears))
        return self.reopened(self.graph.of_kind(cleared, kind).tolist())

    def reopened(self, among: list[int]) -> Reopenings:
        """Those of some vertices that are reopened. An unknown vertex is -1."""
        found: Reopenings = {}
        if self.graph.positive_class < 0:
            return found
        cleared = [vertex for vertex in among if vertex in self._clears]
        for vertices in _batches(cleared):
            least_scores = np.array([self._surrounded_share(each) for each in vertices.tolist()])
            is_open = (least_scores > 0) | self._are_lifted(vertices)
            if not is_open.any():
                continue
            own_scores = self.learner.scores_if_unlabelled(vertices[is_open])
            scores = np.maximum(own_scores, least_scores[is_open])
            for vertex, score in zip(vertices[is_open].tolist(), scores.tolist(), strict=True):
                found[vertex] = ReopenedVertex(score, self._changes(vertex))
        return found

    def state(self) -> dict[str, Any]:
        return {
            "columns": self._columns,
            "clears": list(self._clears.items()),
            "unsettled": sorted(self._unsettled),
            "loaded_at": self._loaded_at,
        }

    def restore(self, state: dict[str, Any]) -> None:
        stored = msgspec.convert(state, _Stored)
        clears = dict(stored.clears)
        require(clears.keys() | set(stored.unsettled) == self._unsettled.keys(), "the clears")
        for clear in clears.values():
            require(len(clear.evidence) == 4 * len(stored.columns[clear.columns]), "the clears")
        self._columns = stored.columns
        self._clears = clears
        self._loaded_at = stored.loaded_at
        self._unsettled = dict.fromkeys(stored.unsettled)

    @property
    def _ranker(self) -> Ranker:
        assert self.learner.ranker is not None
        return self.learner.ranker

    def _place_of(self, columns: Columns) -> int:
        """The place of some column names in the list. New ones replace any that no clear uses."""
        if not self._clears:
            self._columns = []
        if columns not in self._columns:
            unused = set(range(len(self._columns) + 1))
            unused.difference_update(clear.columns for clear in self._clears.values())
            place = min(unused)
            self._columns[place : place + 1] = [columns]
        return self._columns.index(columns)

    def _surrounded_share(self, vertex: int) -> float:
        """The cases' share of the vertices near a cleared one if new ones surround it, or 0."""
        graph = self.graph
        near = self._near(vertex)
        earlier_cases = self._clears[vertex].cases
        new_cases = self._count_cases(near) - earlier_cases
        rate = graph.class_sizes.item(graph.positive_class) / graph.vertices
        if not is_surrounded(float(new_cases), float(len(near) - earlier_cases), rate):
            return 0.0
        return (earlier_cases + new_cases) / len(near)

    def _are_lifted(self, vertices: Ints) -> NDArray[np.bool_]:
        """Whether new features have lifted each of some cleared vertices far enough."""
        is_lifted = np.array([self._clears[each].features_changed for each in vertices.tolist()])
        places = np.flatnonzero(is_lifted)
        changed = vertices[places]
        if len(changed):
            rows = self._ranker.evidence(changed)
            log_odds = self._ranker.log_odds_of(changed, rows)
            earlier = self._ranker.log_odds_of(changed, self._earlier_rows(changed, rows))
            is_lifted[places] = (log_odds > 0) & (log_odds - earlier >= log(LEAST_LIFT))
        return is_lifted

    def _earlier_rows(self, vertices: Ints, rows: Singles) -> Singles:
        """Today's evidence, but with the columns that were kept at clearing as they were."""
        clears = [self._clears[vertex] for vertex in vertices.tolist()]
        today = self._ranker.blocks.columns
        earlier = rows.copy()
        for columns in {clear.columns for clear in clears}:
            members = [place for place, clear in enumerate(clears) if clear.columns == columns]
            kept = np.frombuffer(b"".join(clears[place].evidence for place in members), "<f4")
            places_then = {name: place for place, name in enumerate(self._columns[columns])}
            shared = [place for place, name in enumerate(today) if name in places_then]
            sources = [places_then[today[place]] for place in shared]
            by_member = kept.reshape(len(members), len(places_then))
            earlier[np.ix_(members, shared)] = by_member[:, sources]
        return earlier

    def _changes(self, vertex: int) -> Reopened:
        graph = self.graph
        clear = self._clears[vertex]
        return Reopened(
            label=graph.classes[graph.labels.item(vertex)],
            score_when_cleared=clear.score,
            new_cases=max(0, self._count_cases(self._near(vertex)) - clear.cases),
            new_neighbours=max(0, graph.adjacency.degree(vertex) - clear.neighbours),
            new_interactions=clear.interactions,
            features_changed=clear.features_changed,
        )

    def _count_cases(self, vertices: Ints) -> int:
        positive = self.graph.positive_class
        if positive < 0:
            return 0
        return int(np.count_nonzero(self.graph.labels[vertices] == positive))

    def _near(self, vertex: int) -> Ints:
        """A vertex's neighbours, and those that share a device or such with it."""
        graph = self.graph
        near = graph.neighbours(vertex)[0]
        if graph.kinds.names:
            shared = np.sort(near[graph.kinds.numbers[near] > 0])[:_SHARED_NEIGHBOURS]
            beyond = [graph.neighbours(other)[0] for other in shared.tolist()]
            small = [others for others in beyond if len(others) <= _HUB_DEGREE]
            near = np.unique(np.concatenate([near, *small]))
        return near


def _batches(vertices: list[int]) -> list[Ints]:
    starts = range(0, len(vertices), _BATCH)
    return [np.array(vertices[start : start + _BATCH], np.int64) for start in starts]
