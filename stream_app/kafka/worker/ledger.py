"""One journal partition's state: an engine, and how far it has come. It depends on the journal alone."""

from collections import Counter, deque
from collections.abc import Callable
from time import perf_counter

import msgspec

from stream_app.engine import Engine
from stream_app.errors import EventError, SnapshotError, brief
from stream_app.events import Event, Label, Output, Rejected
from stream_app.kafka import journal
from stream_app.kafka.journal import Marks, Record

_SLICE_SECONDS = 0.02
_LABELS_BETWEEN_COUNTS = 200  # plus ten for each class, since the counts grow with the classes

Place = tuple[str, int, int, int]  # an input event's topic, partition, offset and index


class Progress(msgspec.Struct):
    """What a checkpoint holds beside the engine.

    `offset` is that of the next journal record. `partitions` is the journal's count. `refused` lists the events ahead
    on which the engine has failed.
    """

    partitions: int
    offset: int = 0
    marks: Marks = msgspec.field(default_factory=Marks)
    refused: list[Place] = msgspec.field(default_factory=list)


class EngineFailure(Exception):
    """The engine raised an error of its own at an event, so its state can no longer be trusted."""

    def __init__(self, place: Place) -> None:
        super().__init__(journal.where(*place))
        self.place = place


class Ledger:
    """`progress` describes the engine only while nothing is `pending`."""

    def __init__(self, number: int, engine: Engine, progress: Progress) -> None:
        self.number, self.engine, self.progress = number, engine, progress
        self.pending: deque[tuple[Event, Record, int, int]] = deque()  # with its record, offset and index
        self.changed: set[str] = set()  # graphs, since the last checkpoint
        self.uncounted: Counter[str] = Counter()  # each graph's labels since its counts were given out
        self._defaults = engine.defaults

    def read(self, offset: int, value: bytes | None) -> tuple[int, int]:
        """Queue the events of the next journal record. Return how many are new, and how many are repeats."""
        progress = self.progress
        if offset != progress.offset:
            raise SnapshotError(self.gap(offset))
        record = journal.unpack(value, self.number, offset)
        check_partitions(record.partitions, progress.partitions)
        progress.offset += 1
        fresh = progress.marks.fresh(record)
        if fresh and record.defaults != self._defaults:
            self._defaults = record.defaults
            self.pending.append((record.defaults, record, *fresh[0][:2]))
        self.pending += [(event, record, source_offset, index) for source_offset, index, _, event in fresh]
        self.changed.update([entry[3].graph for entry in fresh])
        return len(fresh), len(record.entries) - len(fresh)

    def gap(self, found: int) -> str:
        """The message for a journal that does not go on where the state stops."""
        cause = "retention or an operator removed records" if found > self.progress.offset else "it was created again"
        return (
            f"journal partition {self.number} goes on at offset {found:,}, but the saved state needs offset "
            f"{self.progress.offset:,}: {cause}. Restore the topic, or start afresh with a new --prefix"
        )

    def advance(self, leave: Callable[[Event], bool]) -> list[Output]:
        """Apply pending events for a moment, up to the first that is to be left for later."""
        outputs: list[Output] = []
        deadline = perf_counter() + _SLICE_SECONDS
        while self.pending and not leave(self.pending[0][0]) and perf_counter() < deadline:
            outputs += self.step()
        return outputs

    def step(self) -> list[Output]:
        """Apply the next pending event. Raises `EngineFailure`."""
        event, record, offset, index = self.pending.popleft()
        place = record.topic, record.partition, offset, index
        try:
            if place in self.progress.refused:
                self.progress.refused.remove(place)
                raise EventError("the worker failed on this event twice, and left it out; its log has the details")
            outputs = self.engine.apply(event)
        except EventError as error:
            if not hasattr(event, "graph"):
                raise SnapshotError(f"the journal needs a newer release: {brief(str(error), 200)}") from error
            return [Rejected(str(error), journal.where(*place), event.graph)]
        except Exception as error:
            raise EngineFailure(place) from error
        if type(event) is Label:
            self.uncounted[event.graph] += 1
            labels = self.uncounted[event.graph] - _LABELS_BETWEEN_COUNTS
            if labels >= 0 and labels >= 10 * len(self.engine.graphs[event.graph].graph.classes):
                del self.uncounted[event.graph]
                outputs += self.engine.counts(event.graph)
        return outputs

    def counts(self) -> list[Output]:
        """The totals of the graphs that have had labels since theirs were last given out."""
        graphs, self.uncounted = self.uncounted, Counter()
        return [counts for graph in graphs for counts in self.engine.counts(graph)]


def check_partitions(then: int, now: int) -> None:
    """Refuse a journal whose graphs would be routed differently from before."""
    if then != now:
        raise SnapshotError(
            f"the journal has {now} partitions, but its graphs were spread over {then}, and that cannot change. "
            "Export it with `spinestream journal`, and send that to a new --prefix"
        )
