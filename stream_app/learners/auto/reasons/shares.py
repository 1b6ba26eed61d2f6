"""Dividing a score among parts, and each part among its topics, so that both add up exactly.

A part gets its Shapley value: what it adds to the score, averaged over the orders in which the
parts could be added. While a part is added its topics come one by one, which gives each its share
(Owen, 1977). Only two orders of the topics are tried: by falling weight, and by rising weight.
"""

from collections.abc import Callable
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats
from stream_app.learners.auto.topics import REMAINDER, Topic

PARTS = "graph", "features", "activity", "time"
TOPICS_PER_PART = 8  # that get a share of their own

Flags = NDArray[np.bool_]
Scorer = Callable[[Flags], Floats]
"""Scores each row of flags, which say what topics are kept. The others take their usual values."""


class Division(NamedTuple):
    """`usual_score` and the `parts` add up to the score. `topics` has the weightiest of each."""

    usual_score: float
    parts: dict[str, float]
    topics: dict[Topic, float]


def divide(topics: list[Topic], scorer: Scorer) -> Division:
    """The scorer is given two rows for each topic, and at most 160 for each part."""
    alone = np.eye(len(topics), dtype=bool)
    nothing = np.zeros((1, len(topics)), bool)
    scores = scorer(np.concatenate([nothing, ~nothing, alone, ~alone]))
    usual_score, score = scores[:2].tolist()
    with_only, without = scores[2:].reshape(2, len(topics))
    weights = np.abs(with_only - usual_score) + np.abs(score - without)
    by_weight = np.argsort(-weights, kind="stable").tolist()

    part_of = np.array([topic.part for topic in topics])
    members = {part: part_of == part for part in PARTS if part in part_of}
    division = Division(usual_score, {}, {})
    for part, in_part in members.items():
        named = [k for k in by_weight if in_part[k] and topics[k].kind != REMAINDER]
        chosen = named[:TOPICS_PER_PART]
        rest = in_part & ~alone[chosen].any(axis=0)
        other_parts = [members[other] for other in members if other != part]
        shares = _shares(np.vstack([alone[chosen], rest]), other_parts, scorer)
        division.parts[part] = float(shares.sum())
        for place, share in zip(chosen, shares[:-1].tolist(), strict=True):
            division.topics[topics[place]] = share
    return division


def _shares(players: Flags, other_parts: list[Flags], scorer: Scorer) -> Floats:
    """What each row of `players`, which together are one part, adds to the score on average."""
    nobody = np.zeros(players.shape[1], bool)
    forwards = np.logical_or.accumulate(np.vstack([nobody, players]))
    backwards = np.logical_or.accumulate(np.vstack([nobody, players[::-1]]))

    # Each set of the other parts, and the chance that just those come before this one.
    rows = []
    chances = []
    for size in range(len(other_parts) + 1):
        for earlier in combinations(other_parts, size):
            kept = np.any([nobody, *earlier], axis=0)
            rows += [kept | forwards, kept | backwards]
            chances.append(1 / (len(other_parts) + 1) / comb(len(other_parts), size))

    scores = scorer(np.concatenate(rows)).reshape(len(chances), 2, len(players) + 1)
    steps = np.diff(scores)
    mean_steps = (steps[:, 0] + steps[:, 1, ::-1]) / 2
    return np.einsum("s,sp->p", chances, mean_steps)
