"""A vertex that is surrounded by cases is a suspect, whatever a model makes of the other evidence.

The ranker's controls hold unknown cases too. If no case has a case beside it, the one account that
twenty of them pay is fitted as a control, and would be ranked last for those very links.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Singles, kernel, tight
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.evidence.nearness import Nearness

LEAST_SURPRISE = 14.0  # in nats, which is a chance of under one in a million
_PRIOR_NEIGHBOURS = 2.0  # that are no cases, so that a few links lift a score little


class Floor(NamedTuple):
    """Where a row of evidence has a vertex's cases and degree, and the cases' share of all."""

    cases_column: int
    degree_column: int
    case_rate: float

    @classmethod
    def of(cls, blocks: BlockSet) -> "Floor":
        [nearness] = blocks.among([Nearness])
        return cls(
            cases_column=blocks.columns.index("nearness.log_neighbouring_cases"),
            degree_column=blocks.columns.index("shape.log_degree"),
            case_rate=nearness.arrays(),
        )


@kernel
def is_surrounded(cases: float, near: float, case_rate: float) -> bool:
    """Whether so many cases among `near` vertices are far more than chance would give.

    The surprise is Chernoff's exponent. One case alone surrounds nothing.
    """
    others = near - cases
    if cases < 2 or cases <= case_rate * near:
        return False
    surprise = cases * np.log(cases / (case_rate * near))
    if others > 0:
        surprise += others * np.log(others / ((1 - case_rate) * near))
    return surprise >= LEAST_SURPRISE


@tight
def least_log_odds(floor: Floor, row: Singles) -> float:
    """The log odds that a surrounded vertex's neighbour is a case. Any other vertex has no floor.

    Reasons put usual values in some columns, so a row may have more cases than neighbours.
    """
    cases = np.rint(np.expm1(row[floor.cases_column]))
    degree = np.rint(np.expm1(row[floor.degree_column]))
    if cases > degree or not is_surrounded(cases, degree, floor.case_rate):
        return -np.inf
    return np.log(cases / (degree - cases + _PRIOR_NEIGHBOURS))
