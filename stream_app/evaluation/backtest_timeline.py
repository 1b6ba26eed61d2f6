"""A backtest's dataset as events in time, and when each of its cases was confirmed."""

import heapq
from collections.abc import Iterator
from math import ceil, inf

import numpy as np

from stream_app.errors import InputError
from stream_app.events import Features, GraphEvent, GraphUpdate, Interaction, Label
from stream_app.graph.edges import Dataset
from stream_app.inputs.files.times import EARLY_SECONDS
from stream_app.inputs.steps import edge_steps

MOST_STEPS = 10_000

TimedEvent = tuple[float, GraphEvent]


class Timeline:
    """When each row of a dataset became known. The edges must have times.

    A feature row without a time comes with its vertex's first edge, and a label without one comes
    `label_delay` seconds after it. If the vertex has no edge, such a row never comes.

    A case is a vertex without a kind whose final label is `positive`. `confirmed_at` has the time
    of its first such label. `cleared_at` has the time of its first label, if that was of another
    class.
    """

    def __init__(self, dataset: Dataset, positive: str | None, label_delay: float) -> None:
        assert dataset.edge_times is not None
        self._dataset = dataset
        self._edge_times = dataset.edge_times
        self._first_edge_at = self._first_edge_times()
        delayed = np.array([self._first_edge_at[vertex] for vertex, _ in dataset.labels])
        times = delayed + label_delay
        if dataset.label_times is not None:
            times = np.where(np.isnan(dataset.label_times), times, dataset.label_times)
        order = times.argsort(kind="stable")
        self._labels = [dataset.labels[row] for row in order.tolist()]
        self._label_times: list[float] = times[order].tolist()
        self.final_labels = dict(self._labels)
        self.confirmed_at: dict[str, float] = {}
        self.cleared_at: dict[str, float] = {}
        self._find_cases(positive)

    def span_warnings(self, every: float) -> list[str]:
        """Point out times that are so close together that they probably count something else."""
        span = self._edge_times.item(-1) - self._edge_times.item(0)
        if span >= every or self._edge_times.item(-1) >= EARLY_SECONDS:
            return []
        return [
            f"the edges' times are read as seconds, so they span {span:,g} seconds, less than one "
            f"step of {every:,g}; if they count hours or days, give lengths of time as plain "
            "numbers in that unit"
        ]

    def ranking_times(self, every: float) -> list[float]:
        """Times `every` seconds apart, from the first edge until all the files' times are past."""
        start = self._edge_times.item(0)
        end = self._edge_times.item(-1)
        if self._dataset.label_times is not None:
            end = float(np.fmax.reduce(self._dataset.label_times, initial=end))
        steps = max(1, ceil((end - start) / every))
        if steps > MOST_STEPS:
            raise InputError(
                f"that would take {steps:,} steps, and the limit is {MOST_STEPS:,}; rank less often"
            )
        return [start + every * step for step in range(1, steps + 1)]

    def events(self) -> Iterator[TimedEvent]:
        """Every row as a worker would get it. At one time, edges come first and labels last."""
        features = sorted(self._feature_events(), key=_time)
        labels = sorted(self._label_events(), key=_time)
        return heapq.merge(self._edge_events(), features, labels, key=_time)

    def cases_confirmed_by(self, time: float) -> set[str]:
        return {case for case, confirmed_at in self.confirmed_at.items() if confirmed_at <= time}

    def cleared_cases(self, now: float) -> list[str]:
        """The cases that have been cleared by mistake, and are not yet confirmed."""
        return [
            case
            for case, cleared_at in self.cleared_at.items()
            if cleared_at <= now < self.confirmed_at[case]
        ]

    def _first_edge_times(self) -> dict[str, float]:
        edges = self._dataset.edges
        times = np.full(len(edges.ids), inf)
        np.minimum.at(times, edges.sources, self._edge_times)
        np.minimum.at(times, edges.targets, self._edge_times)
        return dict(zip(edges.ids, times.tolist(), strict=True))

    def _find_cases(self, positive: str | None) -> None:
        edges = self._dataset.edges
        with_a_kind = {edges.ids[place] for places in edges.kinds.values() for place in places}
        first_label_at: dict[str, float] = {}
        for (vertex, label), time in zip(self._labels, self._label_times, strict=True):
            if vertex in with_a_kind:
                continue
            first_label_at.setdefault(vertex, time)
            if label == positive and self.final_labels[vertex] == positive:
                self.confirmed_at.setdefault(vertex, time)
        for case, confirmed_at in self.confirmed_at.items():
            if first_label_at[case] < confirmed_at:
                self.cleared_at[case] = first_label_at[case]

    def _edge_events(self) -> Iterator[TimedEvent]:
        steps = edge_steps(self._dataset.edges, self._edge_times)
        # This ends with the rows, and so leaves out the last step, of the vertices with no edge.
        for time, (event, _) in zip(self._edge_times.tolist(), steps, strict=False):
            assert isinstance(event, Interaction | GraphUpdate)
            yield time, event

    def _feature_events(self) -> Iterator[TimedEvent]:
        for row in self._dataset.features:
            time = self._first_edge_at[row.vertex] if row.time is None else row.time
            if time < inf:
                yield time, Features(row.vertex, row.values, time)

    def _label_events(self) -> Iterator[TimedEvent]:
        for (vertex, label), time in zip(self._labels, self._label_times, strict=True):
            if time < inf:
                yield time, Label(vertex, label, time=time)


def _time(timed_event: TimedEvent) -> float:
    return timed_event[0]
