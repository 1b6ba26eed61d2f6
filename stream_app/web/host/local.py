"""The host of graphs that come from files: one engine, which takes writes directly."""

import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from stream_app.engine import Engine, snapshot
from stream_app.engine.applying import apply_or_reject
from stream_app.engine.sweep_schedule import SweepSchedule
from stream_app.events import ClientEvent, Sweep, encode
from stream_app.state import files, intake
from stream_app.state.server_inputs import LoadedState, ServerInputs, load_inputs
from stream_app.state.store import StoredState
from stream_app.web.host.base import EngineHost, is_rejection
from stream_app.web.host.scheduler import Scheduler
from stream_app.web.receipts import ReceiptBuilder
from stream_app.web.replies import GraphReply


class WriteResult(NamedTuple):
    """The reply to a write, and what must be on the disk before it is sent.

    That is `events` to append to the log, or a whole `state` to save, or neither.
    """

    reply: GraphReply
    events: bytes | None = None
    state: bytes | None = None


class LocalHost(EngineHost):
    """The engine process's half of `LocalBackend`."""

    def __init__(self, scheduler: Scheduler, inputs: ServerInputs) -> None:
        super().__init__(scheduler)
        self._engine = Engine()
        self._inputs = inputs
        self._sweep_schedule = SweepSchedule()

    def engines(self) -> Iterable[Engine]:
        return [self._engine]

    def engine_for(self, graph: str) -> Engine:
        return self._engine

    def restore(self, path: Path, stored: StoredState, at: float) -> None:
        """Replace the engine by that of a state file and its logged writes."""
        with self.scheduler.fork_answers_reads():
            self.dashboard.clear()
            self.recent_alerts.clear()
            for graph in self._engine.graphs:  # they may hold a write that is being undone
                self.latest_interactions.drop_graph(graph)
            self._engine = files.restore(path, stored, emit=partial(self.show, at=at))
            self.adopt(self._engine, at)

    def initialise(self, loaded: LoadedState | None, writable: bool) -> None:
        """Give the engine its settings and input files. Called once, after any `restore`."""
        started_at = time.time()
        load_inputs(
            self._engine,
            self._inputs,
            loaded,
            emit=lambda output: self.show([output], time.time()),
            will_be_saved=writable,
            take_edges=partial(self.latest_interactions.add_file, self._inputs.graph),
        )
        self.adopt(self._engine, time.time())
        self.dashboard.count_from(started_at)
        self.dashboard.rejections.since = started_at

    def write(self, graph: str, events: list[ClientEvent]) -> WriteResult:
        """Apply one request's events, which are all for `graph`."""
        receipt = ReceiptBuilder(graph, len(events))
        accepted: list[ClientEvent] = []
        rejection_changed_state = False

        # One event at a time, so that look-ups are answered between any two.
        outcomes = apply_or_reject(self._engine, events, "index {}".format, together=False)
        for event in events:
            pieces_before = self._update_progress(graph)
            outputs = self.run_step(
                self._engine, event, lambda: next(outcomes).outputs, time.time()
            )
            receipt.add(outputs)
            if not is_rejection(outputs):
                accepted.append(event)
            elif self._update_progress(graph) != pieces_before:
                rejection_changed_state = True

        applied, changed_at = self.position(graph)
        self.show(self._engine.counts(graph), changed_at)
        reply = receipt.finish(applied, changed_at)
        if rejection_changed_state:
            # A rejected piece spoils its whole update. The log holds only accepted events, and so
            # cannot record that.
            with self.scheduler.fork_answers_reads():
                return WriteResult(reply, state=self.dump())
        return WriteResult(reply, events=encode(accepted) if accepted else None)

    def next_sweep(self) -> Sweep | None:
        """The sweep for alerts that is due, if any."""
        graph = self._sweep_schedule.next_graph(self._engine, time.monotonic())
        return None if graph is None else Sweep(graph=graph)

    def dump(self) -> bytes:
        """The bytes of a state file."""
        return intake.add_to_snapshot(snapshot.dump(self._engine), self._engine)

    def _update_progress(self, graph: str) -> tuple[bool, bool, int]:
        """How far a graph update that comes in pieces has got."""
        if graph not in self._engine.graphs:
            return False, False, 0
        pieces = self._engine.graphs[graph].pieces
        return pieces.pending is not None, pieces.aborted, pieces.latest
