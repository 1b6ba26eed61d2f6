"""The state of one journal partition: an engine, and how far it has read.

It depends on the journal alone, so workers, replicas and exports all arrive at the same state.
`read` queues a record's events, and `advance` or `step` applies them.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Iterator
from itertools import islice
from time import perf_counter

from stream_app.engine import Engine
from stream_app.engine.applying import Outcome, apply_or_reject
from stream_app.errors import SnapshotError, brief
from stream_app.events import (
    AbortUpdate,
    Configure,
    Defaults,
    DeleteGraph,
    Event,
    GraphEvent,
    GraphUpdate,
    Invalid,
    Label,
    Output,
    Rejected,
)
from stream_app.kafka.protocol import journal
from stream_app.kafka.protocol.journal import (
    AnyRecord,
    Entry,
    EventOrigin,
    EventsRecord,
    RefusalRecord,
)
from stream_app.kafka.protocol.progress import ImportedGraph, Progress, source_of

SLICE_SECONDS = 0.02  # how long one call of `advance` goes on, unless it is told otherwise
_BATCH_EVENTS = 1000  # handed to `apply_or_reject` at a time
_LABELS_BETWEEN_COUNTS = 200
_MORE_LABELS_PER_CLASS = 10  # the counts grow with the classes, so they are published less often
_YOUNG_GRAPH_STEP = 10  # the fewest events between two counts
_LEFT_OUT_KEPT = 10_000
_REFUSED = "the worker failed on this event twice, and left it out; its log has the details"

EventTest = Callable[[Event], bool]
# The event; its topic and partition; its record's offset; its index in that record.
PendingEvent = tuple[Event, tuple[str, int], int, int]


class EngineFailure(Exception):
    """The engine raised an unexpected error at an event, so its state can no longer be trusted."""

    def __init__(self, origin: EventOrigin) -> None:
        super().__init__(journal.where(origin.topic, origin.partition, origin.offset, origin.nth))
        self.origin = origin


class PartitionState:
    """The engine of journal partition `number`, and the events that are read but not yet applied.

    `progress` matches the engine only while nothing is `pending`. If `only` is given, the events
    of all other graphs are skipped.
    """

    def __init__(
        self, number: int, engine: Engine, progress: Progress, only: Container[str] | None = None
    ) -> None:
        self.number = number
        self.engine = engine
        self.progress = progress
        self.pending: deque[PendingEvent] = deque()
        # The graphs that have had events since the last checkpoint.
        self.changed: set[str] = set()
        # When each graph's latest input was written, in seconds.
        self.latest_at: dict[str, float] = {}
        # How many labels each graph has had since its counts were last returned.
        self.uncounted: Counter[str] = Counter()
        # The time spent on each graph's events.
        self.seconds: defaultdict[str, float] = defaultdict(float)
        # True once the journal refuses an event that has already been applied here.
        self.overruled = False
        # Rejected imports that would have moved source positions. The worker journals these.
        self.declined: list[EventOrigin] = []
        # Up to this journal offset, events are applied singly, to trace a failure to one of them.
        self.singly_until = -1
        self._only = only
        self._queued_defaults = engine.defaults
        # The rest of the current batch, which is applied lazily from the front of `pending`.
        self._outcomes: Iterator[Outcome] | None = None

    @classmethod
    def empty(
        cls, number: int, partitions: int | None, only: Container[str] | None = None
    ) -> "PartitionState":
        """The state before the first record."""
        engine = Engine()
        engine.apply(Defaults(scope=number))
        return cls(number, engine, Progress(partitions), only)

    def read(self, offset: int, value: bytes | None) -> tuple[AnyRecord, list[Entry]]:
        """Queue the next journal record's events. Return the record, and its entries that are new.

        While `progress.unsettled` has a graph, the pending events must be applied first.
        """
        if offset != self.progress.offset:
            raise SnapshotError(self.gap(offset))
        if not self.pending:
            self._forget_deleted_graphs()
        record = journal.unpack(value, self.number, offset)
        fresh = self.progress.take(record)
        source = source_of(record, self.number)
        self._outcomes = None  # the record may refuse an event of the current batch
        if type(record) is EventsRecord and fresh and record.defaults != self._queued_defaults:
            self._queued_defaults = record.defaults
            self.pending.append((record.defaults, source, -1, 0))
        elif type(record) is RefusalRecord:
            self._note_refusal(record.origin)
        if self._only is not None:
            fresh = [entry for entry in fresh if entry[3].graph in self._only]
            skipped = [graph for graph in self.progress.unsettled if graph not in self._only]
            for graph in skipped:
                self.progress.settle(graph, taken=True)
        for source_offset, index, stamp, event in fresh:
            self.pending.append((event, source, source_offset, index))
            self.changed.add(event.graph)
            if stamp > 0:
                self.latest_at[event.graph] = stamp / 1000
        return record, fresh

    def gap(self, found: int) -> str:
        """The message for a journal that does not go on where the state stops."""
        return gap(self.number, self.progress.offset, found)

    def next_is(self, test: EventTest) -> bool:
        """Whether the next pending event passes a test. A test that raises counts as false."""
        try:
            return test(self.pending[0][0])
        except Exception:
            return False  # applying the event will raise again, as an `EngineFailure`

    def advance(
        self, stop_before: EventTest | None = None, seconds: float | None = None
    ) -> list[Output]:
        """Apply the next pending event, and then more for about so many seconds.

        It stops early before an event that passes the test. Raises `EngineFailure`.
        """
        outputs: list[Output] = []
        now = perf_counter()
        deadline = now + (SLICE_SECONDS if seconds is None else seconds)
        while self.pending:
            event = self.pending[0][0]
            start = now
            outputs += self._apply_next(_BATCH_EVENTS)
            now = perf_counter()
            if not isinstance(event, Defaults):
                self.seconds[event.graph] += now - start
            if now >= deadline or (stop_before and self.pending and self.next_is(stop_before)):
                break
        return outputs

    def step(self) -> list[Output]:
        """Apply exactly one pending event. Raises `EngineFailure`."""
        self._outcomes = None
        return self._apply_next(batch_size=1)

    def counts(self) -> list[Output]:
        """The counts of the graphs that have had labels since theirs were last returned."""
        graphs = self.uncounted
        self.uncounted = Counter()
        return [counts for graph in graphs for counts in self.engine.counts(graph)]

    def _apply_next(self, batch_size: int) -> list[Output]:
        """Apply the next event, or the next run of one graph's queries and labels."""
        event, source, offset, index = self.pending[0]
        if isinstance(event, Defaults):
            return self._apply_defaults(batch_size)
        try:
            count, outputs = self._next_outcome(min(batch_size, self._curve_step(event.graph)))
            labels = self._pop_applied(count)
            accepted = not outputs or type(outputs[0]) is not Rejected
            if accepted and (type(event) is Configure or self._count_labels(event.graph, labels)):
                self.uncounted.pop(event.graph, None)
                outputs += self.engine.counts(event.graph)
        except Exception as error:
            raise EngineFailure(EventOrigin(*source, offset, index, event.graph)) from error
        if self.progress.unsettled and self._import_of(event):
            self._settle_import(EventOrigin(*source, offset, index, event.graph), event, accepted)
        return outputs

    def _apply_defaults(self, batch_size: int) -> list[Output]:
        """Apply a worker's flags. It checked them, so only an older release can reject them."""
        count, outputs = self._next_outcome(batch_size)
        self._pop_applied(count)
        for output in outputs:
            if type(output) is Rejected:
                reason = brief(output.reason, 200)
                raise SnapshotError(f"the journal needs a newer release: {reason}")
        return outputs

    def _next_outcome(self, batch_size: int) -> Outcome:
        """Go on with the current batch, or start another from the front of `pending`."""
        outcome = next(self._outcomes, None) if self._outcomes else None
        if outcome is not None:
            return outcome
        if self.progress.refused or self.progress.unsettled:
            # Whether such an event is applied depends on the state just before it.
            batch = [self.pending[0]]
            events = [self._event_or_rejection(*batch[0])]
        else:
            batch = list(islice(self.pending, batch_size))
            events = [event for event, _, _, _ in batch]

        def where(position: int) -> str:
            _, source, offset, index = batch[position]
            return journal.where(*source, offset, index)

        together = self.progress.offset > self.singly_until
        self._outcomes = apply_or_reject(self.engine, events, where, together=together)
        return next(self._outcomes)

    def _pop_applied(self, count: int) -> int:
        """Remove the events that were just applied, and return how many of them were labels."""
        labels = 0
        for _ in range(count):
            if type(self.pending.popleft()[0]) is Label:
                labels += 1
        if not self.pending:
            self._outcomes = None  # frees the batch, which may hold a whole imported graph
        return labels

    def _event_or_rejection(
        self, event: Event, source: tuple[str, int], offset: int, index: int
    ) -> Event | Invalid:
        """The event, or an `Invalid` in its place if the engine must not be given it."""
        if isinstance(event, Defaults):
            return event
        name = event.graph
        imported = self._import_of(event)
        would_delete = isinstance(event, DeleteGraph) and name in self.engine.graphs
        if imported and would_delete and not imported.replace:
            reason = f"there is already a graph named {brief(name)}; ask to replace it"
            return Invalid(reason, graph=name)
        for origin in self.progress.refused:
            if is_origin_of(origin, event, source, offset, index):
                self.progress.refused.remove(origin)
                self._note_left_out(origin)
                return Invalid(_REFUSED, in_place_of(event), name)
        return event

    def _import_of(self, event: GraphEvent) -> ImportedGraph | None:
        """The unsettled import that brought this event, if one did."""
        imported = self.progress.unsettled.get(event.graph)
        return imported if imported and imported.event is event else None

    def _settle_import(self, origin: EventOrigin, event: GraphEvent, accepted: bool) -> None:
        """An imported graph gets its source positions only if the engine accepted it."""
        if not accepted and origin not in self.progress.left_out:
            self._note_left_out(origin)
            self.declined.append(origin)
        self.progress.settle(event.graph, accepted)

    def _count_labels(self, graph: str, labels: int) -> bool:
        """Add to a graph's uncounted labels, and say whether its counts are now due."""
        if not labels:
            return False
        self.uncounted[graph] += labels
        if self.uncounted[graph] >= self._curve_step(graph):
            return True
        surplus = self.uncounted[graph] - _LABELS_BETWEEN_COUNTS
        if surplus < 0:
            return False
        classes = len(self.engine.graphs[graph].graph.classes)
        return surplus >= _MORE_LABELS_PER_CLASS * classes

    def _curve_step(self, graph: str) -> int:
        """A quarter of a graph's events so far. Counts come that often, to draw a curve."""
        state = self.engine.graphs.get(graph)
        events = state.applied - state.since if state else 0
        return max(_YOUNG_GRAPH_STEP, events // 4)

    def _note_left_out(self, origin: EventOrigin) -> None:
        self.progress.left_out = [*self.progress.left_out, origin][-_LEFT_OUT_KEPT:]

    def _note_refusal(self, origin: EventOrigin) -> None:
        """Mark a pending event as refused. If it has been applied, the state is `overruled`."""
        if origin in self.progress.refused or origin in self.progress.left_out:
            return
        if self._only is not None and origin.graph is not None and origin.graph not in self._only:
            return
        if any(is_origin_of(origin, *pending) for pending in self.pending):
            self.progress.refused.append(origin)
        else:
            self.overruled = True

    def _forget_deleted_graphs(self) -> None:
        graphs = self.engine.graphs
        if len(self.latest_at) > 2 * len(graphs) + 100:
            self.latest_at = {name: at for name, at in self.latest_at.items() if name in graphs}
        if len(self.seconds) > 2 * len(graphs) + 100:
            self.seconds = defaultdict(float, {name: self.seconds[name] for name in graphs})


def gap(number: int, wanted: int, found: int) -> str:
    """The message for a journal partition that lacks the offset which a state needs next."""
    cause = "retention or an operator removed records" if found > wanted else "it was created again"
    return (
        f"journal partition {number} goes on at offset {found:,}, "
        f"but the saved state needs offset {wanted:,}: "
        f"{cause}. Restore the topic, or start afresh with a new --prefix"
    )


def is_origin_of(
    origin: EventOrigin, event: Event, source: tuple[str, int], offset: int, index: int
) -> bool:
    """Whether an origin identifies this event, which came from the given place."""
    if (origin.topic, origin.partition, origin.offset, origin.nth) != (*source, offset, index):
        return False
    return origin.graph is None or origin.graph == getattr(event, "graph", None)


def in_place_of(refused: GraphEvent) -> AbortUpdate | None:
    """What is applied for an event that is left out: an update fails whole if any piece does."""
    if isinstance(refused, GraphUpdate):
        return AbortUpdate(graph=refused.graph, more=refused.more)
    return None
