"""Applying a stream of events to an engine, where a bad event is rejected and the rest goes on."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from stream_app.engine.engine import Engine
from stream_app.errors import EventError
from stream_app.events import (
    Event,
    Features,
    Interaction,
    Invalid,
    Label,
    Output,
    Query,
    Rejected,
    Sweep,
)
from stream_app.graph.edges import Load, Step

_BATCH = 2048  # events that a replay applies together
_LONGEST_PAUSE = 24  # events between two looks for a run
_IN_RUNS = Query, Label, Interaction, Features


class Outcome(NamedTuple):
    """How many events were applied, and their outputs.

    Several events at once are a run on one graph.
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
    `EventError`. With `together`, runs of routine events go through compiled code, with the
    same results. Unless `answered`, such runs may leave their predictions out.
    """
    done = 0
    # Looking for a run costs time, so after each failed look the pause is longer.
    next_try = 0
    pause = 1
    while done < len(events):
        if together and done >= next_try and len(events) - done > 1:
            count, outputs = engine.apply_run(events, done, answered)
            if count:
                done += count
                pause = 1
                yield Outcome(count, outputs)
                continue
            next_try = done + pause
            pause = min(2 * pause, _LONGEST_PAUSE)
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

    Those include any interactions and features that are applied together with them.

    With `counts_every`, a graph's counts are emitted after that many of its labels, and at the
    end. If `live`, each step is applied before the next is awaited. If `swept`, the alerts that are
    still to be found follow the last step.
    """
    seconds = 0.0
    labels = Counter[str]()
    batch: list[Step] = []
    for step in steps:
        event = step[0]
        if not isinstance(event, _IN_RUNS):
            seconds += _flush(engine, batch, emit, answered)
            _flush(engine, [step], emit, answered)
            continue
        if batch and _is_trial(step) and not _is_trial(batch[0]):
            _flush(engine, batch, emit, answered)  # such as a table of features
        batch.append(step)
        counts_are_due = False
        if counts_every and type(event) is Label:
            labels[event.graph] += 1
            counts_are_due = labels[event.graph] % counts_every == 0
        if counts_are_due or live or len(batch) == _BATCH:
            seconds += _flush(engine, batch, emit, answered)
        if counts_are_due:
            _emit_all(engine.counts(event.graph), emit)
    seconds += _flush(engine, batch, emit, answered)
    if swept:
        for graph in engine.graphs:
            while engine.needs_sweep(graph):
                _emit_all(engine.apply(Sweep(graph=graph)), emit)
    if counts_every:
        for graph in engine.graphs:
            _emit_all(engine.counts(graph), emit)
    return seconds


def _is_trial(step: Step) -> bool:
    return isinstance(step[0], Query | Label)


def _flush(
    engine: Engine, steps: list[Step], emit: Callable[[Output], object], answered: bool
) -> float:
    """Apply some steps, and empty their list. Return the seconds, if they began with a trial."""
    if not steps:
        return 0.0
    events = [event for event, _ in steps]
    outputs: list[Output] = []
    start = perf_counter()
    for outcome in apply_or_reject(engine, events, lambda k: steps[k][1], answered=answered):
        outputs += outcome.outputs
    seconds = perf_counter() - start if _is_trial(steps[0]) else 0.0
    steps.clear()
    _emit_all(outputs, emit)
    return seconds


def _emit_all(outputs: Iterable[Output], emit: Callable[[Output], object]) -> None:
    for output in outputs:
        emit(output)
