"""`auto` on the published splits of Platonov et al. (2023), with `train` and `val` as history."""

from collections.abc import Sequence

from benchmarks.graphs import real
from benchmarks.measure import DATA, print_figure
from stream_app.evaluation.comparison import compare
from stream_app.inputs.splits import read_splits

TARGETS = {"tolokers": 85.0, "minesweeper": 94.5, "squirrel_filtered": 42.5}
PARTS = tuple(TARGETS)
SPLITS = 3  # of the ten


def figure(name: str, learner: str = "auto") -> float:
    """The mean ROC AUC on the test vertices, or with many classes the accuracy, in per cent."""
    splits = read_splits(DATA / "graphs" / name / "splits.csv.xz")[:SPLITS]
    dataset = real(name, features=True)
    comparison = compare(dataset, [learner], order="file", splits=splits, learn_val=True)
    result = comparison.learners[learner]
    return 100 * (result.accuracy if result.roc_auc is None else result.roc_auc)


def run(parts: Sequence[str] = PARTS) -> None:
    for name in parts:
        print_figure(name, figure(name), at_least=TARGETS[name])
