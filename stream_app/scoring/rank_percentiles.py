"""How high each new case had been ranked just before it was confirmed.

Where only cases are labelled, mistakes cannot be counted, so this is reported instead.
"""

from statistics import median
from typing import Any

import numpy as np

from stream_app.events import Confirmed
from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, number

_SAMPLE_SIZE = 32  # how many unlabelled vertices a case is compared with
_DRAWS = 4 * _SAMPLE_SIZE  # more, because some of the vertices drawn are labelled or removed
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread evenly between 0 and 1
_NO_SCORE = -1  # below every score


class RankPercentiles:
    """The percentiles of the latest cases, from 0 for the top of the ranking to 1 for the bottom.

    A case's percentile is the share of a sample of the unlabelled vertices that scored higher.
    A tie counts half.
    """

    def __init__(self) -> None:
        self._cases = 0
        self._percentiles: list[float] = []

    def sample(self, graph: LabelledGraph, case: int) -> list[int]:
        """Unlabelled vertices spread evenly over the graph, and different for each case."""
        if not graph.names:
            return []
        draws = np.arange(_DRAWS) + _DRAWS * (self._cases % 2**20)
        fractions = draws * _GOLDEN_RATIO % 1
        drawn = (fractions * len(graph.names)).astype(int).tolist()
        unlabelled = [
            vertex
            for vertex in dict.fromkeys(drawn)
            if vertex != case and graph.names[vertex] is not None and graph.labels[vertex] < 0
        ]
        return unlabelled[:_SAMPLE_SIZE]

    def count(self, own: float | None, others: list[float | None], window: int) -> None:
        """Rank a case's own score among the sample's, and keep the last `window` percentiles.

        A vertex without a score ranks below all that have one.
        """
        case_score = _NO_SCORE if own is None else own
        scores = [_NO_SCORE if score is None else score for score in others]
        self._cases += 1
        if scores:
            higher = sum(score > case_score for score in scores)
            tied = sum(score == case_score for score in scores)
            self._percentiles.append((higher + tied / 2) / len(scores))
        del self._percentiles[:-window]

    def uncount(self, later: int | None) -> None:
        """Take back a case. `later` percentiles have followed its own, if it had one."""
        self._cases -= 1
        if later is not None and later < len(self._percentiles):
            del self._percentiles[-1 - later]

    def summary(self) -> Confirmed:
        """The number of cases, the median percentile, and the share in the top tenth."""
        percentiles = self._percentiles
        if not percentiles:
            return Confirmed(self._cases, None, None)
        in_top_tenth = sum(percentile <= 0.1 for percentile in percentiles)
        return Confirmed(self._cases, median(percentiles), in_top_tenth / len(percentiles))

    def state(self) -> dict[str, Any]:
        return {"cases": self._cases, "latest": np.array(self._percentiles, float)}

    def restore(self, state: dict[str, Any]) -> None:
        self._cases = number(state["cases"], int, "the count of cases")
        percentiles = array(state["latest"], float, (None,), "the places of cases", 0, 1)
        self._percentiles = percentiles.tolist()
