"""The memory that a graph is charged for against its limits, in bytes.

These figures decide whether an event is accepted, and a journal must replay alike in every release.
So they are stated here, and no learner is asked. A release may lower a price, or price something
new, but may never raise one. Tests hold the real peak to them.
"""

from typing import NamedTuple

from stream_app.events.labellings import LabellingRules
from stream_app.graph.labelled import LabelledGraph, text_bytes

GRAPH_BYTES = 20_000  # of an empty one
VERTEX_BYTES = 400
EDGE_BYTES = 70  # at the peak of a load or a checkpoint
ADDITION_BYTES = 500  # of one that counts towards an ageing edge
REMOVAL_BYTES = 250  # of one that is held until its update is whole

# Graphs with features are older than the price of samples. Those that an earlier revision began go
# without it until their first interaction, which no earlier release could have accepted.
SAMPLES_SINCE_REVISION = 3
# Labels are older than the prices of their records and of clears. A graph that an earlier revision
# began pays only for the records with a `by` or a `note`, which no earlier release stored.
RECORDS_SINCE_REVISION = 3
_RECORD_BYTES = 600
_CLEAR_BYTES = 400
_CELL_BYTES = 48  # 4 for a value, 4 of room to grow, and the copies at the peak of a fit
_FOREST_BYTES = 1_500_000


class Variety(NamedTuple):
    """How many things describe a graph's vertices. `features` counts each category."""

    features: int = 0
    relations: int = 0
    edge_features: int = 0


def of_activity(edges: int, rows: int, edge_features: int) -> int:
    """What a graph with interactions needs for its edges' channels and its rows of activity."""
    return 50 * edges + (320 + 160 * edge_features) * rows


def of_record(label: str | None, by: str | None, note: str | None) -> int:
    """What an entry in a vertex's history of labels needs."""
    return _RECORD_BYTES + text_bytes((label, by, note))


def of_clear(variety: Variety) -> int:
    """What the evidence on which a vertex was cleared needs, with its copies in a checkpoint."""
    return _CLEAR_BYTES + 12 * sample_columns(variety)


def of_learner(name: str, rules: LabellingRules, vertices: int, edges: int, classes: int) -> int:
    """What a learner needs beyond the graph's own. A user's own learner is not charged."""
    match name:
        case "auto" if rules.labels_change:
            return 392 * vertices + 1400 * classes
        case "auto" if not rules.predicts_labels:
            return 25 * vertices
        case "auto":
            return 9 * vertices + 128 * classes + 8 * min(classes, 128) ** 2
        case "pounce" | "pounce-exact" | "pounce-no-tree":
            return (2500 + 20 * classes) * vertices + 150 * edges
        case "harmonic" | "label-propagation":
            return 800 * vertices + 150 * edges
        case "specialists":
            return 68 * vertices
    return 0


def of_samples(name: str, rules: LabellingRules, vertices: int, variety: Variety) -> int:
    """What a learner needs for its trees, and for the rows of evidence that they are fitted to."""
    if name != "auto" or not (variety.features or variety.relations):
        return 0
    # Where interactions go on, a vertex may be sampled at many moments.
    views = 32 * vertices if variety.relations else vertices
    samples = []
    if rules.predicts_labels:
        samples.append(min(8192, views if rules.labels_change else vertices))
    if rules.labels_are_cases:
        samples.append(min(23_552 if variety.relations else 5120, views))
    row_bytes = _CELL_BYTES * sample_columns(variety)
    forest_bytes = min(_FOREST_BYTES, 4000 * vertices)
    return sum(rows * row_bytes + forest_bytes for rows in samples)


def sample_columns(variety: Variety) -> int:
    """The most columns in a row of evidence."""
    columns = 64 + 3 * min(variety.features, 48) + 2 * min(variety.features, 8)
    if variety.relations:
        per_relation = 24 + 8 * variety.edge_features
        columns += 28 + 4 * variety.edge_features + per_relation * variety.relations
    return columns


def of_feature_models(name: str, graph: LabelledGraph) -> int:
    """What a learner needs for the features of a graph that has some."""
    if name != "auto":
        return 0
    rules = graph.settings.rules
    columns = len(graph.feature_store().keys)
    classes = min(len(graph.classes), 256) if rules.predicts_labels else 2
    inputs = 68 + 6 * columns
    network = 8 * inputs + 768 * (min(inputs, 2**16) + classes)
    naive_bayes = 8 * columns * classes if rules.has_bounds else 0
    return network + naive_bayes
