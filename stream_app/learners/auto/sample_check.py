"""Whether labels that may be confirmed cases are a fair sample, and if so how to blend the models.

The ranker does not care how the clears were chosen; the classifier does. So the labels are tested
from time to time. They are *biased* if the ranker can tell them from the unlabelled vertices, and
then no label is given. Otherwise they are *fair*, unless cases abound among them and the evidence
does not yet show half as many positives as the classifier would call. Until it does they are
*unproven*, and only the other classes are given.

While they are fair the score is a probability: a logistic regression on both models' log odds.
"""

from collections.abc import Generator, Iterator
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import logit

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, Singles
from stream_app.learners.auto import fair_sample
from stream_app.learners.auto.classifier import Classifier
from stream_app.learners.auto.evidence.block import positions
from stream_app.learners.auto.evidence.site import NOBODY
from stream_app.learners.auto.models import logistic
from stream_app.learners.auto.ranker import Ranker
from stream_app.learners.auto.serving import LEAST_PROBABILITY, Blend
from stream_app.learners.auto.training.gradual_fit import LEFT_OUT, GradualFit
from stream_app.learners.auto.training.sampling import stable_sample, surveyed
from stream_app.learners.auto.training.views import GONE, Views
from stream_app.stored import array, number, require

Finding = Literal["biased", "unproven", "fair"]

_MOST_LABELLED = 2048  # vertices in the samples that are compared
_MOST_UNLABELLED = 1024
_LEAST_UNLABELLED = 256
# Vertices that may be called positive on no evidence of their number, so that a toy graph has
# labels.
_SPARE_CALLS = 10
# The share of cases among the labels from which the classifier would call many vertices blindly.
_SUSPECT_SHARE = 0.4
# A smaller difference between the samples does no harm. The score gets more room than nearness,
# since it also learns what merely goes with having a label, such as recent activity.
_NEARNESS_ODDS_RATIO = 2.0
_SCORE_ODDS_RATIO = 5.0
_NEARNESS = "nearness.log_lift"  # a column in which nothing is fitted
_AGES = ["recency.sent.log_hours_since_first", "recency.received.log_hours_since_first"]
# A blend is a constant, and the weights of the classifier's and the ranker's log odds.
_CLASSIFIER_ALONE = np.array([0.0, 1.0, 0.0])
_COLUMNS = ["is_labelled", "age", "nearness", "likeness", "ranker", "classifier", "is_called"]
_COLUMN = positions(_COLUMNS)
_TODAY, _AS_LABELLED = range(2)  # strata
_LEAST_AS_LABELLED = 50


class SampleCheck(GradualFit):
    """The latest finding about a graph's labels.

    The test compares views of today. Where interactions go on, the blend learns from vertices as
    they were when their labels came.
    """

    def __init__(self, classifier: Classifier, ranker: Ranker) -> None:
        self.finding: Finding = "biased"
        self._classifier = classifier
        self._ranker = ranker
        self._blend: Floats = _CLASSIFIER_ALONE
        self._as_labelled = Views(_COLUMNS, _MOST_LABELLED)
        self._today = Views(_COLUMNS, _MOST_LABELLED + _MOST_UNLABELLED)
        self._sizes = [0, 0, 0]  # the cases, the labels and the vertices when the test began
        super().__init__(ranker.graph, {"as_labelled": self._as_labelled, "today": self._today})

    @property
    def ranker_weight(self) -> float:
        """The weight of the ranker's log odds in the blend."""
        return self._blend.item(2)

    def blend_at(self, vertices: Ints, hidden: int = NOBODY) -> Blend:
        constant, of_classifier, of_ranker = self._blend.tolist()
        offsets = constant + of_ranker * self._ranker.log_odds(vertices, hidden)
        return Blend(self.graph.positive_class, of_classifier, offsets)

    def label_changing(self, vertex: int, label: int) -> None:
        """Count a label that is about to come or go, among the cases or else among the clears."""
        is_case = label == self.graph.positive_class
        clears = self.graph.labelled_count - self._cases()
        self.staleness.one_changed(self._cases() if is_case else clears)
        self._fresh.add(vertex)

    def graph_changed(self, rebuilt: bool) -> None:
        self.staleness.graph_changed(rebuilt)
        fresh = self._fresh.take_if_graph_moved()
        if fresh is not None and self.finding != "biased":
            self._as_labelled.queue(fresh, _AS_LABELLED)

    def state(self) -> dict[str, Any]:
        own = {"finding": self.finding, "blend": self._blend, "sizes": self._sizes}
        return super().state() | own

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's test of the labels"
        require(state["finding"] in get_args(Finding), what)
        self.finding = state["finding"]
        self._blend = array(state["blend"], np.float64, (3,), what, -1e9, 1e9)
        self._sizes = [number(state["sizes"][k], int, what) for k in range(3)]
        super().restore(state)

    def _cases(self) -> int:
        positive = self.graph.positive_class
        return self.graph.class_sizes.item(positive) if positive >= 0 else 0

    def _plan(self) -> None:
        """Sample the vertices that have no kind, and have an edge or features.

        Of those with neither, an ageing graph keeps only the labelled, which would look biased.
        """
        graph = self.graph
        self._today.clear()
        self._sizes = [self._cases(), graph.labelled_count, graph.vertices]
        if not 0 < self._cases() < graph.labelled_count:
            self.finding = "biased" if self._cases() == graph.labelled_count else "unproven"
            return
        vertices, stands_for = surveyed(graph)
        all_labelled = graph.of_kind(np.flatnonzero(graph.labels >= 0), None)
        self._sizes[2] = max(len(all_labelled), round(stands_for * len(vertices)))
        labelled = stable_sample(self._with_evidence(all_labelled), _MOST_LABELLED)
        unlabelled = self._with_evidence(vertices[graph.labels[vertices] < 0])
        count = min(_MOST_UNLABELLED, _LEAST_UNLABELLED + 2 * len(labelled))
        self._today.queue(labelled, _TODAY)
        self._today.queue(stable_sample(unlabelled, count), _TODAY)

    def _with_evidence(self, vertices: Ints) -> Ints:
        has_edge = self.graph.adjacency.rows[vertices, DEGREE] > 0
        return vertices[has_edge | self.graph.have_features(vertices)]

    def _view(self, vertices: Ints) -> Singles:
        """What both models say of some vertices. Neither sees a vertex's own label."""
        ranker = self._ranker
        positive = self.graph.positive_class
        evidence = ranker.evidence(vertices)
        terms = ranker.fit.terms(evidence[:, : len(ranker.fit.weights)])
        # Activity is left out of the test, since a vertex whose label has come is simply older.
        is_lasting = np.array(ranker.blocks.parts[: terms.shape[1]]) != "activity"
        rows = np.full((len(vertices), len(_COLUMNS)), np.nan, np.float32)
        rows[:, _COLUMN.is_labelled] = self.graph.labels[vertices] >= 0
        ages = evidence[:, np.isin(ranker.blocks.columns, _AGES)]
        rows[:, _COLUMN.age] = np.fmax.reduce(ages, axis=1, initial=np.nan)
        rows[:, _COLUMN.nearness] = evidence[:, ranker.blocks.columns.index(_NEARNESS)]
        rows[:, _COLUMN.likeness] = terms[:, is_lasting].sum(axis=1)
        rows[:, _COLUMN.ranker] = ranker.log_odds_of(vertices, evidence)
        guesses = self._classifier.guess_without_own_labels(vertices)
        probabilities = np.clip(guesses.scores, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        rows[:, _COLUMN.classifier] = np.where(guesses.scores > 0, logit(probabilities), np.nan)
        rows[:, _COLUMN.is_called] = guesses.classes[:, 0] == positive
        return rows

    def _targets(self, vertices: Ints, strata: Ints) -> tuple[Ints, Ints]:
        labels = np.where(vertices == GONE, -1, self.graph.labels[vertices])
        is_case = labels == self.graph.positive_class
        has_lost_label = (strata == _AS_LABELLED) & (labels < 0)
        return np.where(has_lost_label, LEFT_OUT, is_case), np.zeros(len(vertices), np.int64)

    def _train(self, rows: Singles, classes: Ints, folds: Ints, strata: Ints) -> Iterator[int]:
        cases, labels, _ = self._sizes
        if not 0 < cases < labels:
            return
        is_labelled = rows[:, _COLUMN.is_labelled] > 0
        labelled = (strata == _TODAY) & is_labelled
        unlabelled = (strata == _TODAY) & ~is_labelled
        finding = self._test(rows[labelled], classes[labelled], rows[unlabelled])
        blend = self._blend
        if finding == "fair":
            as_labelled = strata == _AS_LABELLED
            taught = as_labelled if as_labelled.sum() >= _LEAST_AS_LABELLED else labelled
            blend = yield from _fitted_blend(rows[taught], classes[taught])
        self.finding = finding
        self._blend = blend
        self._today.clear()

    def _test(self, labelled: Singles, is_case: Ints, unlabelled: Singles) -> Finding:
        cases, labels, vertices = self._sizes
        ages = labelled[:, _COLUMN.age], unlabelled[:, _COLUMN.age]
        overdue = unlabelled[~fair_sample.are_too_young(*ages, (vertices - labels) / labels)]
        for column, odds_ratio in (
            (_COLUMN.nearness, _NEARNESS_ODDS_RATIO),
            (_COLUMN.likeness, _SCORE_ODDS_RATIO),
        ):
            if fair_sample.can_be_told_apart(labelled[:, column], overdue[:, column], odds_ratio):
                return "biased"

        if cases < _SUSPECT_SHARE * labels:
            return "fair"
        scores = labelled[:, _COLUMN.ranker], is_case, unlabelled[:, _COLUMN.ranker]
        proven_share = fair_sample.least_positive_share(*scores)
        called_share = unlabelled[:, _COLUMN.is_called].sum() / max(1, len(unlabelled))
        unproven_calls = (called_share - 2 * proven_share) * (vertices - labels)
        return "fair" if unproven_calls <= cases + _SPARE_CALLS else "unproven"


def _fitted_blend(views: Singles, is_case: Ints) -> Generator[int, None, Floats]:
    """Regress the labels on both models' log odds."""
    answered = ~np.isnan(views[:, _COLUMN.classifier])
    rows = views[answered][:, [_COLUMN.classifier, _COLUMN.ranker]].astype(np.float64)
    is_case = is_case[answered]
    cases = int(is_case.sum())
    clears = len(is_case) - cases
    if min(cases, clears) < 2:
        return _CLASSIFIER_ALONE
    log_odds = np.log(cases / clears)
    offsets = np.full(len(rows), log_odds)
    fit = yield from logistic.fit(rows, is_case, offsets, first_weights=rows.std(axis=0) / 2)
    return np.array([log_odds + fit.bias - np.sum(fit.centre * fit.weights), *fit.weights])
