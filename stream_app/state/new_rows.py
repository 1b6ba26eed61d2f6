"""Finding the rows of a server's input files that its graph has not taken yet.

Taking a row again would undo whatever was written since: a verdict, a withdrawal, a removal. It
would also add a summed weight twice. So each row is recorded in the graph's `intake` as a key and a
value, and a row is taken only if its key is new or its value has changed.

| Row                                | Key                          | Value              |
|------------------------------------|------------------------------|--------------------|
| a vertex                           | its id                       | none               |
| an edge                            | its ends                     | its weight, or sum |
| an edge with a time                | ends, time, weight, repeat   | its weight         |
| an interaction                     | see below                    | none               |
| one feature                        | vertex, time, feature's name | the feature        |
| a label                            | its vertex                   | the label          |
| a label with a time, or `changing` | vertex, label, time, repeat  | none               |

An interaction's key is its source, target, relation, time and repeat. Its weight and features are
left out: what was counted cannot be taken back, so a corrected amount must not count again.

"Repeat" counts the equal rows that came before. The hashes are stored, so they must never change.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.events import Settings
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset, Interactions
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.edge_rows import select
from stream_app.state.intake import Hashes, Intake, TakenRows

Mask = NDArray[np.bool_]

_SUM_TOLERANCE = 1e-9  # relative; a sum of weights varies this little with the order of its rows
_encode = msgspec.msgpack.Encoder(order="deterministic").encode


def take_new_rows(dataset: Dataset, intake: Intake, settings: Settings) -> Dataset:
    """Record all of a dataset in `intake`, and return the part that was not there before."""
    dataset = _take_edges(dataset, intake, summed=settings.repeated_edges == "sum")
    dataset = _take_features(dataset, intake)
    return _take_labels(dataset, intake, changing=settings.labelling == "changing")


def intake_of(dataset: Dataset, settings: Settings) -> Intake:
    """The record of a whole dataset, as a server with these settings would read its files."""
    if settings.edge_lifetime is None:
        dataset = replace(dataset, edge_times=None)
    intake: Intake = {}
    take_new_rows(dataset, intake, settings)
    return intake


def has_taken_labels(intake: Intake) -> bool:
    """Whether a graph has taken any label from a file."""
    return "labels" in intake or "label events" in intake


def without_existing_labels(dataset: Dataset, graph: LabelledGraph) -> Dataset:
    """Leave out the labels of vertices that already have one."""
    is_unlabelled = [graph.label_of(vertex) is None for vertex, _ in dataset.labels]
    return _keep_labels(dataset, np.array(is_unlabelled, bool))


def without_existing_edges(dataset: Dataset, graph: LabelledGraph) -> Dataset:
    """Leave out the edges and vertices that the graph already has."""
    edges = dataset.edges
    numbers = [graph.index.get(name, -1) for name in edges.ids]

    def graph_has_edge(a: int, b: int) -> bool:
        if a < 0 or b < 0:
            return False
        adjacent, _ = graph.neighbours(a)
        return b in adjacent

    is_new_edge = [
        not graph_has_edge(numbers[source], numbers[target])
        for source, target in zip(edges.sources.tolist(), edges.targets.tolist(), strict=True)
    ]
    is_new_vertex = np.array(numbers) < 0
    return _keep_edges(dataset, np.array(is_new_edge, bool), is_new_vertex)


def _take_edges(dataset: Dataset, intake: Intake, summed: bool) -> Dataset:
    edges = dataset.edges
    vertex_keys = hash_each(edges.ids)
    is_new_vertex = _record(intake, "vertices", vertex_keys, np.zeros(len(vertex_keys)))
    sources = vertex_keys[edges.sources]
    targets = vertex_keys[edges.targets]
    if edges.interactions is not None:
        row_keys = distinguish_repeats(interaction_keys(sources, targets, edges.interactions))
        is_new = _record(intake, "interactions", row_keys, np.zeros(len(row_keys)))
        return _keep_edges(dataset, is_new, is_new_vertex)

    pair_keys = _combine(np.minimum(sources, targets), np.maximum(sources, targets))
    if dataset.edge_times is not None:  # each row is an event of its own
        timed_keys = _combine(pair_keys, _float_bits(dataset.edge_times))
        row_keys = distinguish_repeats(_combine(timed_keys, _float_bits(edges.weights)))
        is_new = _record(intake, "edges", row_keys, edges.weights)
        return _keep_edges(dataset, is_new, is_new_vertex)

    # Otherwise, each edge is represented by its last row.
    last_rows = _last_index_of_each(pair_keys)
    edge_keys = pair_keys[last_rows]
    weights = np.array(edges.weights)
    is_new = np.zeros(len(pair_keys), bool)
    if summed:  # an edge gains what its total in the files has gained
        _, edge_of_row = np.unique(pair_keys, return_inverse=True)
        totals = np.bincount(edge_of_row, edges.weights)
        earlier_totals = np.nan_to_num(intake.get("edges", TakenRows()).values_of(edge_keys))
        has_grown = totals > earlier_totals * (1 + _SUM_TOLERANCE)
        _record(intake, "edges", edge_keys, np.where(has_grown, totals, earlier_totals))
        weights[last_rows] = totals - earlier_totals
        is_new[last_rows] = has_grown
    else:
        is_new[last_rows] = _record(intake, "edges", edge_keys, weights[last_rows])
    reweighted = replace(dataset, edges=replace(edges, weights=weights))
    return _keep_edges(reweighted, is_new, is_new_vertex)


def interaction_keys(sources: Hashes, targets: Hashes, interactions: Interactions) -> Hashes:
    """The rows' keys, without their repeats. The ends are given as their hashes."""
    relations = hash_each(interactions.relations)[interactions.relation_of]
    times = np.full(len(sources), np.nan) if interactions.times is None else interactions.times
    ends = _combine(sources, targets)
    return _combine(_combine(ends, relations), _float_bits(times))


def label_event_keys(labels: list[tuple[str, str]], times: Floats) -> Hashes:
    """The rows' keys, without their repeats."""
    vertex_keys = hash_each(vertex for vertex, _ in labels)
    label_hashes = hash_each(label for _, label in labels)
    return _combine(_combine(vertex_keys, label_hashes), _float_bits(times))


def _take_features(dataset: Dataset, intake: Intake) -> Dataset:
    """Each feature of a row is judged alone, so a change to one does not overwrite the others."""
    rows = dataset.features
    if not len(rows):
        return dataset
    cell_keys = hash_each((row.vertex, row.time, name) for row in rows for name in row.values)
    cell_values = _as_floats(hash_each(value for row in rows for value in row.values.values()))
    last_cells = _last_index_of_each(cell_keys)
    is_new = np.zeros(len(cell_keys), bool)
    is_new[last_cells] = _record(intake, "features", cell_keys[last_cells], cell_values[last_cells])

    cell_is_new = iter(is_new)
    kept = []
    for row in rows:
        new_values = {name: value for name, value in row.values.items() if next(cell_is_new)}
        if new_values:
            kept.append(row._replace(values=new_values))
    return replace(dataset, features=kept)


def _take_labels(dataset: Dataset, intake: Intake, changing: bool) -> Dataset:
    row_count = len(dataset.labels)
    vertex_keys = hash_each(vertex for vertex, _ in dataset.labels)
    label_hashes = hash_each(label for _, label in dataset.labels)
    label_values = _as_floats(label_hashes)
    times = np.full(row_count, np.nan) if dataset.label_times is None else dataset.label_times
    is_new = np.zeros(row_count, bool)

    # A row with a time, or of a label that changes, is an event of its own.
    is_event = ~np.isnan(times) | changing
    event_rows = list(compress(dataset.labels, is_event))
    event_keys = distinguish_repeats(label_event_keys(event_rows, times[is_event]))
    is_new[is_event] = _record(intake, "label events", event_keys, np.zeros(len(event_keys)))

    # A label that was taken without a time, and has since gained one, is not new. That accounts
    # for the first such row of each vertex; any further row is new.
    taken_untimed = intake.get("labels", TakenRows()).values_of(vertex_keys)
    matching_rows = np.flatnonzero(is_event & (taken_untimed == label_values))
    _, first_matches = np.unique(vertex_keys[matching_rows], return_index=True)
    is_new[matching_rows[first_matches]] = False

    # Among the other rows, a vertex's last one gives its label.
    other_rows = np.flatnonzero(~is_event)
    last_rows = other_rows[_last_index_of_each(vertex_keys[other_rows])]
    is_new[last_rows] = _record(intake, "labels", vertex_keys[last_rows], label_values[last_rows])
    return _keep_labels(dataset, is_new)


def _record(intake: Intake, kind: str, keys: Hashes, values: Floats) -> Mask:
    """Record rows, whose keys must be distinct. Return which of them are new or changed."""
    earlier = intake.get(kind, TakenRows())
    if len(keys):
        intake[kind] = earlier.updated(keys, values)
    return np.not_equal(earlier.values_of(keys), values)


def _keep_labels(dataset: Dataset, rows: Mask) -> Dataset:
    times = None if dataset.label_times is None else dataset.label_times[rows]
    return replace(dataset, labels=list(compress(dataset.labels, rows)), label_times=times)


def _keep_edges(dataset: Dataset, rows: Mask, vertices: Mask) -> Dataset:
    """Keep the edges in `rows` with their ends, and also `vertices`."""
    edges = select(dataset.edges, rows)
    is_kept = vertices.copy()
    is_kept[edges.sources] = True
    is_kept[edges.targets] = True
    new_numbers = (np.cumsum(is_kept) - 1).astype(edges.sources.dtype)
    kept_of_kind = {kind: places[is_kept[places]] for kind, places in edges.kinds.items()}
    kept_edges = replace(
        edges,
        ids=list(compress(edges.ids, is_kept)),
        sources=new_numbers[edges.sources],
        targets=new_numbers[edges.targets],
        kinds={kind: new_numbers[places] for kind, places in kept_of_kind.items() if len(places)},
    )
    times = None if dataset.edge_times is None else dataset.edge_times[rows]
    return replace(dataset, edges=kept_edges, edge_times=times)


def hash_each(values: Iterable[object]) -> Hashes:
    digests = (hashlib.blake2b(_encode(value), digest_size=8).digest() for value in values)
    return np.fromiter((int.from_bytes(digest) for digest in digests), np.uint64)


def _float_bits(numbers: Floats) -> Hashes:
    return np.array(numbers, np.float64).view(np.uint64)


def _as_floats(hashes: Hashes) -> Floats:
    """The top 53 bits of each hash, which a float holds exactly."""
    return (hashes >> np.uint64(11)).astype(np.float64)


def _combine(first: Hashes, second: Hashes) -> Hashes:
    """One hash for each pair of a hash and a number, by the finaliser of SplitMix64."""
    mixed = first * np.uint64(0x9E3779B97F4A7C15) + second
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def distinguish_repeats(keys: Hashes) -> Hashes:
    """Make equal keys distinct, by mixing in the count of equal keys that came before."""
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    first_of_equal = np.searchsorted(sorted_keys, sorted_keys)
    repeat = np.empty(len(keys), np.uint64)
    repeat[order] = np.arange(len(keys)) - first_of_equal
    return _combine(keys, repeat)


def _last_index_of_each(keys: Hashes) -> NDArray[np.intp]:
    """The index at which each distinct key comes last, in rising order of the keys."""
    _, index_from_end = np.unique(keys[::-1], return_index=True)
    return len(keys) - 1 - index_from_end
