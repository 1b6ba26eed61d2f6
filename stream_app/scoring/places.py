"""How high newly confirmed cases had been ranked: what can be known when only positives are labelled."""

from statistics import median
from typing import Any

import numpy as np

from stream_app.events import Confirmed
from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, number

SAMPLE = 32  # unlabelled vertices against which a case is placed
_GOLDEN = (5**0.5 - 1) / 2


class Places:
    """A case's place is the share of a sample of the unlabelled vertices that scored higher; a tie counts half."""

    def __init__(self) -> None:
        self._cases = 0
        self._latest: list[float] = []

    def sample(self, graph: LabelledGraph, case: int) -> list[int]:
        """Unlabelled vertices spread evenly over the graph, other ones for each case."""
        steps = np.arange(4 * SAMPLE) + 4 * SAMPLE * (self._cases % 2**20)
        drawn = dict.fromkeys((steps * _GOLDEN % 1 * len(graph.names)).astype(int).tolist() if graph.names else ())
        return [v for v in drawn if v != case and graph.names[v] is not None and graph.labels[v] < 0][:SAMPLE]

    def count(self, own: float | None, others: list[float | None], window: int) -> None:
        """Place a case by its score among others'. A vertex without a score is below all that have one."""
        own, scores = -1 if own is None else own, [-1 if score is None else score for score in others]
        self._cases += 1
        if scores:
            self._latest.append(sum((score > own) + (score == own) / 2 for score in scores) / len(scores))
        del self._latest[:-window]

    def summary(self) -> Confirmed:
        if not (places := self._latest):
            return Confirmed(self._cases, None, None)
        return Confirmed(self._cases, median(places), sum(place <= 0.1 for place in places) / len(places))

    def state(self) -> dict[str, Any]:
        return {"cases": self._cases, "latest": np.array(self._latest, float)}

    def restore(self, state: dict[str, Any]) -> None:
        self._cases = number(state["cases"], int, "the count of cases")
        self._latest = array(state["latest"], float, (None,), "the places of cases", 0, 1).tolist()
