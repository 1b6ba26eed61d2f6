"""What each vertex has done: its interactions, summed by relation and direction.

These are facts: no release can work them out again, so they are stored and migrated whole.
"""

from collections.abc import Collection
from math import inf, nan
from typing import Any

import msgspec
import numpy as np

from stream_app.errors import EventError, brief
from stream_app.graph import activity_rows
from stream_app.graph.activity_rows import (
    CHANNEL,
    FIRST,
    FIRST_FEATURE,
    LAST,
    NEXT,
    NO_ROW,
    PER_FEATURE,
    RECENT,
    ActivityRows,
)
from stream_app.graph.arrays import Floats, Ints, grown, tight
from stream_app.graph.edges import Interactions
from stream_app.stored import array, number, require

MOST_RELATIONS = 32  # so that an edge's channels fit 64 bits
MOST_EDGE_FEATURES = 8
_BATCH = 50_000  # interactions for which rows are set aside at a time


class Activity:
    """The arrays of `ActivityRows`, and the names of the relations and of the edge features.

    The relation of an interaction that names none is "". `interactions` counts all so far, and
    `is_timed` says whether any had a time. `epoch` moves whenever an array is replaced.
    `unconfirmed` has the vertices with an interaction that was dated ahead of the clock.
    """

    def __init__(self) -> None:
        self.relations: list[str] = []
        self.feature_names: list[str] = []
        self.interactions = 0
        self.is_timed = False
        self.epoch = 0
        self.unconfirmed: set[int] = set()
        self._heads: Ints = np.zeros(0, np.int32)
        self._links: Ints = np.zeros((0, 2), np.int32)
        self._sums: Floats = np.zeros((0, FIRST_FEATURE))
        self._free: Ints = np.array([NO_ROW, 0])

    @property
    def rows_in_use(self) -> int:
        return self._free.item(1)

    def grow(self, vertices: int) -> None:
        if len(self._heads) < vertices:
            self._heads = grown(self._heads, vertices, NO_ROW)
            self.epoch += 1

    def rows(self, lifetime: float | None) -> ActivityRows:
        lifetime = float(lifetime or inf)
        return ActivityRows(self._heads, self._links, self._sums, self._free, lifetime)

    def channels_of(self, vertex: int) -> list[int]:
        """The channel of each of a vertex's rows."""
        channels = []
        row = self._heads.item(vertex)
        while row != NO_ROW:
            channels.append(self._links.item(row, CHANNEL))
            row = self._links.item(row, NEXT)
        return channels

    def check(self, relations: Collection[str], feature_names: Collection[str]) -> None:
        """Raise `EventError` if these names would be more than a graph may have."""
        _check_names("relation", self.relations, relations, MOST_RELATIONS)
        _check_names("edge feature", self.feature_names, feature_names, MOST_EDGE_FEATURES)

    def record(
        self,
        sources: Ints,
        targets: Ints,
        batch: Interactions,
        now: float | None,
        lifetime: float | None,
    ) -> Ints:
        """Count interactions that passed `check`, and return the number of each one's relation.

        One without a time is taken to happen `now`.
        """
        relations = _numbers(self.relations, batch.relations)[batch.relation_of]
        columns = _numbers(self.feature_names, batch.feature_names)
        self._fit_width()
        clock = nan if now is None else float(now)
        for start in range(0, len(sources), _BATCH):
            part = slice(start, start + _BATCH)
            count = len(sources[part])
            times = np.full(count, clock)
            if batch.times is not None:
                times = np.where(np.isnan(batch.times[part]), clock, batch.times[part])
            features = np.full((count, len(self.feature_names)), nan)
            features[:, columns] = batch.features[part]
            self.is_timed = self.is_timed or not np.isnan(times).all()
            self.set_aside(2 * count)
            ends = sources[part].astype(np.int64), targets[part].astype(np.int64)
            is_ahead = times > clock
            for vertices in ends:
                self.unconfirmed.update(vertices[is_ahead].tolist())
            activity_rows.record(
                self.rows(lifetime), *ends, relations[part], times, features, clock
            )
        self.interactions += len(sources)
        return relations

    def settle(self, vertices: Ints, now: float, lifetime: float | None) -> None:
        """Bring some vertices, and the `unconfirmed` ones, up to a clock that is believed."""
        unconfirmed = np.array(sorted(self.unconfirmed), np.int64)
        self.unconfirmed.clear()
        activity_rows.settle(self.rows(lifetime), np.append(unconfirmed, vertices), float(now))

    def clear(self, vertex: int) -> None:
        activity_rows.clear(self.rows(None), vertex)

    def state(self, vertices: int) -> dict[str, Any]:
        """The rows in use, in the order of their vertices' lists."""
        owners = np.empty(self.rows_in_use, np.int32)
        order = np.empty(self.rows_in_use, np.int32)
        _list_rows(self._heads[:vertices], self._links, owners, order)
        sums = self._sums[order]
        has_time = sums[:, LAST] > -inf
        sums[~has_time, FIRST : LAST + 1] = 0
        return {
            "relations": self.relations,
            "feature_names": self.feature_names,
            "interactions": self.interactions,
            "is_timed": self.is_timed,
            "unconfirmed": np.array(sorted(self.unconfirmed), np.int32),
            "vertices": owners,
            "channels": self._links[order, CHANNEL],
            "has_time": has_time,
            "sums": sums,
        }

    @classmethod
    def restored(cls, state: dict[str, Any], vertices: int) -> "Activity":
        what = "the activity"
        self = cls()
        self.relations = msgspec.convert(state["relations"], list[str])
        self.feature_names = msgspec.convert(state["feature_names"], list[str])
        require(len(self.relations) <= MOST_RELATIONS, what)
        require(len(self.feature_names) <= MOST_EDGE_FEATURES, what)
        self.interactions = number(state["interactions"], int, what)
        self.is_timed = bool(state["is_timed"])
        unconfirmed = array(state["unconfirmed"], np.int32, (None,), what, 0, vertices - 1)
        self.unconfirmed = set(unconfirmed.tolist())

        owners = array(state["vertices"], np.int32, (None,), what, 0, vertices - 1)
        count = len(owners)
        last_channel = 2 * len(self.relations) - 1
        channels = array(state["channels"], np.int32, (count,), what, 0, last_channel)
        has_time = array(state["has_time"], np.bool_, (count,), what)
        self._sums = array(state["sums"], np.float64, (count, self._width()), what).copy()
        require(np.all(np.diff(owners) >= 0), what)
        require(np.all(self._sums[:, [0, *range(RECENT, FIRST_FEATURE)]] >= 0), what)
        self._sums[~has_time, FIRST] = inf
        self._sums[~has_time, LAST] = -inf

        rows = np.arange(count, dtype=np.int32)
        is_last = np.diff(owners, append=vertices) > 0
        is_first = np.diff(owners, prepend=-1) > 0
        self._links = np.column_stack([np.where(is_last, NO_ROW, rows + 1), channels])
        self.grow(vertices)
        self._heads[owners[is_first]] = rows[is_first]
        self._free[1] = count
        return self

    def _width(self) -> int:
        return FIRST_FEATURE + PER_FEATURE * len(self.feature_names)

    def _fit_width(self) -> None:
        missing = self._width() - self._sums.shape[1]
        if missing:
            self._sums = np.pad(self._sums, ((0, 0), (0, missing)))
            self.epoch += 1

    def set_aside(self, unused: int) -> None:
        """See that so many rows are unused."""
        before = len(self._links)
        if before - self.rows_in_use >= unused:
            return
        self._links = grown(self._links, self.rows_in_use + unused)
        self._sums = grown(self._sums, len(self._links))
        self._links[before:, NEXT] = np.arange(before + 1, len(self._links) + 1)
        self._links[-1, NEXT] = self._free[0]
        self._free[0] = before
        self.epoch += 1


def _check_names(what: str, known: list[str], names: Collection[str], most: int) -> None:
    new = [name for name in dict.fromkeys(names) if name not in known]
    if len(known) + len(new) > most:
        raise EventError(
            f"{what} {brief(new[most - len(known)])} would pass the limit of {most} {what}s; "
            "merge the rarer ones, or leave them out"
        )


def _numbers(known: list[str], names: list[str]) -> Ints:
    """The place of each name in a list, to which any new one is added."""
    known += [name for name in names if name not in known]
    return np.array([known.index(name) for name in names], np.int64)


@tight
def _list_rows(heads: Ints, links: Ints, owners: Ints, order: Ints) -> None:
    count = 0
    for vertex in range(len(heads)):
        row = heads[vertex]
        while row != NO_ROW:
            owners[count] = vertex
            order[count] = row
            count += 1
            row = links[row, NEXT]
