"""Seeded verdicts as the page sends them: signed labels with `expect`, of which some are undone."""

import random
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from stream_app.events import GraphEvent, Label, Query

_REVIEWED = 0.06  # of the queries
_UNDONE = 0.3  # of the verdicts
_CONTESTED = 0.15  # of the verdicts
_CLASSES = "red", "green", "blue"


def review(label: Label, standing: str | None, draw: random.Random) -> Iterator[Label]:
    """A label as a verdict on a vertex that is thought to have `standing`, and what follows it.

    A second analyst may send the same verdict too late, which is a conflict.
    """
    note = draw.choice((None, "called the customer", "voir la pièce jointe"))
    verdict = replace(label, by=f"desk {draw.randrange(3)}", note=note, expect=standing)
    yield verdict
    if draw.random() < _CONTESTED:
        yield replace(verdict, by="night desk")
    if draw.random() < _UNDONE:
        yield replace(verdict, label=standing, note=None, expect=verdict.label)


def with_verdicts(events: Iterable[GraphEvent], seed: int) -> Iterator[GraphEvent]:
    """The same events, with a review after some of the queries.

    The analysts know only the labels that they have seen go by, so some expect the wrong one.
    """
    draw = random.Random(seed)
    seen: dict[str, str | None] = {}
    for event in events:
        yield event
        if isinstance(event, Label):
            seen[event.vertex] = event.label
        elif isinstance(event, Query) and draw.random() < _REVIEWED:
            label = Label(event.vertex, draw.choice(_CLASSES), time=event.time, graph=event.graph)
            for verdict in review(label, seen.get(event.vertex), draw):
                seen[event.vertex] = verdict.label
                yield verdict
