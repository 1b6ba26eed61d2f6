"""The guard, which holds `auto` to twice the spine's mistakes whatever the blend does."""

from typing import Any

from stream_app.graph.arrays import Floats
from stream_app.learners.auto.softmax import CHANCE
from stream_app.stored import number

GUARD_SLACK = 20


class Guard:
    """The spine's answer is served while the answers served have made over twice its mistakes, plus GUARD_SLACK.

    With prompt labels, that keeps the mistakes to at most twice the spine's plus GUARD_SLACK + 1.
    """

    def __init__(self) -> None:
        self._trials = self._served_mistakes = self._spine_mistakes = 0
        self.engaged = False

    def count(self, blend_wrong: bool, spine_wrong: bool) -> None:
        self._trials += 1
        self._served_mistakes += spine_wrong if self.engaged else blend_wrong
        self._spine_mistakes += spine_wrong
        self.engaged = self._served_mistakes > 2 * self._spine_mistakes + GUARD_SLACK

    def succeed(self, trials: int, blend_mistakes: int, spine_mistakes: int) -> None:
        """Go on from the counts of revision 1, which did not count what it served, as if that were the most possible."""
        served = min(blend_mistakes, spine_mistakes + GUARD_SLACK + 1) + spine_mistakes
        self.restore({"trials": trials, "served_mistakes": served, "spine_mistakes": spine_mistakes})

    def overruled(self, table: Floats) -> Floats:
        """A table in which the first row, the spine's, is as likely as the spine has been right, and the likeliest."""
        table, hit_rate = table.copy(), max(0.5, 1 - (self._spine_mistakes + 1) / (self._trials + 2))
        if len(table) > 1:
            others = table[1:, CHANCE] + 1e-12
            table[0, CHANCE], table[1:, CHANCE] = hit_rate, others / others.sum() * (1 - hit_rate)
        return table

    def state(self) -> dict[str, Any]:
        return {
            "trials": self._trials,
            "served_mistakes": self._served_mistakes,
            "spine_mistakes": self._spine_mistakes,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._trials = number(state["trials"], int, "auto's trials")
        self._served_mistakes = number(state["served_mistakes"], int, "auto's mistakes")
        self._spine_mistakes = number(state["spine_mistakes"], int, "auto's mistakes", most=self._trials)
        self.engaged = self._served_mistakes > 2 * self._spine_mistakes + GUARD_SLACK
