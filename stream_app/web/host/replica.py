"""The host of a read-only copy of a cluster's graphs: one engine for each journal partition."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from stream_app.engine import Engine
from stream_app.errors import SnapshotError, brief
from stream_app.events import Defaults, Event, Limits, Mistakes, Output, Rejected
from stream_app.events.settings import SHARED_LIMITS
from stream_app.kafka.client.output_reader import Heard
from stream_app.kafka.client.replica import Stored
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.protocol.journal import partition_of
from stream_app.kafka.protocol.partition import EngineFailure, PartitionState
from stream_app.web.dashboard.duplicates import DuplicateFilter
from stream_app.web.dashboard.rejections import Rejections
from stream_app.web.errors import HttpError
from stream_app.web.host.base import EngineHost
from stream_app.web.host.scheduler import Scheduler

RecordPosition = tuple[int, int]
"""The partition and offset of a record in `PREFIX.events`."""


class AwaitedRecords(NamedTuple):
    """The records whose results clients are waiting for: by graph, ranges of offsets in `topic`."""

    topic: str
    offsets: dict[str, list[range]]

    def include(self, graph: str, topic: str, offset: int) -> bool:
        ranges = self.offsets.get(graph)
        if not ranges or topic != self.topic:
            return False
        return any(offset in offsets for offsets in ranges)


class RecordResult(NamedTuple):
    """One record's outputs, with its graph's `applied` and latest time just after it."""

    graph: str
    position: RecordPosition
    outputs: list[Output]
    applied: int
    changed_at: float


class ReplicaHost(EngineHost):
    """The engine process's half of `ReplicaBackend`. It holds `graphs`, or with none named, all.

    A method that raises `SnapshotError` asks for its partition to be loaded again.
    """

    def __init__(self, scheduler: Scheduler, graphs: Collection[str]) -> None:
        super().__init__(scheduler)
        self.dashboard.wanted = tuple(graphs)
        self._wanted = frozenset(graphs)
        self._duplicates = DuplicateFilter()  # of the published rejections
        self._partition_count = 1
        self._states: dict[int, PartitionState] = {}
        # Under a limit that a partition's graphs share, whether an event is accepted depends on
        # all of them. These partitions are therefore loaded whole, whatever is wanted.
        self._whole_partitions: set[int] = set()

    def engines(self) -> Iterable[Engine]:
        return [state.engine for state in self._states.values()]

    def engine_for(self, graph: str) -> Engine:
        if not self.serves(graph):
            raise HttpError(
                404, f"this replica does not hold {brief(graph)}; its --graph flags name others"
            )
        state = self._states.get(partition_of(graph, self._partition_count))
        if state is None:
            raise HttpError(
                503, f"the partition of {brief(graph)} is not loaded; /healthz says why"
            )
        return state.engine

    def serves(self, graph: str) -> bool:
        return not self._wanted or graph in self._wanted

    def load(
        self, partition: int, partition_count: int, table: dict[bytes, bytes], at: float
    ) -> int:
        """Load a partition's checkpoint. Return the journal offset at which it goes on."""
        with self.scheduler.fork_answers_reads():
            self._partition_count = partition_count
            graphs = self._graphs_to_load(partition)
            state = checkpoints.load(partition, partition_count, table, graphs)
            if graphs is not None and _has_shared_limit(state.engine.defaults):
                self._whole_partitions.add(partition)
                state = checkpoints.load(partition, partition_count, table, None)
            self._drop(partition)
            self._states[partition] = state
            self.adopt(state.engine, at, state.latest_at)
            if state.progress.offset:  # the outputs before the checkpoint are not made again
                self.dashboard.count_from(at)
                self.dashboard.rejections.since = max(at, self.dashboard.rejections.since)
        return state.progress.offset

    def apply_records(
        self, partition: int, records: list[Stored], awaited: AwaitedRecords
    ) -> list[RecordResult]:
        """Apply a partition's next journal records. Return the results that are awaited."""
        state = self._states[partition]
        results: list[RecordResult] = []
        for offset, value, at in records:
            state.read(offset, value)
            if state.overruled:
                raise SnapshotError(
                    f"journal partition {partition}: "
                    "a worker left out an event that was applied here"
                )
            results += self._apply_pending(state, at, awaited)
            state.changed.clear()  # it is for checkpoints, which a replica does not write
        for counts in state.counts():
            if counts.graph in self.changed_at:
                self.show([counts], self.changed_at[counts.graph])
        return results

    def begin_rejections(self, since: float) -> None:
        """From now on, show the workers' rejections and not just those of the journal."""
        self.published_rejections = Rejections(since)
        self._duplicates.clear()

    def add_rejections(self, heard: Heard) -> None:
        """Take the workers' rejections, and their counts that tell of a deletion."""
        rejections = self.published_rejections
        assert rejections is not None
        for output, at in heard:
            if output.graph is not None and not self.serves(output.graph):
                continue
            if isinstance(output, Mistakes):
                rejections.note_counts(output, at)
            elif isinstance(output, Rejected) and self._duplicates.is_new(output):
                rejections.add(output, at)

    def clear(self) -> None:
        """Drop every partition."""
        for partition in list(self._states):
            self._drop(partition)
        self.changed_at.clear()
        self.dashboard.clear()

    def _apply_pending(
        self, state: PartitionState, at: float, awaited: AwaitedRecords
    ) -> Iterator[RecordResult]:
        while state.pending:
            event, (topic, source_partition), offset, _ = state.pending[0]
            outputs = self._apply_next(state, event, at)
            if not isinstance(event, Defaults) and awaited.include(event.graph, topic, offset):
                applied, changed_at = self.position(event.graph)
                position = (source_partition, offset)
                yield RecordResult(event.graph, position, outputs, applied, changed_at)

    def _apply_next(self, state: PartitionState, event: Event, at: float) -> list[Output]:
        partition = state.number
        gains_shared_limit = isinstance(event, Defaults) and _has_shared_limit(event)
        if gains_shared_limit and self._graphs_to_load(partition) is not None:
            self._whole_partitions.add(partition)
            raise SnapshotError(
                f"journal partition {partition} now has a shared limit; loading all its graphs"
            )
        try:
            return self.run_step(state.engine, event, state.step, at)
        except EngineFailure as failure:
            self._drop(partition)
            raise SnapshotError(
                f"the engine failed on {failure}; waiting for a worker to pass it"
            ) from failure

    def _graphs_to_load(self, partition: int) -> frozenset[str] | None:
        """None stands for all of them."""
        if not self._wanted or partition in self._whole_partitions:
            return None
        return self._wanted

    def _drop(self, partition: int) -> None:
        state = self._states.pop(partition, None)
        if state:
            for graph in state.engine.graphs:
                self.dashboard.drop(graph)
                self.changed_at.pop(graph, None)
                self.latest_interactions.drop_graph(graph)


def _has_shared_limit(defaults: Defaults) -> bool:
    usual = Limits()
    return any(getattr(defaults.limits, name) != getattr(usual, name) for name in SHARED_LIMITS)
