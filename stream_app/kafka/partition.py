"""One journal partition's state: an engine, and how far it has come. It depends on the journal alone."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container
from contextlib import suppress
from itertools import islice
from time import perf_counter
from typing import Any

from stream_app.engine import Engine
from stream_app.engine.runs import SHORTEST
from stream_app.errors import EventError, SnapshotError, brief
from stream_app.events import (
    AbortUpdate,
    Configure,
    Defaults,
    Event,
    GraphEvent,
    GraphUpdate,
    Label,
    Output,
    Rejected,
    Restore,
)
from stream_app.kafka import journal
from stream_app.kafka.journal import AnyRecord, Entry, Origin, Record, Refusal
from stream_app.kafka.progress import Progress, source_of

SLICE_SECONDS = 0.02
_LABELS_BETWEEN_COUNTS = 200  # plus ten for each class, since the counts grow with the classes
_LEFT_OUT_KEPT = 10_000
_RUN = 1000  # events that go through compiled code together
_REFUSED = "the worker failed on this event twice, and left it out; its log has the details"

Test = Callable[[Event], bool]


class EngineFailure(Exception):
    """The engine raised an error of its own at an event, so its state can no longer be trusted."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(journal.where(*origin[:4]))
        self.origin = origin


class PartitionState:
    """`progress` describes the engine only while nothing is `pending`. With `only`, other graphs are passed over."""

    def __init__(self, number: int, engine: Engine, progress: Progress, only: Container[str] | None = None) -> None:
        self.number, self.engine, self.progress, self._only = number, engine, progress, only
        self.pending: deque[tuple[Event, tuple[str, int], int, int]] = deque()  # with its source, offset and index
        self.changed: set[str] = set()  # graphs, since the last checkpoint
        self.uncounted: Counter[str] = Counter()  # each graph's labels since its counts were given out
        self.seconds: defaultdict[str, float] = defaultdict(float)  # that each graph has taken here
        self.overruled = False  # the journal refuses an event that was applied here; the checkpoint knows better
        self.singly_until = -1  # a journal offset, up to which a failure must be traced to one event
        self._defaults = engine.defaults
        self._singles = 0  # events to apply one at a time, before another look for a run

    @classmethod
    def empty(cls, number: int, partitions: int | None, only: Container[str] | None = None) -> "PartitionState":
        """The state before the first record."""
        engine = Engine()
        engine.apply(Defaults(scope=number))
        return cls(number, engine, Progress(partitions), only)

    def read(self, offset: int, value: bytes | None) -> tuple[AnyRecord, list[Entry]]:
        """Queue the events of the next journal record. Return it, and those of its entries that are no repeats."""
        if offset != self.progress.offset:
            raise SnapshotError(self.gap(offset))
        record = journal.unpack(value, self.number, offset)
        fresh, source = self.progress.take(record), source_of(record, self.number)
        if type(record) is Record and fresh and record.defaults != self._defaults:
            self._defaults = record.defaults
            self.pending.append((record.defaults, source, -1, 0))
        elif type(record) is Refusal:
            self._heed(record.origin)
        if self._only is not None:
            fresh = [entry for entry in fresh if entry[3].graph in self._only]
        self.pending += [(event, source, source_offset, index) for source_offset, index, _, event in fresh]
        self.changed.update([entry[3].graph for entry in fresh])
        return record, fresh

    def gap(self, found: int) -> str:
        """The message for a journal that does not go on where the state stops."""
        return gap(self.number, self.progress.offset, found)

    def next_is(self, test: Test) -> bool:
        """Ask the engine something about the next pending event. A question on which it fails has the answer no."""
        try:
            return test(self.pending[0][0])
        except Exception:
            return False  # applying the event will tell, and is guarded

    def advance(self, leave: Test | None = None, seconds: float | None = None) -> list[Output]:
        """Apply the next event, and more for a moment, up to one that is to be left. Raises `EngineFailure`."""
        outputs: list[Output] = []
        pending, spent, now = self.pending, self.seconds, perf_counter()
        deadline = now + (SLICE_SECONDS if seconds is None else seconds)
        if len(spent) > 2 * len(self.engine.graphs) + 100:
            self.seconds = spent = defaultdict(float, {name: spent[name] for name in self.engine.graphs})
        while pending:
            event, start = pending[0][0], now
            outputs += self.step() if (together := self._run()) is None else together
            now = perf_counter()
            if type(event) is not Defaults:
                spent[event.graph] += now - start  # type: ignore[union-attr]
            if now >= deadline or (leave and pending and self.next_is(leave)):
                break
        return outputs

    def step(self) -> list[Output]:
        """Apply the next pending event. Raises `EngineFailure`."""
        event, source, offset, index = self.pending.popleft()
        if isinstance(event, Defaults):
            try:
                return self.engine.apply(event)
            except EventError as error:
                raise SnapshotError(f"the journal needs a newer release: {brief(str(error), 200)}") from error
        try:
            for origin in self.progress.refused:
                if names(origin, event, source, offset, index):
                    self._leave_out(event, origin)
                    raise EventError(_REFUSED)
            outputs = self.engine.apply(event)
            kind = type(event)
            if kind is Configure or (kind is Restore and not outputs) or (kind is Label and self._due(event.graph)):
                self.uncounted.pop(event.graph, None)
                outputs += self.engine.counts(event.graph)
        except EventError as error:
            return [Rejected(str(error), journal.where(*source, offset, index), event.graph)]
        except Exception as error:
            raise EngineFailure(Origin(*source, offset, index, event.graph)) from error
        return outputs

    def _run(self) -> list[Output] | None:
        """Apply the next events together, if they can be. Raises `EngineFailure`, naming the first."""
        pending, progress, self._singles = self.pending, self.progress, self._singles - 1
        if self._singles >= 0 or len(pending) < SHORTEST or progress.refused or progress.offset <= self.singly_until:
            return None
        events: list[Any] = [entry[0] for entry in islice(pending, _RUN)]
        try:
            taken, answers = self.engine.apply_run(events)
        except Exception as error:
            event, source, offset, index = pending[0]
            raise EngineFailure(Origin(*source, offset, index, event.graph)) from error  # type: ignore[union-attr]
        if not taken:
            self._singles = _RUN // 4
            return None
        for _ in range(taken):
            pending.popleft()
        outputs: list[Output] = [*answers]
        if taken > len(answers) and self._due(graph := events[0].graph, taken - len(answers)):
            del self.uncounted[graph]
            outputs += self.engine.counts(graph)
        return outputs

    def counts(self) -> list[Output]:
        """The totals of the graphs that have had labels since theirs were last given out."""
        graphs, self.uncounted = self.uncounted, Counter()
        return [counts for graph in graphs for counts in self.engine.counts(graph)]

    def _due(self, graph: str, labels: int = 1) -> bool:
        """Count labels, and say whether it is time for the graph's totals."""
        self.uncounted[graph] += labels
        labels = self.uncounted[graph] - _LABELS_BETWEEN_COUNTS
        return labels >= 0 and labels >= 10 * len(self.engine.graphs[graph].graph.classes)

    def _leave_out(self, event: GraphEvent, origin: Origin) -> None:
        self.progress.refused.remove(origin)
        self.progress.left_out = [*self.progress.left_out[1 - _LEFT_OUT_KEPT :], origin]
        if stand_in := in_place_of(event):
            with suppress(EventError):  # its graph is past a limit, and so holds no pieces
                self.engine.apply(stand_in)

    def _heed(self, origin: Origin) -> None:
        if origin in self.progress.refused or origin in self.progress.left_out:
            return
        if any(names(origin, *pending) for pending in self.pending):
            self.progress.refused.append(origin)
        else:
            self.overruled = True


def gap(number: int, wanted: int, found: int) -> str:
    """The message for a journal partition that lacks the offset which a state needs next."""
    cause = "retention or an operator removed records" if found > wanted else "it was created again"
    return (
        f"journal partition {number} goes on at offset {found:,}, but the saved state needs offset {wanted:,}: "
        f"{cause}. Restore the topic, or start afresh with a new --prefix"
    )


def names(origin: Origin, event: Event, source: tuple[str, int], offset: int, index: int) -> bool:
    """Whether an origin is that of an event."""
    return origin[:4] == (*source, offset, index) and origin.graph in (None, getattr(event, "graph", None))


def in_place_of(refused: GraphEvent) -> AbortUpdate | None:
    """What is applied for an event that is left out: an update fails whole if any piece does."""
    return AbortUpdate(graph=refused.graph, more=refused.more) if isinstance(refused, GraphUpdate) else None
