"""Which labels a comparison learns as history, and which it holds out to test on."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass

from stream_app.errors import InputError, brief
from stream_app.events import Prediction
from stream_app.inputs.orders import LabelRows
from stream_app.inputs.splits import Split


@dataclass(frozen=True)
class Holdout:
    """The history is a `share` of the labels, or so many of each class, or a split's `train` part.

    With both `splits` and `per_class`, the labels are drawn from `train`. With `learn_val`, the
    part `val` counts as `train`.
    """

    share: float | None = None
    per_class: int | None = None
    splits: Sequence[Split] = ()
    learn_val: bool = False

    def __post_init__(self) -> None:
        if self.share is not None and not 0 < self.share < 1:
            raise InputError(
                f"the split {self.share:g} is not a share between 0 and 1, such as 0.8"
            )
        if self.share is not None and (self.splits or self.per_class is not None):
            raise InputError(
                "a share to split by goes with neither fixed splits nor labels for each class"
            )
        if self.per_class is not None and not (self.per_class >= 1 and self.per_class % 1 == 0):
            raise InputError(f"{self.per_class} labels for each class is not a count from 1")
        if self.learn_val and not self.splits:
            raise InputError("only fixed splits have a part val to learn")

    @property
    def applies(self) -> bool:
        """Whether any labels are held out. If not, each is a trial."""
        return self.share is not None or self.per_class is not None or bool(self.splits)

    def check_vertices(self, vertices: Container[str]) -> None:
        """Refuse a split of some other graph."""
        for split in self.splits:
            for vertex in split.parts:
                if vertex not in vertices:
                    raise InputError(
                        f"{split.name}: {brief(vertex)} is no vertex of the graph; "
                        "ids are compared as text, so check their spelling"
                    )

    def divide(self, rows: LabelRows, run: int) -> tuple[LabelRows, LabelRows]:
        """One run's history and its test, each in the order of `rows`."""
        if self.splits:
            return self._by_split(rows, self.splits[run])
        if self.per_class is not None:
            known, test = _first_of_each_class(rows, self.per_class)
            if not test:
                raise InputError(f"{self.per_class:,} labels for each class leave none to test on")
            return known, test
        if self.share is None:
            return [], rows
        # At least one row is known, and at least one is left to predict.
        size = min(len(rows) - 1, max(1, round(self.share * len(rows))))
        return rows[:size], rows[size:]

    def _by_split(self, rows: LabelRows, split: Split) -> tuple[LabelRows, LabelRows]:
        learned = ("train", "val") if self.learn_val else ("train",)
        known = [row for row in rows if split.parts.get(row[0]) in learned]
        test = [row for row in rows if split.parts.get(row[0]) == "test"]
        if not known or not test:
            raise InputError(
                f"{split.name} has no labelled vertex in {'test' if known else 'train'}"
            )
        if self.per_class is not None:
            known, _ = _first_of_each_class(known, self.per_class)
        return known, test


def roc_auc(
    known: LabelRows, test: LabelRows, predictions: list[Prediction], positive: str
) -> float | None:
    """The area under the ROC curve for one of two classes; None if the test lacks either.

    An answer with no probability counts as certain, and an abstention as the class's share of the
    `known` labels.
    """
    from sklearn.metrics import roc_auc_score

    truth = [label == positive for _, label in test]
    if len(set(truth)) < 2:
        return None
    prior = sum(label == positive for _, label in known) / len(known)
    scores = [_score(prediction, positive, prior) for prediction in predictions]
    return float(roc_auc_score(truth, scores))


def _score(prediction: Prediction, positive: str, prior: float) -> float:
    if isinstance(prediction.score, float):
        return prediction.score
    if prediction.top:
        return dict(prediction.top).get(positive, 0.0)
    return prior if prediction.label is None else float(prediction.label == positive)


def _first_of_each_class(rows: LabelRows, size: int) -> tuple[LabelRows, LabelRows]:
    """So many rows of each class, and the others."""
    seen: Counter[str] = Counter()
    first: LabelRows = []
    others: LabelRows = []
    for vertex, label in rows:
        seen[label] += 1
        (first if seen[label] <= size else others).append((vertex, label))
    rarest, count = seen.most_common()[-1]
    if count < size:
        raise InputError(
            f"cannot learn {size:,} labels for each class: '{brief(rarest)}' has only {count:,}"
        )
    return first, others
