"""Count one learner's trials and mistakes."""

from collections import Counter, deque
from collections.abc import Container, Sequence
from itertools import islice
from operator import ne
from typing import Any

import msgspec

from stream_app.events import ClassScore
from stream_app.events.values import Count
from stream_app.stored import require


class _StoredCounts(msgspec.Struct):
    trials: Count
    mistakes: Count
    corrections: Count
    window: bytes
    right: dict[str, Count]
    missed: dict[str, Count]
    wrong: list[tuple[str | None, Count]]


def _count_down(counts: dict[Any, int], label: str | None) -> None:
    """The class may have been dropped since."""
    if counts.get(label, 0) > 1:
        counts[label] -= 1
    else:
        counts.pop(label, None)


class MistakeCounts:
    """Totals, a rolling window of the latest trials, and counts for each class.

    A trial is one prediction that is compared with its label. An abstention is a mistake.

    >>> counts = MistakeCounts(window=2)
    >>> counts.count_all([None, "red", "red"], ["red", "red", "blue"])
    >>> counts.trials, counts.mistakes, counts.abstained, counts.window_mistakes
    (3, 2, 1, 1)
    """

    def __init__(self, window: int) -> None:
        self.trials = 0
        self.mistakes = 0
        self.corrections = 0
        self.window: deque[bool] = deque(maxlen=window)  # whether each trial was a mistake
        self.window_mistakes = 0
        self._right_by_label: dict[str, int] = {}
        self._wrong_by_label: dict[str, int] = {}
        self._wrong_by_prediction: dict[str | None, int] = {}

    @property
    def abstained(self) -> int:
        return self._wrong_by_prediction.get(None, 0)

    def count(self, predicted: str | None, label: str) -> None:
        """Score one trial. A prediction of None is an abstention."""
        window = self.window
        wrong = predicted != label
        if len(window) == window.maxlen and window[0]:
            self.window_mistakes -= 1
        window.append(wrong)
        self.trials += 1
        if wrong:
            self.mistakes += 1
            self.window_mistakes += 1
            self._wrong_by_label[label] = self._wrong_by_label.get(label, 0) + 1
            self._wrong_by_prediction[predicted] = self._wrong_by_prediction.get(predicted, 0) + 1
        else:
            self._right_by_label[label] = self._right_by_label.get(label, 0) + 1

    def count_all(self, predicted: Sequence[str | None], labels: Sequence[str]) -> None:
        """Score many trials, in order."""
        window = self.window
        wrong = list(map(ne, predicted, labels))
        # The oldest trials leave the window. In a long batch, some of its own are among them.
        leaving = max(0, len(window) + len(wrong) - (window.maxlen or 0))
        leaving_from_batch = max(0, leaving - len(window))
        self.window_mistakes -= sum(islice(window, leaving))
        self.window_mistakes += sum(wrong[leaving_from_batch:])
        window.extend(wrong)
        self.trials += len(wrong)
        for (answer, label), count in Counter(zip(predicted, labels, strict=True)).items():
            if answer == label:
                self._right_by_label[label] = self._right_by_label.get(label, 0) + count
            else:
                self.mistakes += count
                self._wrong_by_label[label] = self._wrong_by_label.get(label, 0) + count
                self._wrong_by_prediction[answer] = self._wrong_by_prediction.get(answer, 0) + count

    def uncount(self, predicted: str | None, label: str, later: int) -> None:
        """Take back a trial, after which there have been so many `later` ones."""
        self.trials -= 1
        if later < len(self.window):
            self.window_mistakes -= self.window[-1 - later]
            del self.window[-1 - later]
        if predicted == label:
            _count_down(self._right_by_label, label)
        else:
            self.mistakes -= 1
            _count_down(self._wrong_by_label, label)
            _count_down(self._wrong_by_prediction, predicted)

    def resize(self, window: int) -> None:
        """Change the window's length, keeping the latest trials."""
        self.window = deque(self.window, maxlen=window)
        self.window_mistakes = sum(self.window)

    def keep_classes(self, labels: Container[str]) -> None:
        """Drop the counts of every class but these. The totals stay."""
        for counts in self._right_by_label, self._wrong_by_label, self._wrong_by_prediction:
            dropped = [label for label in counts if label is not None and label not in labels]
            for label in dropped:
                del counts[label]

    def classes(self) -> list[ClassScore]:
        """Each class's precision and recall. The class with the most trials is first."""
        trials = Counter(self._right_by_label) + Counter(self._wrong_by_label)
        labels = trials.keys() | {label for label in self._wrong_by_prediction if label is not None}
        scores = []
        for label in sorted(labels, key=lambda label: (-trials[label], label)):
            right = self._right_by_label.get(label, 0)
            predicted = right + self._wrong_by_prediction.get(label, 0)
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
            "right": self._right_by_label,
            "missed": self._wrong_by_label,
            "wrong": list(self._wrong_by_prediction.items()),
        }

    def restore(self, state: dict[str, Any]) -> None:
        stored = msgspec.convert(state, _StoredCounts)
        require(max(stored.mistakes, len(stored.window)) <= stored.trials, "the counts")
        self.trials = stored.trials
        self.mistakes = stored.mistakes
        self.corrections = stored.corrections
        self._right_by_label = stored.right
        self._wrong_by_label = stored.missed
        self._wrong_by_prediction = dict(stored.wrong)
        self.window.extend(map(bool, stored.window))
        self.window_mistakes = sum(self.window)
