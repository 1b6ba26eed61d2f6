"""The default learner: the models that a graph's labelling asks for, behind one guard."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from stream_app.events import Settings
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import evidence, guard, reasons, serving
from stream_app.learners.auto.classifier import Classifier
from stream_app.learners.auto.evidence.block import Block
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.evidence.site import NOBODY
from stream_app.learners.auto.ranker import Ranker, RankerArrays
from stream_app.learners.auto.sample_check import SampleCheck
from stream_app.learners.auto.serving import NO_BLEND, Blend
from stream_app.learners.auto.table import ClassTable, probability_of
from stream_app.learners.auto.training.gradual_fit import WORK_PER_EVENT, WORK_PER_SLICE, GradualFit
from stream_app.learners.auto.training.observations import Observations
from stream_app.learners.auto.training.replay import Replay
from stream_app.learners.auto.training.rest import Rest
from stream_app.learners.auto.trees import Trees
from stream_app.learners.base import TOP, Account, Guess, Guesses, Learner, Run

_MANY_LABELS = 30


class Auto(Learner):
    """Weigh evidence from edges, labels and features, and serve the likeliest class.

    The labelling's rules choose the parts:

    - If it predicts labels, a *classifier* gives each class a probability. Where labels last it
      learns by replay, and the spine guards it. Where they change it reads their history.
    - If its labels are cases, a *ranker* scores each vertex by its likeness to them.
    - If it has both, a *check* of the labels decides which answers, or blends the two.

    >>> from spinestream import Predictor
    >>> model = Predictor(zip("abcde", "bcdef"))
    >>> model.learn_many({"a": "red", "f": "blue"})
    >>> [model.predict_one(vertex) for vertex in "be"]
    ['red', 'blue']
    """

    has_confidence = True
    reads_features = True
    follows_change = True
    reads_history = True

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._make_classifier()
        self._make_ranker()
        self._rest = Rest(graph)

    # What it can do

    @property
    def score_is_probability(self) -> bool:
        return self._is_fair if self.ranker else super().score_is_probability

    @property
    def scores_every_vertex(self) -> bool:
        return self.ranker is not None and not self._is_fair

    @property
    def judges_by_activity(self) -> bool:
        classifier = self.classifier
        return self.graph.activity is not None and classifier is not None and classifier.has_forest

    @property
    def can_run(self) -> bool:
        return isinstance(self._training, Replay) and not self._fits()

    @property
    def changes_at_rest(self) -> int:
        """How many routine changes the graph can take that this need not hear of."""
        return self._rest.changes_left

    @property
    def ranks_alone(self) -> bool:
        """Whether each unlabelled vertex's answer is the ranker's score, and no label."""
        has_cases = self.graph.positive_class >= 0 and self.graph.labelled_count > 0
        gives_labels = self.classifier is not None and not self._withholds_all
        return has_cases and not gives_labels

    def ranker_arrays(self) -> RankerArrays:
        assert self.ranker is not None
        return self.ranker.arrays()

    def warnings(self) -> list[str]:
        graph = self.graph
        is_withholding = self._check is not None and not self._is_fair
        if not is_withholding or graph.knows_one_class or graph.labelled_count < _MANY_LABELS:
            return []
        return [
            "the labels do not look like a fair sample of the vertices, "
            "so scores only rank and labels are withheld; "
            "if the labels are a fair sample of what you ask about, set labelling to fixed"
        ]

    # Answering

    def predict(self, vertex: int) -> Guess:
        if self.classifier is None or self._withholds_all:
            return Guess(-1)
        return self._guess(*self._served(self.classifier, vertex))

    def score(self, vertex: int, label: int) -> float:
        ranker = self._ranker_of(label)
        if ranker is not None:
            return ranker.scores(np.array([vertex])).item()
        return self._probability(vertex, label, NOBODY)

    def predict_and_score(self, vertex: int, label: int) -> tuple[Guess, float]:
        if self.classifier is None or self._withholds_all or self._ranker_of(label) is not None:
            return super().predict_and_score(vertex, label)
        table, served = self._served(self.classifier, vertex)
        return self._guess(table, served), probability_of(table.classes, served, label)

    def probabilities(self, vertex: int) -> dict[int, float]:
        if self.classifier is None:
            return {}
        table, served = self._served(self.classifier, vertex)
        rows = zip(table.classes.tolist(), served.tolist(), strict=True)
        return {label: probability for label, probability in rows if label >= 0}

    def guess_many(self, vertices: Ints, scored_class: int) -> Guesses:
        if self._withholds_all:
            guesses = Guesses.empty(len(vertices), TOP, scored_class)
        else:
            guesses = self._classify(vertices, TOP, scored_class)
            guesses.classes[guesses.classes[:, 0] == self._withheld_class] = -1
        ranker = self._ranker_of(scored_class)
        if ranker is not None:
            guesses.scores[:] = ranker.scores(vertices)
        return guesses

    def score_many(self, vertices: Ints, label: int) -> Floats:
        ranker = self._ranker_of(label)
        if ranker is not None:
            return ranker.scores(vertices)
        return self._classify(vertices, 0, label).scores

    def scores_if_unlabelled(self, vertices: Ints) -> Floats:
        """Where labels are cases: the scores of some cleared vertices, each without its label."""
        positive = self.graph.positive_class
        if positive < 0:
            return np.zeros(len(vertices))
        ranker = self._ranker_of(positive)
        if ranker is not None:
            return ranker.scores(vertices)
        return self._classify(vertices, 0, positive, hide_own=True).scores

    def explain(self, vertex: int, label: int) -> Account:
        ranker = self._ranker_of(label)
        if ranker is not None:
            return reasons.of_ranker(ranker, vertex)
        if self.classifier is None:
            return Account({"prior": 0.0}, [])
        blended = None
        if self.ranker is not None and self._check is not None and self._is_fair:
            blended = reasons.Blended(self.ranker, self._check)
        if blended is not None and self.graph.labels[vertex] >= 0:
            # Only one label can be hidden, and that is its own. So the ranker names the sources.
            score = self.scores_if_unlabelled(np.array([vertex])).item()
            account = reasons.of_classifier(
                self.classifier, vertex, label, lambda _: score, blended
            )
            return account._replace(sources=reasons.of_ranker(blended.ranker, vertex).sources)
        score_without = partial(self._probability, vertex, label)
        return reasons.of_classifier(self.classifier, vertex, label, score_without, blended)

    def hints(self, label: int) -> list[Floats]:
        return [hint for block in self._blocks() for hint in block.hints(label)]

    # Learning

    def catch_up(self) -> None:
        if self._training is not None:
            self._training.catch_up()
        for fit in self._fits():
            fit.fit_now()

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        if self.classifier is not None and self._training is not None:
            if self.classifier.trees is not None:
                self.classifier.update_columns()  # the class may be new
            if trial and self.graph.settings.rules.has_bounds:
                guard.count_trial(self._guard, *self._served(self.classifier, vertex), label)
            self._training.learn(vertex, label, trial)
        self._label_changing(vertex, label)

    def run(self, run: Run) -> Guesses:
        assert isinstance(self._training, Replay)
        guesses = Guesses.empty(len(run.vertices), TOP, self.graph.positive_class)
        self._training.run(run, self._guard, guesses)
        return guesses

    def forget(self, vertex: int) -> None:
        for block in self._blocks():
            block.forget(vertex)
        if self._training is not None:
            self._training.forget(vertex)
        self._label_changing(vertex, self.graph.labels.item(vertex))

    def labels_changed(self) -> None:
        for fit in self._fits():
            is_among_interactions = fit.fresh_labels == 1  # which carry the fit on by themselves
            fit.advance(WORK_PER_SLICE if is_among_interactions else WORK_PER_EVENT)

    def graph_changed(self, rebuilt: bool) -> None:
        if self._rest.changes_left >= 0 and not rebuilt:
            return
        if self.classifier is not None and Trees.applies_to(self.graph):
            self.classifier.update_columns()
        for fit in self._fits():
            fit.graph_changed(rebuilt)
        self._advance_fits()

    def features_changed(self, vertex: int) -> None:
        if self.classifier is not None and self._training is not None:
            self.classifier.blocks.features_changed(vertex)
            if self._rest.changes_left < 0:
                self.classifier.update_columns()
            self._training.features_changed(vertex)
        if self.ranker is not None:
            self.ranker.blocks.features_changed(vertex)
        self.graph_changed(rebuilt=False)

    def settings_changed(self, before: Settings) -> None:
        """Keep each model for as long as the labels mean the same to it."""
        now = self.graph.settings
        self._rest.end()
        kept = self._fits()
        same_classifier = (
            now.rules.labels_change == before.rules.labels_change
            and now.rules.predicts_labels == before.rules.predicts_labels
        )
        if not same_classifier:
            self._make_classifier()
            if self._training is not None:
                self._training.catch_up()
        if now.rules != before.rules or now.positive != before.positive:
            self._make_ranker()
        for blocks in self._block_sets():
            blocks.arrays_moved()
        for fit in self._fits():
            if fit not in kept:
                fit.fit_now()

    def vertex_leaving(self, vertex: int) -> None:
        for block in self._blocks():
            block.vertex_leaving(vertex)
        for fit in self._fits():
            fit.vertex_leaving(vertex)

    def class_leaving(self, label: int) -> None:
        for block in self._blocks():
            block.class_leaving(label)
        if self.classifier is not None and self.classifier.trees is not None:
            self.classifier.trees.class_leaving()

    # Storing

    def state(self) -> dict[str, Any]:
        fits = {name: part.state() for name, part in self._parts().items()}
        return {"guard": guard.state(self._guard), **fits}

    def restore(self, state: dict[str, Any]) -> None:
        self._guard = guard.restored(state["guard"])
        for name, part in self._parts().items():
            part.restore(state[name])

    def refit(self, state: dict[str, Any]) -> None:
        """The guard's counts are facts, on which the bound rests. The rest is fitted again."""
        self._guard = guard.restored(state["guard"])
        self.catch_up()

    # The parts

    def _make_classifier(self) -> None:
        rules = self.graph.settings.rules
        self.classifier: Classifier | None = None
        self._training: Replay | Observations | None = None
        self._guard = guard.new_counts()
        if rules.labels_change:
            blocks = evidence.FOR_CHANGING_LABELS
            self.classifier = Classifier(self.graph, blocks, Observations.DRIFT)
            self._training = Observations(self.classifier)
        elif rules.predicts_labels:
            self.classifier = Classifier(self.graph, evidence.FOR_LASTING_LABELS, Replay.DRIFT)
            self._training = Replay(self.classifier)

    def _make_ranker(self) -> None:
        self.ranker: Ranker | None = None
        self._check: SampleCheck | None = None
        if self.graph.settings.rules.labels_are_cases:
            self.ranker = Ranker(self.graph)
            if self.classifier is not None:
                self._check = SampleCheck(self.classifier, self.ranker)
        self.slow = self.ranker is not None

    def _parts(self) -> dict[str, Any]:
        parts = {
            "classifier": self.classifier,
            "training": self._training,
            "ranker": self.ranker,
            "check": self._check,
            "rest": self._rest,
        }
        return {name: part for name, part in parts.items() if part is not None}

    def _fits(self) -> list[GradualFit]:
        """The parts that are fitted to a sample, each before any that reads it."""
        trees = None if self.classifier is None else self.classifier.trees
        return [fit for fit in (trees, self.ranker, self._check) if fit is not None]

    def _block_sets(self) -> list[BlockSet]:
        trees = self.classifier and self.classifier.trees
        return [
            model.blocks for model in (self.classifier, trees, self.ranker) if model is not None
        ]

    def _blocks(self) -> Iterator[Block]:
        for blocks in self._block_sets():
            yield from blocks

    def _label_changing(self, vertex: int, label: int) -> None:
        self._rest.end()
        for fit in self._fits():
            fit.label_changing(vertex, label)

    def _advance_fits(self) -> None:
        """Do the work of one change to the graph, and then rest if that may be."""
        budget = WORK_PER_EVENT if self.graph.activity is None else WORK_PER_SLICE
        fits = self._fits()
        works = [fit.advance(budget) for fit in fits]
        if any(fit.fresh_labels for fit in fits):
            self._rest.end()
        elif max(works, default=0) >= budget:
            self._rest.begin(after_work=sum(works))
        else:
            self._rest.begin()

    # Which part answers

    @property
    def _is_fair(self) -> bool:
        return self._check is not None and self._check.finding == "fair"

    @property
    def _withholds_all(self) -> bool:
        return self._check is not None and self._check.finding == "biased"

    @property
    def _withheld_class(self) -> int:
        """The class that is never given as a label, or -1."""
        return self.graph.positive_class if self.scores_every_vertex else -1

    def _ranker_of(self, label: int) -> Ranker | None:
        """The ranker, if it alone scores a class."""
        is_ranked = label >= 0 and label == self.graph.positive_class and not self._is_fair
        return self.ranker if is_ranked else None

    def _blend_at(self, vertices: Ints | list[int], hidden: int = NOBODY) -> Blend:
        if self._check is None or not self._is_fair:
            return NO_BLEND
        return self._check.blend_at(np.asarray(vertices), hidden)

    def _served(
        self, classifier: Classifier, vertex: int, hidden: int = NOBODY
    ) -> tuple[ClassTable, Floats]:
        """The classifier's table at a vertex, and the probabilities served for its rows."""
        if hidden == NOBODY:
            table = classifier.table(vertex, self.graph.now)
        else:
            table = classifier.table_without(vertex, hidden)
        blend = self._blend_at([vertex], hidden)
        return table, serving.served_probabilities(table, self._guard, blend, 0)

    def _guess(self, table: ClassTable, served: Floats) -> Guess:
        source, top = serving.guess(table, served, self._guard)
        if not top or top[0][0] == self._withheld_class:
            return Guess(-1)
        return Guess(top[0][0], source if source >= 0 else None, top)

    def _probability(self, vertex: int, label: int, hidden: int) -> float:
        if self.classifier is None:
            return 0.0
        table, served = self._served(self.classifier, vertex, hidden)
        return probability_of(table.classes, served, label)

    def _classify(
        self, vertices: Ints, top: int, scored_class: int, hide_own: bool = False
    ) -> Guesses:
        guesses = Guesses.empty(len(vertices), top, scored_class)
        if self.classifier is not None:
            blend = self._blend_at(vertices)
            self.classifier.guess_into(guesses, vertices, self._guard, blend, hide_own)
        return guesses
