"""What a graph remembers for its alerts: who has been told of, and whose turn is next.

Nothing here works out a score. `alerting` does that, for the vertices chosen here.
"""

from collections import OrderedDict
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.events import REVISION
from stream_app.graph.arrays import Floats, Ints, Singles, grown, tight
from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, number, require

BATCH_EVERY = 512  # events
MOST_NAMED = 10_000  # vertices of one event or record that are checked at once
REARM_SHARE = 0.5  # of the threshold
_MOST_LEADS = 1000
_STRETCH = 2048  # vertices among which those nearest the threshold are looked for
_STRETCH_SPEED = 61  # times the round robin's, which is about its own length at each batch
_NO_SCORE = -1.0
_NEVER = -1

Crossing = tuple[int, float]  # a vertex and its score


class AlertArrays(NamedTuple):
    """What kernels read of the `Alerts`. `kind` is the number of the kind that raises them."""

    scores: Singles
    raised: NDArray[np.bool_]
    threshold: float
    kind: int


NO_ALERTS = AlertArrays(np.zeros(0, np.float32), np.zeros(0, np.bool_), 1.0, 0)


class Alerts:
    """Each vertex's score when it was last checked, and whether its alert is `raised`.

    A raised vertex gives no further alert until it is *re-armed*, by a score well below the
    threshold. Vertices come up for a check in three ways:

    - They are *named* by an event.
    - They are neighbours of a *lead*, which is a vertex whose score has moved.
    - Their turn comes in a *round robin* over all vertices. It goes from the newest to the oldest,
      so that a growing graph cannot outrun it. Once it has gone all the way round with no change
      to the graph, the graph is *swept*, and it rests.
    """

    def __init__(self, graph: LabelledGraph, threshold: float) -> None:
        self.graph = graph
        self.threshold = threshold
        self.scores = np.zeros(0, np.float32)
        self.raised = np.zeros(0, np.bool_)
        self.events_to_batch = BATCH_EVERY  # the last of these is followed by a batch of checks
        self._named: dict[int, None] = {}
        # A vertex, and how many of its neighbours have been taken. The latest lead is last.
        self._leads: OrderedDict[int, int] = OrderedDict()
        self._cursor = 0  # the slot that the round robin took last
        self._version = _NEVER  # of the graph, when it did
        self._slots_left = 0  # until that version is swept

    @property
    def is_active(self) -> bool:
        """No score is above any threshold until some vertex has had the positive class."""
        return self.graph.positive_class >= 0

    @property
    def is_swept(self) -> bool:
        """Whether every vertex has been checked since the graph last changed."""
        is_round_done = self._version == self.graph.version and not self._slots_left
        return is_round_done or not self.is_active

    def crossings(self, vertices: Iterable[int], scores: Iterable[float]) -> list[Crossing]:
        """Note some scores in order, and return those that raise an alert. NaN is no score."""
        graph = self.graph
        checked = np.fromiter(vertices, np.int64)
        given = np.fromiter(scores, float)
        is_raised = np.zeros(len(checked), np.bool_)
        _note_all(self.arrays(), checked, given, is_raised)
        found = []
        for vertex, score in zip(
            checked[is_raised].tolist(), given[is_raised].tolist(), strict=True
        ):
            self.add_lead(vertex)
            if graph.kinds.of(vertex) == graph.settings.alert_kind:
                found.append((vertex, score))
        return found

    def arrays(self) -> AlertArrays:
        self.make_room()
        kind = self.graph.kinds.number_of(self.graph.settings.alert_kind)
        return AlertArrays(self.scores, self.raised, float(self.threshold), kind)

    def make_room(self) -> None:
        """Extend `scores` and `raised` to every number that a vertex has, or has room for."""
        slots = len(self.graph.labels)
        if len(self.scores) < slots:
            self.scores = grown(self.scores, slots, _NO_SCORE)
            self.raised = grown(self.raised, slots)

    def rearm(self, vertex: int) -> None:
        if vertex < len(self.scores):
            self.scores[vertex] = _NO_SCORE
            self.raised[vertex] = False

    def leaving(self, vertex: int) -> None:
        """Forget a vertex that is about to be removed."""
        self.rearm(vertex)
        self._named.pop(vertex, None)
        self._leads.pop(vertex, None)

    def scores_moved(self) -> None:
        """Any score may have changed, even if the graph's version has not."""
        self._version = _NEVER

    # Whose turn it is

    def add_named(self, names: Iterable[str]) -> None:
        """Hold those of some vertices that exist, until `take_named`."""
        index = self.graph.index
        for name in islice(names, MOST_NAMED - len(self._named)):
            if name in index:
                self._named[index[name]] = None

    @property
    def named(self) -> list[int]:
        return list(self._named)

    def take_named(self) -> list[int]:
        named = list(self._named)
        self._named.clear()
        return named

    def add_lead(self, vertex: int) -> None:
        """Put a vertex's neighbours first in line. The oldest lead may be dropped for it."""
        self._leads[vertex] = 0
        self._leads.move_to_end(vertex)
        if len(self._leads) > _MOST_LEADS:
            self._leads.popitem(last=False)

    def take_neighbours(self, count: int) -> list[int]:
        """Up to so many neighbours of the latest leads. They may repeat."""
        taken: list[int] = []
        while self._leads and len(taken) < count:
            vertex, start = self._leads.popitem()
            neighbours = self.graph.neighbours(vertex)[0]
            end = start + count - len(taken)
            taken += neighbours[start:end].tolist()
            if end < len(neighbours):
                self._leads[vertex] = end
        return taken

    def take_in_turn(self, count: int) -> list[int]:
        """The round robin's next vertices: so many, or fewer if the graph is then swept."""
        names = self.graph.names
        if self._version != self.graph.version:
            self._version = self.graph.version
            self._slots_left = len(names)
        taken: list[int] = []
        while self._slots_left and len(taken) < count:
            self._slots_left -= 1
            self._cursor = (self._cursor - 1) % len(names)
            if names[self._cursor] is not None:
                taken.append(self._cursor)
        return taken

    def near_threshold(self, count: int) -> list[int]:
        """Up to so many vertices that were closest to raising an alert, from a moving stretch."""
        self.make_room()
        starts = max(1, len(self.graph.names) - _STRETCH + 1)
        start = self._cursor * _STRETCH_SPEED % starts
        stretch = slice(start, start + _STRETCH)
        is_near = (self.scores[stretch] > REARM_SHARE * self.threshold) & ~self.raised[stretch]
        near = start + np.flatnonzero(is_near)
        highest_first = np.argsort(-self.scores[near], kind="stable")
        return [int(vertex) for vertex in near[highest_first[:count]]]

    # Storing

    def state(self) -> dict[str, Any]:
        scored = np.flatnonzero(self.scores >= 0)
        return {
            "vertices": scored.astype(np.int32),
            "scores": self.scores[scored],
            "raised": np.flatnonzero(self.raised).astype(np.int32),
            "named": np.array(list(self._named), np.int32),
            "leads": np.array(list(self._leads.items()), np.int32).reshape(-1, 2),
            "events_to_batch": self.events_to_batch,
            "cursor": self._cursor,
            "version": self._version,
            "slots_left": self._slots_left,
            "revision": REVISION,
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "the alerts"
        slots = len(self.graph.names)
        vertices = array(state["vertices"], np.int32, (None,), what, 0, slots - 1)
        raised = array(state["raised"], np.int32, (None,), what, 0, slots - 1)
        named = array(state["named"], np.int32, (None,), what, 0, slots - 1)
        leads = array(state["leads"], np.int32, (None, 2), what, 0, slots)
        require(len(named) <= MOST_NAMED and len(leads) <= _MOST_LEADS, what)
        require((leads[:, 0] < slots).all(), what)
        self.make_room()
        self.scores[vertices] = array(state["scores"], np.float32, vertices.shape, what, 0, 1)
        self.raised[raised] = True
        self._named = dict.fromkeys(named.tolist())
        self._leads = OrderedDict(leads.tolist())
        self.events_to_batch = number(state["events_to_batch"], int, what, 1, BATCH_EVERY)
        self._cursor = number(state["cursor"], int, what, most=slots)
        self._version = number(state["version"], int, what, _NEVER)
        self._slots_left = number(state["slots_left"], int, what, most=slots)
        if state["revision"] != REVISION:  # the learners have been fitted again
            self.scores_moved()


@tight
def raises_alert(alerts: AlertArrays, vertex: int, score: float) -> bool:
    """Note a vertex's score, or NaN for none. Return whether that raises its alert."""
    alerts.scores[vertex] = _NO_SCORE if np.isnan(score) else min(score, 1.0)
    if np.isnan(score) or score <= REARM_SHARE * alerts.threshold:
        alerts.raised[vertex] = False
    elif score > alerts.threshold and not alerts.raised[vertex]:
        alerts.raised[vertex] = True
        return True
    return False


@tight
def _note_all(
    alerts: AlertArrays, vertices: Ints, scores: Floats, is_raised: NDArray[np.bool_]
) -> None:
    for k in range(len(vertices)):
        is_raised[k] = raises_alert(alerts, vertices[k], scores[k])
