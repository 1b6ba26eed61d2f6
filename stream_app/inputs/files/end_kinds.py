"""Give the ends of a file's edges their kinds, and so their ids of the form `KIND:ID`."""

from dataclasses import replace

import numpy as np

from stream_app.errors import EventError, InputError
from stream_app.events.values import as_text, vertex_id
from stream_app.inputs.files.listing import GraphOptions, Listing, RowKinds


def with_kinds(listing: Listing, options: GraphOptions, name: str) -> Listing:
    """The listing with a vertex for each id and kind. One that has no edge has no kind."""
    edges = listing.edges
    rows = len(edges.sources)
    sides = (
        listing.source_kinds or _same_kind(options.source_kind, rows),
        listing.target_kinds or _same_kind(options.target_kind, rows),
    )
    kinds = list(dict.fromkeys(["", *sides[0].names, *sides[1].names]))
    if len(kinds) == 1:
        return listing

    # Each end becomes one number, made of its vertex and its kind.
    keys = []
    for vertices, side in zip((edges.sources, edges.targets), sides, strict=True):
        kind_numbers = np.array([kinds.index(kind) for kind in side.names], np.int64)
        keys.append(vertices.astype(np.int64) * len(kinds) + kind_numbers[side.codes])
    isolated = np.setdiff1d(np.arange(len(edges.ids)), np.union1d(edges.sources, edges.targets))
    distinct, key_of = np.unique(
        np.concatenate([*keys, isolated * len(kinds)]), return_inverse=True
    )

    index: dict[str, int] = {}
    numbers = np.empty(len(distinct), np.int32)
    members: dict[str, list[int]] = {}
    new_ids: dict[str, str] = {}  # of an id's vertices, the one without a kind if there is one
    for at, key in enumerate(distinct.tolist()):
        vertex, kind_number = divmod(key, len(kinds))
        kind = kinds[kind_number]
        try:
            whole_id = as_text(vertex_id(kind or None, edges.ids[vertex]), "vertex")
        except EventError as error:
            raise InputError(f"{name}: {error}") from None
        numbers[at] = index.setdefault(whole_id, len(index))
        new_ids.setdefault(edges.ids[vertex], whole_id)
        if kind:
            members.setdefault(kind, []).append(index[whole_id])

    ends = numbers[key_of]
    edges = replace(
        edges,
        ids=list(index),
        sources=ends[:rows],
        targets=ends[rows : 2 * rows],
        kinds={kind: np.array(places, np.int32) for kind, places in members.items()},
    )
    labels = [(new_ids[vertex], label) for vertex, label in listing.labels]
    return replace(listing, edges=edges, labels=labels)


def _same_kind(kind: str | None, rows: int) -> RowKinds:
    return RowKinds([kind or ""], np.broadcast_to(np.int32(0), rows))
