"""Many interactions in columns, which must give what they would give one at a time."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan

import numpy as np

from stream_app.engine import changes, expiry
from stream_app.engine.changes import SpineChange
from stream_app.engine.clock import Stamp
from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.engine.updating import apply
from stream_app.errors import EventError, brief
from stream_app.events.times import LAST_SECOND
from stream_app.graph.arrays import Ints
from stream_app.graph.edges import EdgeList, Interactions

_EVENT_TYPE = Update.__name__  # as `expiry.moment_of` stamps an update


def apply_timed(state: GraphState, edges: EdgeList) -> SpineChange | None:
    """Apply many interactions, each at its own time."""
    interactions = edges.interactions
    assert interactions is not None
    assert interactions.times is not None
    if state.ageing is None:
        clock, times = state.clock.after_all(interactions.times, _EVENT_TYPE)
        # Those before the graph's first time have none, so they go in before the clock is set.
        untimed = int(np.isnan(times).sum())
        edges = replace(edges, interactions=replace(interactions, times=times))
        first = apply(state, Update(_part(edges, slice(untimed))), None) if untimed else None
        moment = expiry.Moment(clock, clock.now, clock.now)
        rest = apply(state, Update(_part(edges, slice(untimed, None))), moment)
        return expiry.combined(first, rest)

    # An edge or a vertex may expire between two rows, and begin afresh.
    for row, time in zip(_single_rows(edges), interactions.times.tolist(), strict=True):
        if isnan(time):
            apply(state, Update(row), expiry.moment_of(state, None))
        else:
            apply(state, Update(row), expiry.moment_at(state, Stamp(time, _EVENT_TYPE)))
    apply(state, Update(_vertices_without_rows(edges)), expiry.moment_of(state, None))
    return changes.follow(state, rebuild=True)


def checked(edges: EdgeList) -> EdgeList:
    """Refuse interactions that no event could hold, and return them as events would name them.

    That is, with only the relations, edge features and kinds that are used, in order of first use.
    """
    kinds = {kind: places for kind, places in edges.kinds.items() if len(places)}
    given = edges.interactions
    if given is None or not len(edges.sources):
        return replace(edges, interactions=None, kinds=kinds)
    _refuse_any(edges, ~np.isfinite(edges.weights), "a weight that is not finite")
    for values in given.features.T:
        _refuse_any(edges, np.isinf(values), "a feature that is not finite")
    times = given.times
    if times is not None:
        _refuse_any(edges, np.abs(times) >= LAST_SECOND, "a time that is not seconds since 1970")

    used, first_rows = np.unique(given.relation_of, return_index=True)
    used = used[np.argsort(first_rows)]
    renumbered = np.zeros(len(given.relations), np.int32)
    renumbered[used] = np.arange(len(used))
    has_value = ~np.isnan(given.features)
    columns = np.flatnonzero(has_value.any(axis=0))
    columns = columns[np.argsort(has_value.argmax(axis=0)[columns], kind="stable")]
    interactions = Interactions(
        [given.relations[number] for number in used],
        renumbered[given.relation_of],
        [given.feature_names[column] for column in columns],
        given.features[:, columns],
        None if times is None or np.isnan(times).all() else times,
    )
    return replace(edges, interactions=interactions, kinds=kinds)


def _refuse_any(edges: EdgeList, is_wrong: np.ndarray, fault: str) -> None:
    if is_wrong.any():
        row = is_wrong.argmax()
        source = brief(edges.ids[edges.sources[row]])
        target = brief(edges.ids[edges.targets[row]])
        raise EventError(f"interaction {row + 1:,}, from {source} to {target}, has {fault}")


def _part(edges: EdgeList, rows: slice) -> EdgeList:
    """Some of the interactions, with all the vertices."""
    whole = edges.interactions
    assert whole is not None
    interactions = replace(
        whole,
        relation_of=whole.relation_of[rows],
        features=whole.features[rows],
        times=None if whole.times is None else whole.times[rows],
    )
    columns = edges.sources[rows], edges.targets[rows], edges.weights[rows]
    return EdgeList(edges.ids, *columns, interactions, edges.kinds)


def _single_rows(edges: EdgeList) -> Iterator[EdgeList]:
    """Each interaction, with only its own ends."""
    kind_of = _kind_of_each(edges)
    for row, ends in enumerate(zip(edges.sources.tolist(), edges.targets.tolist(), strict=True)):
        places = list(dict.fromkeys(ends))
        yield replace(
            _part(edges, slice(row, row + 1)),
            ids=[edges.ids[place] for place in places],
            sources=np.array([0], np.int32),
            targets=np.array([len(places) - 1], np.int32),
            kinds=_kinds_among(places, kind_of),
        )


def _vertices_without_rows(edges: EdgeList) -> EdgeList:
    named = np.union1d(edges.sources, edges.targets)
    places = np.setdiff1d(np.arange(len(edges.ids)), named).tolist()
    vertices = EdgeList.of((), [edges.ids[place] for place in places])
    return replace(vertices, kinds=_kinds_among(places, _kind_of_each(edges)))


def _kind_of_each(edges: EdgeList) -> dict[int, str]:
    return {place: kind for kind, places in edges.kinds.items() for place in places.tolist()}


def _kinds_among(places: list[int], kind_of: dict[int, str]) -> dict[str, Ints]:
    """The `kinds` of an edge list that has only the ids at some places."""
    members: dict[str, list[int]] = {}
    for new_place, place in enumerate(places):
        if place in kind_of:
            members.setdefault(kind_of[place], []).append(new_place)
    return {kind: np.array(found, np.int32) for kind, found in members.items()}
