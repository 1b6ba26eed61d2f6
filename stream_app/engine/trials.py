"""A graph's learners and their scores, and what a label does to them."""

from collections.abc import Iterable, Mapping
from math import inf, isnan
from typing import Any

import numpy as np

from stream_app.engine import answers
from stream_app.engine.recent_trials import RecentTrials, Trial
from stream_app.engine.waiting import Waiting
from stream_app.events import REVISION, Label, Settings
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.scoring.mistake_counts import MistakeCounts
from stream_app.scoring.rank_percentiles import RankPercentiles
from stream_app.stored import number


class Trials:
    """The first learner is the one served.

    `prompt` stays true while every trial has been scored on a current answer and no label has been
    changed or withheld.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph
        self.window = 1
        self.learners: dict[str, Learner] = {}
        self.mistake_counts: dict[str, MistakeCounts] = {}
        self.percentiles: RankPercentiles | None = None  # where labels are cases
        self.waiting = Waiting()
        self.recent = RecentTrials()
        self.queries = 0
        self.prompt = True

    @property
    def served(self) -> Learner:
        return next(iter(self.learners.values()))

    def configure(
        self,
        learner_types: Mapping[str, type[Learner]],
        window: int,
        before: Settings,
        restoring: bool = False,
    ) -> None:
        """Keep the learners that are named again, drop the others, and start the new ones."""
        settings = self.graph.settings
        is_counted_alike = settings.rules == before.rules and settings.positive == before.positive
        if not is_counted_alike or list(learner_types) != list(self.learners):
            self.recent = RecentTrials()
        if not settings.rules.labels_are_cases:
            self.percentiles = None
        elif self.percentiles is None or settings.positive != before.positive:
            self.percentiles = RankPercentiles()
        if before.rules.predicts_labels and not settings.rules.predicts_labels:
            self.mistake_counts = {}
            self.waiting = Waiting()
        if settings.rules.labels_change and any(
            learner_type.reads_history for learner_type in learner_types.values()
        ):
            self.graph.label_history()
        else:
            self.graph.history = None
        self.learners = {
            name: self._learner(name, learner_type, before, restoring)
            for name, learner_type in learner_types.items()
        }
        self.mistake_counts = {
            name: self.mistake_counts.get(name) or MistakeCounts(window) for name in learner_types
        }
        self.window = window
        self.prompt &= settings.rules.has_bounds
        for counts in self.mistake_counts.values():
            counts.resize(window)

    def judge(self, event: Label, vertex: int, time: float = inf) -> Trial | None:
        """Score a label against the answer that awaited it, or else one made now.

        Return what was counted, or None if it was no trial.
        """
        graph = self.graph
        label = event.label
        served = self.waiting.take(event.vertex, time)
        if label is None or not event.scored:
            return None
        if (
            vertex >= 0
            and graph.labels.item(vertex) >= 0
            and not graph.settings.rules.labels_change
        ):
            return None
        is_case = False
        is_placed = False
        if (
            self.percentiles is not None
            and label == graph.settings.positive
            and not self.served.score_is_probability
        ):
            is_case = True
            is_placed = self._count_percentile(self.percentiles, vertex, graph.positive_class)
        if not graph.settings.rules.predicts_labels:
            return Trial(label, (), is_case, is_placed)
        version, by, _ = served or (graph.version, {}, 0)
        if version != graph.version:
            self.prompt = False
        if by.keys() != self.mistake_counts.keys():
            by = answers.labels_by(graph, self.learners, answers.Subject.now(graph, vertex)) | by
        for name, counts in self.mistake_counts.items():
            counts.count(by[name], label)
        if (
            self.served.scores_every_vertex
            and by[next(iter(self.learners))] is None
            and graph.labelled_count
        ):
            self.prompt = False  # no bound allows for a label that is withheld
        return Trial(label, tuple(map(by.__getitem__, self.learners)), is_case, is_placed)

    def teach(self, vertex: int, label: int, trial: bool) -> None:
        """Give a label to a vertex that has none."""
        self._announce(self.learners.values(), vertex, label, trial)
        self.graph.set_label(vertex, label)
        for learner in self.learners.values():
            learner.labels_changed()

    def observe(self, vertex: int, label: int, trial: bool, is_latest: bool) -> None:
        """Under `changing`, give a label to a vertex that has one.

        To most learners the latest is a correction.
        """
        graph = self.graph
        learners = self.learners.values()
        others = [learner for learner in learners if not learner.follows_change]
        followers = [learner for learner in learners if learner.follows_change]
        self._announce(followers, vertex, label, trial)
        graph.version += 1
        if is_latest and graph.labels.item(vertex) != label:
            for learner in others:
                learner.forget(vertex)
            graph.clear_label(vertex)
            for learner in others:
                learner.learn(vertex, label, False)
            graph.set_label(vertex, label)
        for learner in learners:
            learner.labels_changed()

    def withdraw(self, vertex: int, corrected: bool = False) -> None:
        """Take a vertex's label from the learners and the graph."""
        self.prompt = False
        for learner in self.learners.values():
            learner.forget(vertex)
        if self.graph.history is not None:
            self.graph.label_history().drop_vertex(vertex)
        self.graph.clear_label(vertex)
        for learner in self.learners.values():
            learner.labels_changed()
        for counts in self.mistake_counts.values():
            counts.corrections += corrected

    def undo(self, vertex: int, keep_trial: bool) -> None:
        """Withdraw a vertex's label, and unless `keep_trial` take its trial out of the counts."""
        if keep_trial:
            self.recent.keep_counted(vertex)
        else:
            self.recent.uncount(vertex, self.mistake_counts.values(), self.percentiles)
        self.withdraw(vertex)

    def vertex_leaving(self, vertex: int) -> None:
        """Drop what the learners keep about a vertex, which is about to be removed."""
        if self.graph.labels[vertex] >= 0:
            self.undo(vertex, keep_trial=True)
        for learner in self.learners.values():
            learner.vertex_leaving(vertex)

    def replace_class(self, unused: int, label: str) -> None:
        """Give a new class the number of one that no vertex holds."""
        graph = self.graph
        for learner in self.learners.values():
            learner.class_leaving(unused)
        if graph.history is not None:
            graph.label_history().drop_class(unused)
        graph.rename_class(unused, label)
        for counts in self.mistake_counts.values():
            counts.keep_classes(graph.class_index)

    def graph_changed(self, rebuilt: bool) -> None:
        for learner in self.learners.values():
            learner.graph_changed(rebuilt)

    def state(self) -> dict[str, Any]:
        return {
            "tallies": {name: counts.state() for name, counts in self.mistake_counts.items()},
            "places": self.percentiles and self.percentiles.state(),
            "recent": self.recent.state(),
            "queries": self.queries,
            "prompt": self.prompt,
            "waiting": self.waiting.state(),
        }

    def restore(self, state: dict[str, Any], learners: Mapping[str, dict[str, Any]]) -> None:
        for name, learner in self.learners.items():
            if learners[name]["revision"] == REVISION:
                learner.restore(learners[name]["state"])
            else:
                learner.refit(learners[name]["state"])
            self.mistake_counts[name].restore(state["tallies"][name])
        if self.percentiles is not None and state["places"] is not None:
            self.percentiles.restore(state["places"])
        if "recent" in state:
            self.recent.restore(state["recent"])
        self.queries = number(state["queries"], int, "the count of queries")
        self.prompt = bool(state["prompt"])
        self.waiting.restore(state["waiting"])

    def _announce(self, learners: Iterable[Learner], vertex: int, label: int, trial: bool) -> None:
        """Tell some learners of a label. It joins any history only once they have learned it."""
        graph = self.graph
        history = None if graph.history is None else graph.label_history()
        if history is not None and graph.observed_at is not None and not history.is_timed:
            history.start_clock(graph.observed_at)
            graph.version += 1
        for learner in learners:
            learner.learn(vertex, label, trial)
        if history is not None:
            history.add(vertex, label, graph.observed_at)

    def _learner(
        self, name: str, learner_type: type[Learner], before: Settings, restoring: bool
    ) -> Learner:
        earlier = self.learners.get(name)
        if type(earlier) is learner_type:
            if before != self.graph.settings:
                earlier.settings_changed(before)
            return earlier
        learner = learner_type(self.graph)
        if not restoring:
            learner.catch_up()
        return learner

    def _count_percentile(self, percentiles: RankPercentiles, vertex: int, positive: int) -> bool:
        graph = self.graph
        learner = self.served
        own = answers.score(graph, learner, vertex, positive)
        sample = np.array(percentiles.sample(graph, vertex), np.int64)
        scores = answers.scores(graph, learner, sample, positive).tolist()
        others = [None if isnan(score) else score for score in scores]
        percentiles.count(own, others, self.window)
        return bool(others)
