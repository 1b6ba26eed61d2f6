"""The latest trials, kept so that a label which is withdrawn can leave the counts."""

from collections import deque
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from stream_app.scoring.mistake_counts import MistakeCounts
from stream_app.scoring.rank_percentiles import RankPercentiles
from stream_app.stored import require

MOST = 1000
_NO_VERTEX = -1


class Trial(NamedTuple):
    """What a label added to the counts.

    `answers` has each learner's, and is empty where no mistakes are counted. `is_case` says that it
    was counted among the confirmed cases, and `is_placed` that it got a percentile there.
    """

    label: str
    answers: tuple[str | None, ...]
    is_case: bool = False
    is_placed: bool = False


class RecentTrials:
    """The learners and their counts must be those with which it began."""

    def __init__(self) -> None:
        self._vertices: deque[int] = deque(maxlen=MOST)
        self._trials: deque[Trial] = deque(maxlen=MOST)

    def add(self, vertex: int, trial: Trial) -> None:
        self._vertices.append(vertex)
        self._trials.append(trial)

    def add_all(
        self, vertices: list[int], labels: list[str], answers: list[list[str | None]]
    ) -> None:
        """Add many trials, given a column of answers for each learner."""
        rows = list(zip(labels, zip(*answers, strict=True), strict=True))[-MOST:]
        distinct = {row: Trial(*row) for row in set(rows)}
        self._vertices.extend(vertices)
        self._trials.extend(map(distinct.__getitem__, rows))

    def keep_counted(self, vertex: int) -> None:
        """Leave a vertex's trial in the counts for good."""
        if vertex in self._vertices:
            self._vertices[self._vertices.index(vertex)] = _NO_VERTEX

    def uncount(
        self, vertex: int, counts: Collection[MistakeCounts], percentiles: RankPercentiles | None
    ) -> None:
        """Take a vertex's trial out of the counts, if it is among the latest."""
        if vertex not in self._vertices:
            return
        place = self._vertices.index(vertex)
        trial, *later = list(self._trials)[place:]
        del self._vertices[place]
        del self._trials[place]
        for each, answer in zip(counts, trial.answers, strict=False):
            each.uncount(answer, trial.label, len(later))
        if trial.is_case and percentiles is not None:
            later_places = sum(other.is_placed for other in later)
            percentiles.uncount(later_places if trial.is_placed else None)

    def state(self) -> dict[str, Any]:
        distinct = {trial: place for place, trial in enumerate(dict.fromkeys(self._trials))}
        return {
            "vertices": list(self._vertices),
            "distinct": list(distinct),
            "trials": [distinct[trial] for trial in self._trials],
        }

    def restore(self, state: dict[str, Any]) -> None:
        distinct = msgspec.convert(state["distinct"], list[Trial])
        self._vertices.extend(msgspec.convert(state["vertices"], list[int]))
        self._trials.extend(distinct[place] for place in state["trials"])
        require(len(self._vertices) == len(self._trials), "the latest trials")
