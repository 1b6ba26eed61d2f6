"""Applying a stream of events to an engine."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from time import perf_counter

from stream_app.engine import Engine
from stream_app.engine.runs import SHORTEST
from stream_app.errors import EventError
from stream_app.events import Invalid, Label, Output, Query, Rejected
from stream_app.graph.edges import Load
from stream_app.replay.steps import Step

_GATHERED = 2048  # queries and labels that are applied together


def replay(
    engine: Engine,
    steps: Iterable[Step],
    emit: Callable[[Output], object],
    counts_every: int = 0,
    live: bool = False,
    answered: bool = True,
) -> float:
    """Apply the steps, and return the seconds spent on queries and labels.

    A bad event is emitted as rejected, and the rest goes on; a refused `Load` raises `EventError`. With
    `counts_every`, a graph's counts are emitted after that many of its labels, and at the end. If `live`, each step is
    applied before the next is awaited. Unless `answered`, predictions may be left out.
    """
    seconds, labels, gathered = 0.0, Counter[str](), list[Step]()
    for step in steps:
        event = step[0]
        if type(event) is not Query and type(event) is not Label:
            seconds += _trials(engine, gathered, emit, answered)
            _each(_applied(engine, step), emit)
            continue
        gathered.append(step)
        due = False
        if counts_every and type(event) is Label:
            labels[event.graph] += 1
            due = labels[event.graph] % counts_every == 0
        if due or live or len(gathered) == _GATHERED:
            seconds += _trials(engine, gathered, emit, answered)
            _each(engine.counts(event.graph) if due else (), emit)
    seconds += _trials(engine, gathered, emit, answered)
    for graph in engine.graphs if counts_every else ():
        _each(engine.counts(graph), emit)
    return seconds


def _trials(engine: Engine, steps: list[Step], emit: Callable[[Output], object], answered: bool) -> float:
    """Apply some queries and labels, and empty their list. Return the seconds that the engine took."""
    events, outputs, done, start = [event for event, _ in steps], list[Output](), 0, perf_counter()
    while done < len(events):
        taken, answers = engine.apply_run(events, done, answered)
        outputs += answers
        done += taken
        for step in steps[done : done + (1 if taken else SHORTEST)]:
            outputs += _applied(engine, step)
            done += 1
    seconds = perf_counter() - start
    steps.clear()
    _each(outputs, emit)
    return seconds


def _applied(engine: Engine, step: Step) -> Sequence[Output]:
    event, where = step
    if isinstance(event, Invalid):
        if event.abort is not None:
            with suppress(EventError):  # its graph is past a limit, and so holds no pieces
                engine.apply(event.abort)
        return [Rejected(event.reason, where, event.graph)]
    try:
        return engine.apply(event)
    except EventError as error:
        if isinstance(event, Load):
            raise
        return [Rejected(str(error), where, getattr(event, "graph", None))]


def _each(outputs: Iterable[Output], emit: Callable[[Output], object]) -> None:
    for output in outputs:
        emit(output)
