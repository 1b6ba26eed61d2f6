"""Refusing growth past a graph's limits, before any of it is done."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import numpy as np

from stream_app.engine import prices
from stream_app.engine.graph_state import GraphState
from stream_app.engine.prices import Variety
from stream_app.engine.update import Update
from stream_app.errors import EventError
from stream_app.events import Limits
from stream_app.events.labellings import RULES, LabellingRules
from stream_app.graph.activity import Activity
from stream_app.graph.activity_rows import RECEIVED, ROWS_PER_LIFETIME, SENT
from stream_app.graph.adjacency import MOST_EDGES
from stream_app.graph.edges import EdgeList, Interactions
from stream_app.graph.labelled import LabelledGraph, text_bytes

_RECOUNT_UP_TO = 1_000_000  # a larger update is held to the limits as if all it adds were new
_PLAIN = Variety()


class Size(NamedTuple):
    """A graph's size, or a change in it.

    `extra` is the bytes of long texts, features, ageing edges and the like.
    """

    vertices: int = 0
    edges: int = 0
    classes: int = 0
    extra: int = 0


def check_capacity(
    limits: Limits,
    learners: Iterable[str],
    vertices: int,
    edges: int,
    classes: int,
    extra: int = 0,
    room: float = inf,
    rules: LabellingRules = RULES["fixed"],
    variety: Variety = _PLAIN,
) -> None:
    """Raise `EventError` if a graph of this size, with these learners, would pass a limit or
    outgrow `room` bytes.
    """
    for what, count in (("vertices", vertices), ("edges", edges), ("classes", classes)):
        most = min(getattr(limits, what), MOST_EDGES)
        if count > most:
            raise EventError(f"the graph would have {count:,} {what}; the limit is {most:,}")
    own = prices.VERTEX_BYTES * vertices + prices.EDGE_BYTES * edges + extra
    needs = _learner_bytes(learners, rules, Size(vertices, edges, classes), variety)
    total = own + sum(needs.values())
    if total > limits.memory_mb * 2**20:
        largest = max(needs, key=needs.__getitem__)
        advice = "split the graph or allow more memory"
        if needs[largest] > own and largest == "auto":
            advice = f"auto takes {needs[largest] >> 20:,} MB of it; allow more memory"
        elif needs[largest] > own:
            advice = (
                f"{largest} takes {needs[largest] >> 20:,} MB of it, "
                "so use auto or spine in its place"
            )
        elif 2 * extra > total:
            advice = (
                f"long ids, features, activity and ageing edges take {extra >> 20:,} MB of it, "
                "with the labels' histories; allow more memory"
            )
        raise EventError(
            f"{vertices:,} vertices, "
            f"{edges:,} edges and {classes:,} classes would need about {total >> 20:,} MB, "
            f"and the limit is {limits.memory_mb:,} MB; {advice}"
        )
    if total + prices.GRAPH_BYTES > room:
        raise EventError(
            f"the graph would need about {total >> 20:,} MB, "
            f"and the others leave it {max(0, int(room)) >> 20:,} MB "
            "of the limit total_memory_mb; delete a graph or allow more memory"
        )


def size_of(state: GraphState) -> Size:
    graph = state.graph
    extra = graph.text
    if graph.features is not None:
        extra += graph.features.memory()
        extra += sum(prices.of_feature_models(name, graph) for name in state.trials.learners)
    extra += _activity_bytes(graph) + _verdict_bytes(state)
    if state.ageing is not None:
        extra += prices.ADDITION_BYTES * state.ageing.additions
    if state.links is not None:
        extra += state.links.memory()
    return Size(graph.vertices, graph.edges, len(graph.classes), extra)


def variety_of(
    state: GraphState, new_features: int = 0, interactions: Interactions | None = None
) -> Variety:
    """What a graph's samples are priced by, once it has some further features or interactions."""
    graph = state.graph
    features = new_features + (0 if graph.features is None else len(graph.features.keys))
    relations: set[str] = set()
    edge_features: set[str] = set()
    for source in (graph.activity, interactions):
        if source is not None:
            relations.update(source.relations)
            edge_features.update(source.feature_names)
    if state.first_revision < prices.SAMPLES_SINCE_REVISION and not relations:
        return _PLAIN
    return Variety(features, len(relations), len(edge_features))


def memory(state: GraphState) -> int:
    """The estimated peak of a graph with all that it holds, in bytes."""
    size = size_of(state)
    vertices, edges, _, extra = size
    rules = state.graph.settings.rules
    learners = _learner_bytes(state.trials.learners, rules, size, variety_of(state))
    pending = state.pieces.pending
    if pending:
        vertices = vertices + len(pending.ids)
        edges = edges + pending.added_edges
        extra = extra + _pending_bytes(pending)
    own = prices.GRAPH_BYTES + prices.VERTEX_BYTES * vertices + prices.EDGE_BYTES * edges + extra
    return own + sum(learners.values()) + state.trials.waiting.memory()


def check_growth(
    state: GraphState, growth: Size, now: float | None = None, variety: Variety | None = None
) -> None:
    """Refuse growth past a limit, allowing for what will have expired by `now`.

    `variety` is what the graph will have, if that changes.
    """
    if variety is None:
        variety = variety_of(state)
    try:
        _check(state, growth, variety)
    except EventError:
        if state.ageing is None or now is None:
            raise
        additions, ending = state.ageing.ending(now - (state.graph.settings.edge_lifetime or 0))
        # At most; so a graph may pass its limit by these.
        names = list(map(state.graph.name, np.unique(ending).tolist()))
        freed = (
            len(names),
            int(np.count_nonzero(ending[:, 0] != ending[:, 1])),
            0,
            prices.ADDITION_BYTES * additions + text_bytes(names),
        )
        net_growth = Size(*(more - less for more, less in zip(growth, freed, strict=True)))
        _check(state, net_growth, variety)


def has_room(state: GraphState, growth: Size) -> bool:
    """Whether a graph can grow so much, even if nothing expires."""
    try:
        _check(state, growth, variety_of(state))
    except EventError:
        return False
    return True


def check_update(state: GraphState, update: Update, now: float | None) -> None:
    """Refuse an update that would take the graph past a limit."""
    graph = state.graph
    interactions = update.interactions
    graph.kinds.check(update.kinds)
    if interactions is not None:
        activity = graph.activity or Activity()
        activity.check(interactions.relations, interactions.feature_names)

    variety = variety_of(state, interactions=interactions)

    # Most updates fit even if all that they name is new, and that is quick to see.
    growth = Size(len(update.ids), update.added_edges, 0, update.text)
    rows = 0 if interactions is None else 2 * update.added_edges
    try:
        check_growth(state, _with_upkeep(state, update, growth, rows), now, variety)
    except EventError:
        if update.added_edges <= _RECOUNT_UP_TO:
            growth = _growth(graph, update)
        rows = min(rows, _new_activity_rows(graph, update.additions()))
        check_growth(state, _with_upkeep(state, update, growth, rows), now, variety)


def check_pending(state: GraphState, pending: Update) -> None:
    """Refuse the pieces so far, if they alone pass a limit or if holding them beside the graph
    takes too much.
    """
    state.graph.kinds.check(pending.kinds)
    vertices = max(len(pending.ids), len(pending.remove_vertices))
    edges = max(pending.added_edges, len(pending.remove_edges))
    extra = _pending_bytes(pending)
    room = (
        state.room
        - prices.VERTEX_BYTES * state.graph.vertices
        - prices.EDGE_BYTES * state.graph.edges
    )
    extra += size_of(state).extra
    rules = state.graph.settings.rules
    check_capacity(state.limits, state.trials.learners, vertices, edges, 0, extra, room, rules)


def _check(state: GraphState, growth: Size, variety: Variety) -> None:
    vertices, edges, classes, extra = size_of(state)
    after = vertices + growth.vertices, edges + growth.edges, classes + growth.classes
    extra += growth.extra
    room = state.room - state.trials.waiting.memory()
    rules = state.graph.settings.rules
    check_capacity(state.limits, state.trials.learners, *after, extra, room, rules, variety)


def _learner_bytes(
    learners: Iterable[str], rules: LabellingRules, size: Size, variety: Variety
) -> dict[str, int]:
    return {
        name: prices.of_learner(name, rules, size.vertices, size.edges, size.classes)
        + prices.of_samples(name, rules, size.vertices, variety)
        for name in learners
    }


def _verdict_bytes(state: GraphState) -> int:
    graph = state.graph
    total = state.records.signed_bytes
    if state.first_revision < prices.RECORDS_SINCE_REVISION:
        return total
    if state.clears is not None:
        positive = graph.positive_class
        cases = graph.class_sizes.item(positive) if positive >= 0 else 0
        total += (graph.labelled_count - cases) * prices.of_clear(variety_of(state))
    return total + state.records.unsigned_bytes


def _activity_bytes(graph: LabelledGraph) -> int:
    activity = graph.activity
    if activity is None:
        return 0
    return prices.of_activity(graph.edges, activity.rows_in_use, len(activity.feature_names))


def _with_upkeep(state: GraphState, update: Update, growth: Size, new_rows: int) -> Size:
    """An update's growth, with the bytes that it adds to the ageing edges and to the activity."""
    graph = state.graph
    extra = growth.extra
    if state.ageing is not None:
        extra += prices.ADDITION_BYTES * max(update.added_edges, len(update.ids) // 2)
    if graph.activity is not None or update.interactions is not None:
        activity = graph.activity or Activity()
        names = set(activity.feature_names)
        if update.interactions is not None:
            names.update(update.interactions.feature_names)
        rows = activity.rows_in_use + new_rows
        extra += prices.of_activity(graph.edges + growth.edges, rows, len(names))
        extra -= _activity_bytes(graph)
    return growth._replace(extra=extra)


def _new_activity_rows(graph: LabelledGraph, added: EdgeList) -> int:
    """How many rows of activity some interactions add, at most. This is slow for many."""
    if added.interactions is None:
        return 0
    names = added.interactions.relations
    channels = 2 * len(names)
    first_channel = 2 * added.interactions.relation_of.astype(np.int64)
    sent = channels * added.sources.astype(np.int64) + first_channel + SENT
    received = channels * added.targets.astype(np.int64) + first_channel + RECEIVED
    used = np.union1d(sent, received)
    activity = graph.activity
    if graph.settings.edge_lifetime is not None:
        return (ROWS_PER_LIFETIME + 1) * len(used)
    if activity is None:
        return len(used)

    held = []
    for place, name in enumerate(added.ids):
        for channel in activity.channels_of(graph.index[name]) if name in graph.index else ():
            relation, direction = divmod(channel, 2)
            if activity.relations[relation] in names:
                own_relation = names.index(activity.relations[relation])
                held.append(channels * place + 2 * own_relation + direction)
    return len(np.setdiff1d(used, held))


def _pending_bytes(pending: Update) -> int:
    return pending.text + prices.REMOVAL_BYTES * (
        len(pending.remove_edges) + len(pending.remove_vertices)
    )


def _growth(graph: LabelledGraph, update: Update) -> Size:
    """Exactly how an update would change the graph's size. This is slow on a large one."""
    index = graph.index
    ids = list(update.ids)
    leaving = [name for name in update.remove_vertices if name in index]
    gone = {index[name] for name in leaving}
    lost = {frozenset((v, u)) for v in gone for u in graph.neighbours(v)[0].tolist()}
    named = ((index[a], index[b]) for a, b in update.remove_edges if a in index and b in index)
    lost |= {frozenset(ends) for ends in named if graph.adjacency.has_edge(*ends)}
    slots = [index.get(name, -1 - k) for k, name in enumerate(ids)]
    added = {frozenset((slots[a], slots[b])) for a, b, _ in update.rows() if a != b}
    edges = sum(
        ends in lost or min(ends) < 0 or not graph.adjacency.has_edge(*ends) for ends in added
    )
    new = [name for name, slot in zip(ids, slots, strict=True) if slot < 0 or slot in gone]
    return Size(len(new) - len(gone), edges - len(lost), 0, text_bytes(new) - text_bytes(leaving))
