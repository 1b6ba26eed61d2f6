"""What a vertex has done: its latest interactions, which the host keeps, and the engine's totals.

The engine keeps only sums. The single interactions are for people to read: no answer depends on
them, and they are not saved.
"""

from bisect import insort
from collections import OrderedDict
from math import inf, isnan

import numpy as np
from msgspec import Struct

from stream_app.events import Interaction
from stream_app.events.times import seconds
from stream_app.graph import activity_rows
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import LabelledGraph
from stream_app.web.replies import ChannelTotal, Direction, FeatureTotal, PastInteraction

PER_VERTEX = 20
MAX_BYTES = 128 << 20
_ENTRY_BYTES = 400  # what one entry takes at most, beside its text
_FEATURE_BYTES = 100
_DIRECTIONS: tuple[Direction, Direction] = ("out", "in")  # in the order of a relation's channels


class _Entry(Struct, gc=False):
    """One interaction, which the lists of its two ends share."""

    source: str
    target: str
    relation: str | None
    features: dict[str, float]
    time: float | None

    def size(self) -> int:
        text = len(self.source) + len(self.target) + len(self.relation or "")
        return _ENTRY_BYTES + text + sum(_FEATURE_BYTES + len(name) for name in self.features)

    def order(self) -> float:
        return -inf if self.time is None else self.time


class LatestInteractions:
    """The latest `PER_VERTEX` interactions of each vertex of each graph.

    Past `max_bytes`, those of the vertices that have been quiet longest are dropped.
    """

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        # By graph and vertex, the quietest first. Each list has its oldest entry first.
        self._entries: OrderedDict[tuple[str, str], list[_Entry]] = OrderedDict()
        self._graphs: set[str] = set()

    def add(self, event: Interaction, now: float | None) -> None:
        """Note an accepted interaction. One without a time happened `now`, by its graph's clock."""
        time = now if event.time is None else seconds(event.time)
        features = {
            name: float(value) for name, value in event.features.items() if value is not None
        }
        entry = _Entry(event.source_id, event.target_id, event.relation, features, time)
        self._add(event.graph, entry)

    def add_file(self, graph: str, edges: EdgeList) -> None:
        """Note the rows of a file, if they are interactions."""
        batch = edges.interactions
        if batch is None:
            return
        times = np.full(len(edges.sources), np.nan) if batch.times is None else batch.times
        oldest_first = np.argsort(np.nan_to_num(times, nan=-inf), kind="stable")
        rows = _latest_of_each_end(edges, oldest_first)[-(self._max_bytes // _ENTRY_BYTES) :]
        for row in rows.tolist():
            values = zip(batch.feature_names, batch.features[row].tolist(), strict=True)
            time = times.item(row)
            entry = _Entry(
                source=edges.ids[edges.sources.item(row)],
                target=edges.ids[edges.targets.item(row)],
                relation=batch.relations[batch.relation_of.item(row)] or None,
                features={name: value for name, value in values if not isnan(value)},
                time=None if isnan(time) else time,
            )
            self._add(graph, entry)

    def of(self, name: str, graph: LabelledGraph, vertex: str) -> list[PastInteraction]:
        """A vertex's interactions, newest first, less the expired and those with a removed one."""
        lifetime = graph.settings.edge_lifetime
        expired_at = -inf if lifetime is None or graph.now is None else graph.now - lifetime
        found = []
        for entry in reversed(self._entries.get((name, vertex), [])):
            is_sent = entry.source == vertex
            partner = entry.target if is_sent else entry.source
            has_expired = entry.time is not None and entry.time <= expired_at
            if has_expired or partner not in graph.index:
                continue
            found.append(
                PastInteraction(
                    direction="out" if is_sent else "in",
                    partner=partner,
                    partner_label=graph.label_of(partner),
                    relation=entry.relation,
                    features=entry.features,
                    time=entry.time,
                )
            )
        return found

    def drop_vertices(self, graph: str, vertices: list[str]) -> None:
        for vertex in vertices:
            for entry in self._drop((graph, vertex)):
                partner = entry.target if entry.source == vertex else entry.source
                self._drop_partner((graph, partner), vertex)

    def drop_graph(self, graph: str) -> None:
        if graph in self._graphs:
            self._graphs.remove(graph)
            for key in [key for key in self._entries if key[0] == graph]:
                self._drop(key)

    def _add(self, graph: str, entry: _Entry) -> None:
        self._graphs.add(graph)
        size = entry.size()
        for vertex in dict.fromkeys((entry.source, entry.target)):
            entries = self._entries.setdefault((graph, vertex), [])
            self._entries.move_to_end((graph, vertex))
            insort(entries, entry, key=_Entry.order)
            self._bytes += size
            if len(entries) > PER_VERTEX:
                self._bytes -= entries.pop(0).size()
        while self._bytes > self._max_bytes:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: tuple[str, str]) -> list[_Entry]:
        entries = self._entries.pop(key, [])
        self._bytes -= sum(entry.size() for entry in entries)
        return entries

    def _drop_partner(self, key: tuple[str, str], partner: str) -> None:
        entries = self._entries.get(key, [])
        for entry in [entry for entry in entries if partner in (entry.source, entry.target)]:
            entries.remove(entry)
            self._bytes -= entry.size()
        if not entries:
            self._drop(key)


def _latest_of_each_end(edges: EdgeList, rows: Ints) -> Ints:
    """Those of some rows that are among the last `PER_VERTEX` of their source or their target."""
    ends = np.column_stack([edges.sources[rows], edges.targets[rows]]).ravel()
    by_vertex = np.argsort(ends, kind="stable")
    later = np.cumsum(np.bincount(ends))[ends[by_vertex]] - np.arange(len(ends)) - 1
    return rows[np.unique(by_vertex[later < PER_VERTEX] // 2)]


def channel_totals(graph: LabelledGraph, vertex: int) -> list[ChannelTotal]:
    """The sums of all a vertex's live interactions, by relation and direction."""
    if graph.activity is None:
        return []
    rows = graph.activity.rows(graph.settings.edge_lifetime)
    expired_at = -inf if graph.now is None else graph.now - rows.lifetime
    rows_by_channel: dict[int, list[int]] = {}
    row = rows.heads.item(vertex)
    while row != activity_rows.NO_ROW:
        if not -inf < rows.sums[row, activity_rows.LAST] <= expired_at:
            channel = rows.links.item(row, activity_rows.CHANNEL)
            rows_by_channel.setdefault(channel, []).append(row)
        row = rows.links.item(row, activity_rows.NEXT)

    totals = []
    for channel, own_rows in sorted(rows_by_channel.items()):
        relation, direction = divmod(channel, 2)
        sums = rows.sums[own_rows]
        last = sums[:, activity_rows.LAST].max().item()
        is_timed = last > -inf
        totals.append(
            ChannelTotal(
                direction=_DIRECTIONS[direction],
                relation=graph.activity.relations[relation] or None,
                count=round(sums[:, activity_rows.COUNT].sum()),
                first=sums[:, activity_rows.FIRST].min().item() if is_timed else None,
                last=last if is_timed else None,
                features=_feature_totals(graph.activity.feature_names, sums),
            )
        )
    return totals


def _feature_totals(names: list[str], sums: Floats) -> dict[str, FeatureTotal]:
    totals = {}
    for number, name in enumerate(names):
        start = activity_rows.FIRST_FEATURE + number * activity_rows.PER_FEATURE
        columns = sums[:, start : start + activity_rows.PER_FEATURE]
        filled = columns[columns[:, activity_rows.VALUES] > 0]
        if len(filled):
            totals[name] = FeatureTotal(
                count=round(filled[:, activity_rows.VALUES].sum()),
                total=filled[:, activity_rows.TOTAL].sum().item(),
                least=filled[:, activity_rows.LEAST].min().item(),
                greatest=filled[:, activity_rows.GREATEST].max().item(),
            )
    return totals
