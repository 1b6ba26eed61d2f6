"""One learner's score."""

from collections import Counter, deque
from typing import Any

from stream_app.events import ClassScore

_CLASS_BYTES = 400_000  # so that the counts fit in one Kafka record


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

    def resize(self, window: int) -> None:
        """Change the window's length, keeping the latest trials."""
        self.window = deque(self.window, maxlen=window)
        self.window_mistakes = sum(self.window)

    def classes(self) -> list[ClassScore]:
        """Precision and recall, the class with most trials first, for as many classes as fit in a record."""
        trials = Counter(self._right) + Counter(self._missed)
        labels = trials.keys() | {label for label in self._wrong if label is not None}
        scores, room = [], _CLASS_BYTES
        for label in sorted(labels, key=lambda label: (-trials[label], label)):
            room -= 150 + (len(label) if label.isalnum() and label.isascii() else 6 * len(label))
            if room < 0:
                break
            right = self._right.get(label, 0)
            predicted = right + self._wrong.get(label, 0)
            precision = right / predicted if predicted else None
            recall = right / trials[label] if trials[label] else None
            scores.append(ClassScore(label, trials[label], predicted, right, precision, recall))
        return scores

    def state(self) -> dict[str, Any]:
        return {
            "corrections": self.corrections,
            "window": bytes(self.window),
            "right": self._right,
            "missed": self._missed,
            "wrong": list(self._wrong.items()),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.corrections = state["corrections"]
        self._right, self._missed, self._wrong = state["right"], state["missed"], dict(state["wrong"])
        self.window.extend(map(bool, state["window"]))
        self.window_mistakes, self.mistakes = sum(self.window), sum(self._missed.values())
        self.trials = self.mistakes + sum(self._right.values())
