"""Cut a graph update that is too large for one record into pieces.

Every piece but the last has `more` set, and the engine applies them all as one event. Pieces may
be numbered by `nth_piece`, so that the engine notices a missing one. A file's interactions are no
update: they go as one event each.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from stream_app.errors import brief
from stream_app.events import (
    AbortUpdate,
    Edge,
    Event,
    Features,
    GraphEvent,
    GraphUpdate,
    Interaction,
    Invalid,
    Rebuild,
    Restore,
    encode,
)
from stream_app.graph.edges import EdgeList, Load
from stream_app.inputs.edge_rows import select
from stream_app.inputs.steps import edge_events
from stream_app.kafka.protocol.journal import RECORD_BYTES

# Well under Kafka's usual limit of 1 MB, and well over the longest single edge.
PIECE_BYTES = 256 * 1024
_NUMBER_BYTES = 40  # the most that `nth_piece` adds to a piece
_ITEMS = 5000  # the most vertices or edges in a piece
_LISTS = ("remove_edges", "remove_vertices", "add_vertices", "add_edges")


class Cutter:
    """Cuts the events of one stream, which may itself hold updates in pieces.

    Numbered pieces are renumbered in a way that keeps any gap. Unnumbered ones stay unnumbered.
    """

    def __init__(self) -> None:
        # For each graph with an update open: how many pieces cutting has added.
        self._added: dict[str, int] = {}

    def cut(self, step: GraphEvent | Load) -> Iterator[GraphEvent]:
        """Yield, lazily, events that do what `step` does and that each fit in a record."""
        if isinstance(step, Load):
            self._added.pop(step.graph, None)
            # A sender that was killed may have left pieces behind.
            yield AbortUpdate(graph=step.graph)
            if step.edges.interactions is None:
                yield from _numbered(_load(step.graph, step.edges))
            else:
                yield from _interactions(step.graph, step.edges)
        elif isinstance(step, GraphUpdate):
            yield from self._update(step)
        else:
            if isinstance(step, AbortUpdate) and not step.more:
                self._added.pop(step.graph, None)
            yield step

    def _update(self, update: GraphUpdate) -> Iterator[GraphUpdate]:
        was_open = update.graph in self._added
        added = self._added.pop(update.graph, 0)
        if update.nth_piece is None and (update.more or was_open):
            yield from _split(update)
        elif update.nth_piece is None:
            yield from _numbered(_split(update))
        else:
            first = update.nth_piece + added if update.nth_piece > 1 else update.nth_piece
            for number, piece in enumerate(_split(update), first):
                yield replace(piece, nth_piece=number)
                added = number - update.nth_piece
        if update.more:
            self._added[update.graph] = added


def pieces(step: GraphEvent | Load) -> Iterator[GraphEvent]:
    """Cut one event, or a whole graph, that is not part of a stream."""
    return Cutter().cut(step)


def is_held(event: Event) -> bool:
    """Whether an event leaves an update open, so that the graph's next update would join it."""
    return isinstance(event, GraphUpdate | AbortUpdate) and event.more


def unsendable(step: object) -> Invalid | None:
    """Why a step of a file cannot go to an input topic, if it cannot."""
    if isinstance(step, Restore):
        return Invalid(
            "an input topic takes no state; use `spinestream state import`", graph=step.graph
        )
    if isinstance(step, Features) and len(encode(step)) > RECORD_BYTES:
        reason = (
            f"the features of {brief(step.vertex)} take over {RECORD_BYTES:,} bytes; "
            "send them in several events"
        )
        return Invalid(reason, graph=step.graph)
    if isinstance(step, Interaction) and len(encode(step)) > RECORD_BYTES:
        return Invalid(f"the interaction takes over {RECORD_BYTES:,} bytes", graph=step.graph)
    return None


def _numbered(cut: Iterator[GraphUpdate]) -> Iterator[GraphUpdate]:
    """Number the pieces from 1, unless there is only one."""
    for number, piece in enumerate(cut, 1):
        yield replace(piece, nth_piece=number) if piece.more or number > 1 else piece


def _split(update: GraphUpdate) -> Iterator[GraphUpdate]:
    if _fits(update):
        yield update
        return
    blank = GraphUpdate(
        graph=update.graph,
        more=True,
        time=update.time,
        repeated_edges=update.repeated_edges,
        once=update.once,
    )
    for name in _LISTS:
        yield from _cut(partial(_with_list, blank, name), getattr(update, name))
    yield from _kind_pieces(blank, update.kinds)
    yield replace(blank, more=update.more)


def _load(graph: str, edges: EdgeList) -> Iterator[GraphUpdate]:
    kinds = {
        kind: [edges.ids[place] for place in places.tolist()]
        for kind, places in edges.kinds.items()
    }
    if len(edges.ids) + len(edges.sources) <= _ITEMS:
        yield from _split(
            GraphUpdate(graph=graph, add_vertices=edges.ids, add_edges=_rows(edges, 0), kinds=kinds)
        )
        return
    blank = GraphUpdate(graph=graph, more=True)
    yield from _cut(partial(_with_list, blank, "add_vertices"), edges.ids)
    for start in range(0, len(edges.sources), _ITEMS):
        yield from _cut(partial(_with_list, blank, "add_edges"), _rows(edges, start))
    yield from _kind_pieces(blank, kinds)
    yield GraphUpdate(graph=graph)


def _interactions(graph: str, edges: EdgeList) -> Iterator[GraphEvent]:
    """Events that leave the same graph as a load of these interactions.

    The vertices come first, so that they are numbered as in the load, and a rebuild comes last, so
    that the spine is the same too.
    """
    vertices_alone = select(edges, np.zeros(0, np.intp))
    yield from _numbered(_load(graph, vertices_alone))
    yield from edge_events(edges, graph=graph)
    yield Rebuild(graph=graph)


def _rows(edges: EdgeList, start: int) -> list[Edge]:
    """One piece's worth of edges, from the row `start` on."""
    rows = slice(start, start + _ITEMS)
    sources = edges.sources[rows].tolist()
    targets = edges.targets[rows].tolist()
    weights = edges.weights[rows].tolist()
    return [
        Edge(edges.ids[source], edges.ids[target], weight)
        for source, target, weight in zip(sources, targets, weights, strict=True)
    ]


def _kind_pieces(blank: GraphUpdate, kinds: dict[str, list[str]]) -> Iterator[GraphUpdate]:
    for kind, vertices in kinds.items():
        yield from _cut(partial(_with_kind, blank, kind), vertices)


def _with_list(blank: GraphUpdate, name: str, items: list[Any]) -> GraphUpdate:
    return replace(blank, **{name: items})


def _with_kind(blank: GraphUpdate, kind: str, vertices: list[str]) -> GraphUpdate:
    return replace(blank, kinds={kind: vertices})


def _cut(
    piece_of: Callable[[list[Any]], GraphUpdate], items: list[Any], size: int = _ITEMS
) -> Iterator[GraphUpdate]:
    """Spread items over pieces. Halve a piece that is too large."""
    for start in range(0, len(items), size):
        part = items[start : start + size]
        piece = piece_of(part)
        if _fits(piece):
            yield piece
        else:
            yield from _cut(piece_of, part, (len(part) + 1) // 2)


def _fits(update: GraphUpdate) -> bool:
    return len(encode(update)) <= PIECE_BYTES - _NUMBER_BYTES
