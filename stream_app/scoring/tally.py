"""One learner's score."""

from collections import Counter, deque
from collections.abc import Container, Sequence
from itertools import islice
from operator import ne
from typing import Any

import msgspec

from stream_app.events import ClassScore
from stream_app.events.values import Count
from stream_app.stored import require


class _Stored(msgspec.Struct):
    trials: Count
    mistakes: Count
    corrections: Count
    window: bytes
    right: dict[str, Count]
    missed: dict[str, Count]
    wrong: list[tuple[str | None, Count]]


class Tally:
    """Totals, a rolling window, and counts for each class."""

    def __init__(self, window: int) -> None:
        self.trials = self.mistakes = self.corrections = self.window_mistakes = 0
        self.window: deque[bool] = deque(maxlen=window)
        self._right: dict[str, int] = {}
        self._missed: dict[str, int] = {}  # by true class
        self._wrong: dict[str | None, int] = {}  # by predicted class

    @property
    def abstained(self) -> int:
        return self._wrong.get(None, 0)

    def count(self, predicted: str | None, label: str) -> None:
        """Score one trial. None is an abstention."""
        window, wrong = self.window, predicted != label
        if len(window) == window.maxlen and window[0]:
            self.window_mistakes -= 1
        window.append(wrong)
        self.trials += 1
        if wrong:
            self.mistakes += 1
            self.window_mistakes += 1
            self._missed[label] = self._missed.get(label, 0) + 1
            self._wrong[predicted] = self._wrong.get(predicted, 0) + 1
        else:
            self._right[label] = self._right.get(label, 0) + 1

    def count_all(self, predicted: Sequence[str | None], labels: Sequence[str]) -> None:
        """Score many trials, in order."""
        window, wrong = self.window, list(map(ne, predicted, labels))
        leaving = max(0, len(window) + len(wrong) - (window.maxlen or 0))
        self.window_mistakes += sum(wrong[max(0, leaving - len(window)) :]) - sum(islice(window, leaving))
        window.extend(wrong)
        self.trials += len(wrong)
        for (answer, label), count in Counter(zip(predicted, labels, strict=True)).items():
            if answer == label:
                self._right[label] = self._right.get(label, 0) + count
            else:
                self.mistakes += count
                self._missed[label] = self._missed.get(label, 0) + count
                self._wrong[answer] = self._wrong.get(answer, 0) + count

    def resize(self, window: int) -> None:
        """Change the window's length, keeping the latest trials."""
        self.window = deque(self.window, maxlen=window)
        self.window_mistakes = sum(self.window)

    def keep_classes(self, labels: Container[str]) -> None:
        """Drop the counts of other classes than these. The totals stay."""
        for counts in self._right, self._missed, self._wrong:
            for label in [label for label in counts if label is not None and label not in labels]:
                del counts[label]

    def classes(self) -> list[ClassScore]:
        """Precision and recall, the class with most trials first."""
        trials = Counter(self._right) + Counter(self._missed)
        labels = trials.keys() | {label for label in self._wrong if label is not None}
        scores = []
        for label in sorted(labels, key=lambda label: (-trials[label], label)):
            right = self._right.get(label, 0)
            predicted = right + self._wrong.get(label, 0)
            precision = right / predicted if predicted else None
            recall = right / trials[label] if trials[label] else None
            scores.append(ClassScore(label, trials[label], predicted, right, precision, recall))
        return scores

    def state(self) -> dict[str, Any]:
        return {
            "trials": self.trials,
            "mistakes": self.mistakes,
            "corrections": self.corrections,
            "window": bytes(self.window),
            "right": self._right,
            "missed": self._missed,
            "wrong": list(self._wrong.items()),
        }

    def restore(self, state: dict[str, Any]) -> None:
        stored = msgspec.convert(state, _Stored)
        require(max(stored.mistakes, len(stored.window)) <= stored.trials, "the counts")
        self.trials, self.mistakes, self.corrections = stored.trials, stored.mistakes, stored.corrections
        self._right, self._missed, self._wrong = stored.right, stored.missed, dict(stored.wrong)
        self.window.extend(map(bool, stored.window))
        self.window_mistakes = sum(self.window)
