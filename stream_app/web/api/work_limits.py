"""How much costly work one request may ask for. Cheap events are bounded by the body's size."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from stream_app.events import (
    MAX_K,
    ClientEvent,
    Configure,
    DeleteGraph,
    Query,
    Rank,
    Rebuild,
    Report,
    Suggest,
    Sweep,
)
from stream_app.web.errors import HttpError


class WorkLimit(NamedTuple):
    """The `cost` of a request's events may add up to `maximum`. `unit` says what is counted."""

    unit: str
    maximum: int
    cost: Callable[[ClientEvent], int]


WORK_LIMITS = (
    WorkLimit(
        unit="events that read the whole graph (rank, suggest, rebuild and configure)",
        maximum=10,
        cost=lambda event: isinstance(event, Rank | Suggest | Rebuild | Configure),
    ),
    WorkLimit(
        unit="vertices to rank, suggest or sweep (the sum of k)",
        maximum=MAX_K,
        cost=lambda event: event.k if isinstance(event, Rank | Suggest | Sweep) else 0,
    ),
    WorkLimit(
        unit="events that give every learner's totals (report and delete_graph)",
        maximum=100,
        cost=lambda event: isinstance(event, Report | DeleteGraph),
    ),
    WorkLimit(
        unit="queries to explain",
        maximum=50,  # each may take tens of milliseconds where `auto` has trees
        cost=lambda event: isinstance(event, Query) and event.explain,
    ),
    WorkLimit(unit="queries", maximum=10_000, cost=lambda event: isinstance(event, Query)),
)


def check_work(events: Sequence[ClientEvent]) -> None:
    """Raise `HttpError` if these events are too much for one request."""
    for limit in WORK_LIMITS:
        total = sum(map(limit.cost, events))
        if total > limit.maximum:
            raise HttpError(
                413,
                f"the request has {total:,} {limit.unit}, and the limit is {limit.maximum:,}. "
                "No event was taken; send them in several requests",
            )
