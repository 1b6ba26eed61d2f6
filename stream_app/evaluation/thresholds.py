"""What each threshold on a score would have flagged, over the steps of a backtest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats

# Zero, and every number of three significant digits from a millionth to 0.999.
_CANDIDATES = np.array(
    [0.0, *(float(f"{digits}e{power}") for power in range(-8, -2) for digits in range(100, 1000))]
)
_QUEUE_LENGTHS = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]


class ThresholdCounts:
    """Counts of scores from 0 to 1, in a fixed number of bins.

    A threshold flags the scores above it, as `alert_above` does.

    >>> counts = ThresholdCounts()
    >>> counts.add_step(np.array([0.9, 0.6, 0.3]), np.array([True, False, True]))
    >>> [(row["threshold"], row["flagged"], row["recall"]) for row in counts.table()]
    [(0.899, 1.0, 0.5), (0.599, 2.0, 0.5), (0.299, 3.0, 1.0)]
    """

    def __init__(self) -> None:
        self._steps = 0
        # Bin i holds the scores that are above exactly i of the candidates.
        self._vertices = np.zeros(len(_CANDIDATES) + 1, np.int64)
        self._cases = np.zeros(len(_CANDIDATES) + 1, np.int64)

    def add_step(self, scores: Floats, is_case: NDArray[np.bool_]) -> None:
        bins = np.searchsorted(_CANDIDATES, scores, side="left")
        self._vertices += np.bincount(bins, minlength=len(self._vertices))
        self._cases += np.bincount(bins[is_case], minlength=len(self._cases))
        self._steps += 1

    def table(self) -> list[dict[str, Any]]:
        """The highest thresholds that flag at least 1, 2, 5, 10, 20 and so on at the mean step.

        The last row flags every score above zero. `flagged` is a mean over the steps.
        """
        flagged = _above_each_candidate(self._vertices)
        flagged_cases = _above_each_candidate(self._cases)
        most_flagged = flagged.item(0)
        if not most_flagged:
            return []
        wanted = [min(length * self._steps, most_flagged) for length in _QUEUE_LENGTHS]
        places = [np.flatnonzero(flagged >= count).item(-1) for count in wanted]
        return [
            {
                "threshold": _CANDIDATES.item(place),
                "flagged": flagged.item(place) / self._steps,
                "precision": flagged_cases.item(place) / flagged.item(place),
                "recall": flagged_cases.item(place) / int(self._cases.sum()),
            }
            for place in dict.fromkeys(places)
        ]


def _above_each_candidate(bin_counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return bin_counts.sum() - bin_counts.cumsum()[:-1]
