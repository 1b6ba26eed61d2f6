"""Applying a stream of events to an engine, where a bad event is rejected and the rest goes on."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from stream_app.engine.engine import Engine
from stream_app.engine.runs import SHORTEST
from stream_app.errors import EventError
from stream_app.events import Event, Invalid, Label, Output, Query, Rejected, Sweep
from stream_app.graph.edges import Load, Step

_BATCH = 2048  # queries and labels that a replay applies together


class Outcome(NamedTuple):
    """How many events were applied, and their outputs.

    Several events at once are queries and labels of one graph.
    """

    events: int
    outputs: list[Output]


def apply_or_reject(
    engine: Engine,
    events: Sequence[Event | Load | Invalid],
    where: Callable[[int], str],
    *,
    together: bool = True,
    answered: bool = True,
) -> Iterator[Outcome]:
    """Apply events in order. Replay, the worker and the server all go through this loop.

    Nothing is applied until the next outcome is asked for, so a caller may stop between any two.
    A refused event gives one `Rejected`, placed by `where(index)`; only a refused `Load` raises
    `EventError`. With `together`, runs of queries and labels go through compiled code, with the
    same results. Unless `answered`, such runs may leave their predictions out.
    """
    done = 0
    next_try = 0  # looking for a run costs time, so a failed look is not repeated at once
    while done < len(events):
        if together and done >= next_try and len(events) - done >= SHORTEST:
            count, predictions = engine.apply_run(events, done, answered)
            if count:
                done += count
                yield Outcome(count, [*predictions])
                continue
            next_try = done + SHORTEST
        event = events[done]
        try:
            outputs = _apply(engine, event, where, done)
        except EventError as error:
            if isinstance(event, Load):
                raise
            outputs = [Rejected.of(error, where(done), getattr(event, "graph", None))]
        done += 1
        yield Outcome(1, outputs)


def _apply(
    engine: Engine, event: Event | Load | Invalid, where: Callable[[int], str], index: int
) -> list[Output]:
    if not isinstance(event, Invalid):
        return engine.apply(event)
    if event.abort is not None:
        with suppress(EventError):  # its graph is past a limit, and so holds no pieces
            engine.apply(event.abort)
    return [Rejected(event.reason, where(index), event.graph)]


def replay(
    engine: Engine,
    steps: Iterable[Step],
    emit: Callable[[Output], object],
    counts_every: int = 0,
    live: bool = False,
    answered: bool = True,
    swept: bool = False,
) -> float:
    """Apply the steps, emit their outputs, and return the seconds spent on queries and labels.

    With `counts_every`, a graph's counts are emitted after that many of its labels, and at the
    end. If `live`, each step is applied before the next is awaited. If `swept`, the alerts that are
    still to be found follow the last step.
    """
    seconds = 0.0
    labels = Counter[str]()
    trials: list[Step] = []
    for step in steps:
        event = step[0]
        if type(event) is not Query and type(event) is not Label:
            seconds += _flush(engine, trials, emit, answered)
            _flush(engine, [step], emit, answered)
            continue
        trials.append(step)
        counts_are_due = False
        if counts_every and type(event) is Label:
            labels[event.graph] += 1
            counts_are_due = labels[event.graph] % counts_every == 0
        if counts_are_due or live or len(trials) == _BATCH:
            seconds += _flush(engine, trials, emit, answered)
        if counts_are_due:
            _emit_all(engine.counts(event.graph), emit)
    seconds += _flush(engine, trials, emit, answered)
    if swept:
        for graph in engine.graphs:
            while engine.needs_sweep(graph):
                _emit_all(engine.apply(Sweep(graph=graph)), emit)
    if counts_every:
        for graph in engine.graphs:
            _emit_all(engine.counts(graph), emit)
    return seconds


def _flush(
    engine: Engine, steps: list[Step], emit: Callable[[Output], object], answered: bool
) -> float:
    """Apply some steps, and empty their list. Return the seconds that the engine took."""
    if not steps:
        return 0.0
    events = [event for event, _ in steps]
    outputs: list[Output] = []
    start = perf_counter()
    for outcome in apply_or_reject(engine, events, lambda k: steps[k][1], answered=answered):
        outputs += outcome.outputs
    seconds = perf_counter() - start
    steps.clear()
    _emit_all(outputs, emit)
    return seconds


def _emit_all(outputs: Iterable[Output], emit: Callable[[Output], object]) -> None:
    for output in outputs:
        emit(output)
