"""The compiled loop over a run of interactions, features and queries.

Each step does to the graph's arrays what `events` would, through the same kernels. The loop stops
before a step that might need more than that, such as a rebuild. What concerns ids, which kernels do
not know, goes in a log.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.engine import ageing_rows
from stream_app.engine.ageing_rows import Addition, AgeingRows
from stream_app.engine.alert_sources import most_met_positive
from stream_app.engine.alerts import AlertArrays, raises_alert
from stream_app.graph import activity_rows, adjacency, feature_rows, removal, spine, treap
from stream_app.graph.activity_rows import ActivityRows
from stream_app.graph.adjacency import MAX, NO_WEIGHT, REPLACE, Arcs
from stream_app.graph.arrays import Floats, Ints, kernel, spliced, tight
from stream_app.graph.feature_rows import FeatureRows
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.learners.auto.ranker import RankerArrays, score_at

INTERACTION, FEATURES, QUERY = range(3)
ABSENT = -1
MOST_DUE = 16  # additions that one step may expire, so that the spine is sure to be patched
CHANGES_PER_STEP = 7  # at most: the clock, two vertices, their kinds, the edge and the activity
CHANGES_PER_EXPIRY = 4  # and at most so many more for each addition that expires

# A step's vertices are places in the run's list of ids. Its features are entries of the run.
STEP = np.dtype(
    [
        ("action", np.int64),
        ("vertex", np.int64),
        ("target", np.int64),
        ("target_is_first", np.bool_),  # in code-point order of the ids
        ("vertex_kind", np.int64),
        ("target_kind", np.int64),
        ("relation", np.int64),
        ("weight", np.float64),
        ("first_entry", np.int64),
        ("end_entry", np.int64),
        ("passes_time", np.bool_),
        ("time", np.float64),
        ("now", np.float64),  # the clock after the step; NaN for none
        ("record_continues", np.bool_),
    ],
    align=True,
)
# `nearest` is the vertex itself if it has a label, and otherwise the nearest on the spine, or -1.
ANSWER = np.dtype(
    [
        ("vertex", np.int64),
        ("nearest", np.int64),
        ("has_features", np.bool_),
        ("score", np.float64),
        ("version", np.int64),
    ],
    align=True,
)
ADDED, REMOVED, RAISED = range(3)
# `detail` is the place of an added vertex's id, or the source of an alert.
LOG_ENTRY = np.dtype(
    [
        ("step", np.int64),
        ("what", np.int64),
        ("vertex", np.int64),
        ("detail", np.int64),
        ("score", np.float64),
    ]
)
# The `counts`. EDGES and COMPONENTS are changes in those, and so is VERSION.
STEPS, VERSION, PATCHES, EDGES, COMPONENTS, NEW_VERTICES, LOGGED, NAMED = range(8)
COUNTS = 8

Records = NDArray[Any]


class Run(NamedTuple):
    """The steps, how far they may go, and room for what comes of them.

    `vertices` has the vertex of each id, and `spare` the numbers for new ones. `columns` and
    `numbers` are the entries. `named` has the vertices that await a check for alerts.
    """

    steps: Records
    vertices: Ints
    spare: Ints
    columns: Ints
    numbers: Floats
    now: float
    most_changes: int
    most_patches: int
    counts: Ints
    answers: Records
    log: Records
    named: Ints


class Parts(NamedTuple):
    """The arrays of a graph. Edges age if the activity's lifetime is finite."""

    graph: GraphArrays
    arcs: Arcs
    arcs_used: Ints
    activity: ActivityRows
    features: FeatureRows
    ageing: AgeingRows


@kernel
def apply_steps(parts: Parts, run: Run, ranker: RankerArrays | None, alerts: AlertArrays) -> None:
    """Apply as many steps as need nothing else. Without a ranker there are no scores."""
    now = run.now
    for k in range(len(run.steps)):
        step = run.steps[k]
        is_answered = _apply(parts, run, step, now)
        if run.counts[STEPS] == k:
            return
        now = step.now
        if ranker is not None:
            _score(parts.graph, run, k, is_answered, ranker, alerts)


@kernel
def _apply(parts: Parts, run: Run, step: Any, before: float) -> bool:
    """Apply and count a step, if it can be. Return whether it asks about an unlabelled vertex."""
    until = step.now - parts.activity.lifetime if step.passes_time else -np.inf
    due = ageing_rows.due(parts.ageing, until, MOST_DUE + 1)
    if not _is_routine(parts, run, step, due):
        return False
    run.counts[VERSION] += step.now > before
    if len(due):
        _expire(parts, run, len(due), step.now)
    is_open = False
    if step.action == INTERACTION:
        _interact(parts, run, step)
    elif step.action == FEATURES:
        _describe(parts, run, step)
    else:
        is_open = _look_up(parts, run, step)
    run.counts[STEPS] += 1
    return is_open


@tight
def _is_routine(parts: Parts, run: Run, step: Any, due: Ints) -> bool:
    """Whether a step is sure to need no rebuild, no fit and no more room, and to drop no column."""
    changes = CHANGES_PER_STEP + CHANGES_PER_EXPIRY * len(due)
    if len(due) > MOST_DUE or run.counts[VERSION] + changes > run.most_changes:
        return False
    if run.counts[PATCHES] + changes > run.most_patches:
        return False
    if run.counts[LOGGED] + changes + run.counts[NAMED] > len(run.log):
        return False

    most_leaving = 1 + 2 * len(due)
    for row in due:
        for end in (ageing_rows.LOW, ageing_rows.HIGH):
            if _fewest_holders(parts, parts.ageing.links[row, end]) <= most_leaving:
                return False
    vertex = _vertex(parts.graph, run, step.vertex)
    if step.action == FEATURES:
        return _fewest_holders(parts, vertex) > most_leaving
    if step.action == INTERACTION:
        room = _room_to_grow(parts, vertex)
        room += _room_to_grow(parts, _vertex(parts.graph, run, step.target))
        return parts.arcs_used[0] + room <= len(parts.arcs.targets)
    return True


@tight
def _fewest_holders(parts: Parts, vertex: int) -> float:
    has_row = 0 <= vertex < len(parts.features.rows)
    return feature_rows.fewest_holders(parts.features, vertex) if has_row else np.inf


@tight
def _room_to_grow(parts: Parts, vertex: int) -> int:
    """At most; the vertex may expire and begin afresh first."""
    return 2 + (0 if vertex == ABSENT else adjacency.room_to_grow(parts.graph.rows, vertex))


# Vertices


@tight
def _is_present(graph: GraphArrays, vertex: int) -> bool:
    return vertex != ABSENT and graph.spine[2 * vertex, treap.COUNT] > 0


@tight
def _vertex(graph: GraphArrays, run: Run, place: int) -> int:
    """The vertex of one of the run's ids, or ABSENT."""
    return run.vertices[place] if _is_present(graph, run.vertices[place]) else ABSENT


@tight
def _add_if_absent(graph: GraphArrays, run: Run, place: int) -> bool:
    if _vertex(graph, run, place) != ABSENT:
        return False
    vertex = run.spare[run.counts[NEW_VERTICES]]
    run.counts[NEW_VERTICES] += 1
    run.vertices[place] = vertex
    spine.plant(graph.spine, vertex)
    run.counts[COMPONENTS] += 1
    run.counts[VERSION] += 1
    _log(run, run.counts[STEPS], ADDED, vertex, place, np.nan)
    return True


@tight
def _remove(parts: Parts, run: Run, vertex: int) -> None:
    if len(parts.features.rows):
        feature_rows.clear(parts.features, vertex)
    activity_rows.clear(parts.activity, vertex)
    if len(parts.graph.kinds):
        parts.graph.kinds[vertex] = 0
    spine.uproot(parts.graph.spine, vertex)
    run.counts[COMPONENTS] -= 1
    run.counts[VERSION] += 1
    run.counts[PATCHES] += 1
    _log(run, run.counts[STEPS], REMOVED, vertex, ABSENT, np.nan)


@tight
def _log(run: Run, step: int, what: int, vertex: int, detail: int, score: float) -> None:
    entry = run.log[run.counts[LOGGED]]
    entry.step = step
    entry.what = what
    entry.vertex = vertex
    entry.detail = detail
    entry.score = score
    run.counts[LOGGED] += 1


# The steps


@kernel
def _expire(parts: Parts, run: Run, additions: int, now: float) -> None:
    graph = parts.graph
    expired = ageing_rows.expire(parts.ageing, additions)
    done = removal.lighten(graph.rows, parts.arcs, graph.spine, expired.ends, expired.left, True)
    run.counts[VERSION] += done.changes
    run.counts[PATCHES] += done.changes
    run.counts[EDGES] -= done.removed
    run.counts[COMPONENTS] += done.splits

    ended = ageing_rows.ended_vertices(expired)
    activity_rows.settle(parts.activity, ended, now)
    run.counts[VERSION] += len(ended) > 0
    for vertex in ended:
        if _is_present(graph, vertex) and ageing_rows.is_idle(parts.ageing, graph.labels, vertex):
            _remove(parts, run, vertex)


@kernel
def _interact(parts: Parts, run: Run, step: Any) -> None:
    graph = parts.graph
    first = step.target if step.target_is_first else step.vertex
    second = step.vertex if step.target_is_first else step.target
    run.counts[PATCHES] += _add_if_absent(graph, run, first)
    run.counts[PATCHES] += _add_if_absent(graph, run, second)
    source = run.vertices[step.vertex]
    target = run.vertices[step.target]
    _link(parts, run, source, target, step)
    for vertex, kind in ((source, step.vertex_kind), (target, step.target_kind)):
        if kind and graph.kinds[vertex] != kind:
            graph.kinds[vertex] = kind
            run.counts[VERSION] += 1

    features = np.full(activity_rows.feature_count(parts.activity), np.nan)
    for entry in range(step.first_entry, step.end_entry):
        features[run.columns[entry]] = run.numbers[entry]
    activity_rows.record_one(
        parts.activity, source, target, step.relation, step.time, features, step.now
    )
    adjacency.mark_channel(graph.rows, parts.arcs, source, target, step.relation)
    run.counts[VERSION] += 1


@tight
def _link(parts: Parts, run: Run, source: int, target: int, step: Any) -> None:
    """Make an interaction's edge, or raise its weight."""
    graph = parts.graph
    weight = step.weight if step.weight > 0 else NO_WEIGHT
    repeats = MAX
    if parts.activity.lifetime < np.inf:
        new = Addition(source, target, weight, step.time, True)
        weight = ageing_rows.add(parts.ageing, new, MAX, np.nan)
        repeats = REPLACE
    result = adjacency.set_edge(
        graph.rows, parts.arcs, parts.arcs_used, source, target, weight, repeats
    )
    if result == adjacency.ADDED:
        run.counts[EDGES] += 1
        run.counts[COMPONENTS] -= spine.connect(graph.spine, source, target)
    if result != adjacency.UNCHANGED:
        run.counts[VERSION] += 1
        run.counts[PATCHES] += 1


@kernel
def _describe(parts: Parts, run: Run, step: Any) -> None:
    _add_if_absent(parts.graph, run, step.vertex)
    vertex = run.vertices[step.vertex]
    if parts.activity.lifetime < np.inf:
        kept = Addition(vertex, vertex, 1.0, step.time, True)
        ageing_rows.add(parts.ageing, kept, REPLACE, np.nan)
    columns = run.columns[step.first_entry : step.end_entry]
    numbers = run.numbers[step.first_entry : step.end_entry]
    run.counts[VERSION] += feature_rows.change(parts.features, vertex, columns, numbers)


@tight
def _look_up(parts: Parts, run: Run, step: Any) -> bool:
    """Write all of a query's answer but its score. Return whether the vertex needs one."""
    graph = parts.graph
    answer = run.answers[run.counts[STEPS]]
    vertex = _vertex(graph, run, step.vertex)
    is_open = vertex != ABSENT and graph.labels[vertex] < 0
    answer.vertex = vertex
    answer.nearest = treap.nearest_marked(graph.spine, vertex) if is_open else vertex
    answer.has_features = _fewest_holders(parts, vertex) < np.inf
    answer.version = run.counts[VERSION]
    return is_open


# Scores and alerts


@spliced
def _score(
    graph: GraphArrays,
    run: Run,
    k: int,
    is_answered: bool,
    ranker: RankerArrays,
    alerts: AlertArrays,
) -> None:
    """Score a query's vertex, and at a record's end those that it named, as `alerting` would."""
    step = run.steps[k]
    checked = ABSENT
    if is_answered:
        answer = run.answers[k]
        answer.score = score_at(graph, ranker, answer.vertex, step.now)
        if len(alerts.raised) and not step.record_continues:
            checked = answer.vertex
            _check(graph, run, k, checked, answer.score, ranker.positive, alerts)
    if len(alerts.raised) == 0:
        return

    _name(graph, run, step.vertex)
    if step.action == INTERACTION:
        _name(graph, run, step.target)
    if step.record_continues:
        return
    for vertex in run.named[: run.counts[NAMED]]:
        kind = graph.kinds[vertex] if len(graph.kinds) else 0
        if vertex != checked and kind == alerts.kind and _is_present(graph, vertex):
            is_open = graph.labels[vertex] < 0
            score = score_at(graph, ranker, vertex, step.now) if is_open else np.nan
            _check(graph, run, k, vertex, score, ranker.positive, alerts)
    run.counts[NAMED] = 0


@tight
def _name(graph: GraphArrays, run: Run, place: int) -> None:
    vertex = _vertex(graph, run, place)
    is_new = vertex != ABSENT
    for other in run.named[: run.counts[NAMED]]:
        is_new &= other != vertex
    if is_new:
        run.named[run.counts[NAMED]] = vertex
        run.counts[NAMED] += 1


@kernel
def _check(
    graph: GraphArrays,
    run: Run,
    k: int,
    vertex: int,
    score: float,
    positive: int,
    alerts: AlertArrays,
) -> None:
    """Log a crossing. That of a vertex whose kind raises no alerts has no score."""
    if raises_alert(alerts, vertex, score):
        kind = graph.kinds[vertex] if len(graph.kinds) else 0
        source = most_met_positive(graph, vertex, positive)
        _log(run, k, RAISED, vertex, source, score if kind == alerts.kind else np.nan)
