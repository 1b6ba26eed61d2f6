"""What `auto` learns from a label, one at a time or in a run of events."""

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, kernel, tight
from stream_app.graph.ground import Ground, give_label
from stream_app.learners.auto import guard, lessons, softmax
from stream_app.learners.auto.evidence import affinity, commonness
from stream_app.learners.auto.features.evidence import Described, take_in
from stream_app.learners.auto.lessons import ENROLLED, EXAMPLES
from stream_app.learners.auto.opinion import ALONE, COMMONNESS, LINKED, WALKS, Mind, answer, consider, likeliest, total
from stream_app.learners.auto.softmax import CLASS
from stream_app.learners.base import Guesses, Run

_NOISE = 0.05  # the share of labels that are taken to say nothing, so that a wild one moves the weights little


@tight
def judge(ground: Ground, mind: Mind, table: Floats, nearest: int, label: int, trial: bool) -> int:
    """Learn from the label that a vertex is about to get, if it is a fair trial whose evidence is `table`.

    Otherwise, return how many known labels to study in its place.
    """
    size, labelled = ground.sizes[label], total(ground.sizes)
    if trial and nearest >= 0:
        best = likeliest(table, np.inf, -1)
        guard.count(mind.guard, table[best, CLASS] != label, table[0, CLASS] != label)
    if not (trial and lessons.is_mixed(mind.order, label, (size + 1) / (labelled + 1))):
        return lessons.replays(mind.counts, size, labelled)
    if size:
        study(mind, table, nearest, label)
    return 0


@tight
def example(ground: Ground, mind: Mind) -> int:
    """A labelled vertex at random, or -1. A class of one, or a lone class, teaches nothing."""
    if mind.counts[ENROLLED] == 0:
        return -1
    vertex = mind.roster[lessons.draw(mind.counts) % mind.counts[ENROLLED]]
    label = ground.labels[vertex]
    return vertex if label >= 0 and 1 < ground.sizes[label] < total(ground.sizes) else -1


@tight
def enrol(ground: Ground, mind: Mind, features: Described | None, vertex: int, label: int) -> None:
    """Count the label that a vertex is about to get among those known."""
    commonness.count(mind.bands, mind.band_counts, vertex, ground.rows[vertex, DEGREE], label)
    mind.roster[mind.counts[ENROLLED]] = vertex
    mind.counts[ENROLLED] += 1
    if features is not None:
        take_in(features, mind.roster[: mind.counts[ENROLLED]], label)


@tight
def study(mind: Mind, table: Floats, nearest: int, label: int) -> None:
    """Learn from a weighed table whose true class is among those known."""
    if len(table) == 0:
        return
    row, chance, blend = (
        softmax.row_of(table, label),
        softmax.chance_of(table, label),
        LINKED if nearest >= 0 else ALONE,
    )
    trust = chance / (chance + _NOISE * np.exp(table[row, COMMONNESS]))
    softmax.step(mind.weights[blend], mind.curvature[blend], table, row, trust)
    mind.counts[EXAMPLES] += 1
    affinity.learn(mind.near, table, WALKS, label, mind.counts[EXAMPLES])


@kernel
def run(ground: Ground, mind: Mind, features: Described | None, events: Run, guesses: Guesses) -> None:
    """Guess before each query and each trial, learn each label, and give it to the graph."""
    table, nearest, considered = np.zeros((0, 0)), -1, -1
    for k in range(len(events.vertices)):
        vertex, label, trial = events.vertices[k], events.labels[k], events.trials[k] > 0
        if ground.labels[vertex] >= 0:
            guesses.on_spine[k] = vertex
        elif trial or label < 0:
            if vertex != considered:
                (table, nearest), considered = consider(ground, mind, features, vertex, vertex), vertex
            answer(mind.guard, table, nearest, guesses, k)
            if len(table) and events.scoring >= 0 and ground.sizes[events.scoring]:
                guesses.scores[k] = softmax.chance_of(guard.served(mind.guard, table, nearest), events.scoring)
        if label >= 0:
            for _ in range(judge(ground, mind, table, nearest, label, trial)):
                other = example(ground, mind)
                if other >= 0:
                    table, nearest = consider(ground, mind, features, other, other)
                    study(mind, table, nearest, ground.labels[other])
            enrol(ground, mind, features, vertex, label)
            give_label(ground, vertex, label)
            considered = -1
