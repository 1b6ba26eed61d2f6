import itertools
import random

import networkx as nx
import pytest

from driving import Driven
from stream_app.learners import BUILT_IN


def paths(learner, lengths):
    """Paths whose vertices are a letter and a place, each with its first vertex labelled x."""
    pieces = [
        nx.path_graph([f"{letter}{k}" for k in range(length)]) for letter, length in lengths.items()
    ]
    model = Driven(nx.union_all(pieces), learner)
    model.tell(**{f"{letter}0": "x" for letter in lengths})
    return model


def far_halves(lengths, parity):
    return [
        f"{letter}{k}"
        for letter, length in lengths.items()
        for k in range(length // 2, length)
        if k % 2 == parity
    ]


@pytest.mark.parametrize("learner", [name for name in BUILT_IN if name != "majority"])
def test_labels_given_while_two_paths_were_joined_count_after_the_cut(learner):
    lengths = {"a": 100, "b": 100}
    model = paths(learner, lengths)
    model.add("a0-b0")
    model.tell(**dict.fromkeys(far_halves(lengths, 0), "y"))
    model.remove("a0-b0")
    assert {model.ask(vertex).label for vertex in far_halves(lengths, 1)} == {"y"}


@pytest.mark.parametrize("learner", BUILT_IN)
@pytest.mark.parametrize("seed", range(8))
def test_bridges_that_come_and_go_leave_a_learner_as_good_as_without_them(learner, seed):
    draw = random.Random(seed)
    lengths = {letter: draw.choice([12, 20, 60, 60, 300 if seed == 0 else 80]) for letter in "abcd"}
    bridged = paths(learner, lengths)
    plain = paths(learner, lengths)
    bridges = set()
    told = far_halves(lengths, 0)
    for vertex in draw.sample(told, len(told)) if seed % 2 else told:
        if draw.random() < 0.15:
            bridge = "{}0-{}0".format(*draw.choice(list(itertools.combinations(lengths, 2))))
            (bridged.remove if bridge in bridges else bridged.add)(bridge)
            bridges ^= {bridge}
        for model in (bridged, plain):
            model.trial(vertex, "y")
    bridged.remove(" ".join(sorted(bridges)))
    asked = far_halves(lengths, 1)
    answers = [bridged.ask(vertex) for vertex in asked]
    assert sum(answer.label != "y" for answer in answers) <= sum(
        plain.ask(vertex).label != "y" for vertex in asked
    )
    assert all(answer.source[0] == answer.vertex[0] for answer in answers if answer.source)
