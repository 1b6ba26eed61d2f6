"""Applying a stream of events to an engine."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from time import perf_counter

from stream_app.engine import Engine
from stream_app.errors import EventError
from stream_app.events import Invalid, Label, Output, Query, Rejected
from stream_app.graph.edges import Load
from stream_app.replay.steps import Step


def replay(engine: Engine, steps: Iterable[Step], emit: Callable[[Output], object], counts_every: int = 0) -> float:
    """Apply the steps, and return the seconds spent on queries and labels.

    A bad event is emitted as rejected, and the rest goes on; a refused `Load` raises `EventError`. With
    `counts_every`, a graph's counts are emitted after that many of its labels, and at the end.
    """
    seconds = 0.0
    labels: Counter[str] = Counter()
    for event, where in steps:
        if isinstance(event, Invalid):
            emit(Rejected(event.reason, where, event.graph))
            if event.abort is not None:
                with suppress(EventError):  # its graph is past a limit, and so holds no pieces
                    engine.apply(event.abort)
            continue
        start = perf_counter()
        try:
            outputs = engine.apply(event)
        except EventError as error:
            if isinstance(event, Load):
                raise
            outputs = [Rejected(str(error), where, getattr(event, "graph", None))]
        if type(event) is Query:
            seconds += perf_counter() - start
        elif type(event) is Label:
            seconds += perf_counter() - start
            if counts_every:
                labels[event.graph] += 1
                if labels[event.graph] % counts_every == 0:
                    outputs += engine.counts(event.graph)
        for output in outputs:
            emit(output)
    if counts_every:
        for graph in engine.graphs:
            for counts in engine.counts(graph):
                emit(counts)
    return seconds
