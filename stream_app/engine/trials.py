"""A graph's learners and their scores, and what a label does to them."""

from collections.abc import Mapping
from math import inf
from typing import Any

from stream_app.engine import answers
from stream_app.engine.waiting import Waiting
from stream_app.errors import SnapshotError, brief
from stream_app.events import Label
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.learners.auto import Auto
from stream_app.learners.spine import NearestOnSpine
from stream_app.scoring.places import Places
from stream_app.scoring.tally import Tally
from stream_app.stored import number


class Trials:
    """The first learner is the one served.

    `prompt` stays true while every trial has been scored on a current answer and no label has been changed.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph = graph
        self.window = 1
        self.learners: dict[str, Learner] = {}
        self.tallies: dict[str, Tally] = {}
        self.places: Places | None = None  # under positive-only
        self.waiting = Waiting()
        self.queries = 0
        self.prompt = True
        self.usual = True  # it has only the default learners, in their plain forms

    @property
    def served(self) -> Learner:
        return next(iter(self.learners.values()))

    def configure(self, forms: Mapping[str, type[Learner]], window: int, restoring: bool = False) -> None:
        """Keep the learners that are named again, drop the others, and start the new ones."""
        labelling = self.graph.settings.labelling
        if labelling != "positive-only":
            self.places = None
        elif self.places is None:
            self.places, self.tallies, self.waiting = Places(), {}, Waiting()
        self.learners = {name: self._learner(name, form, restoring) for name, form in forms.items()}
        self.tallies = {name: self.tallies.get(name) or Tally(window) for name in forms}
        self.window, self.usual = window, set(forms.values()) <= {Auto, NearestOnSpine}
        self.prompt &= labelling == "fixed"
        for tally in self.tallies.values():
            tally.resize(window)

    def judge(self, event: Label, vertex: int, time: float = inf) -> bool:
        """Score a label against the answer that awaited it, or else one made now. Return whether it was a trial."""
        graph, label = self.graph, event.label
        served = self.waiting.take(event.vertex, time)
        if label is None or not event.scored:
            return False
        if vertex >= 0 and graph.labels.item(vertex) >= 0 and graph.settings.labelling != "changing":
            return False
        if self.places is not None:
            if label == graph.settings.positive:
                self._place(self.places, vertex, graph.class_index.get(label, -1))
            return True
        version, by, _ = served or (graph.version, {}, 0)
        if version != graph.version:
            self.prompt = False
        if by.keys() != self.tallies.keys():
            fresh: answers.Answers = {}
            answers.ask(graph, self.learners, vertex, fresh)
            by = fresh | by
        for name, tally in self.tallies.items():
            tally.count(by[name], label)
        return True

    def teach(self, vertex: int, label: int, trial: bool) -> None:
        """Give a label to a vertex that has none."""
        for learner in self.learners.values():
            learner.learn(vertex, label, trial)
        self.graph.set_label(vertex, label)

    def observe(self, vertex: int, label: int, trial: bool) -> None:
        """Under `changing`, give a label to a vertex that has one. To most learners that is a correction."""
        graph, learners = self.graph, self.learners.values()
        others = [learner for learner in learners if not learner.follows_change]
        for learner in learners:
            if learner.follows_change:
                learner.learn(vertex, label, trial)
        graph.version += 1
        if graph.labels.item(vertex) != label:
            for learner in others:
                learner.forget(vertex)
            graph.clear_label(vertex)
            for learner in others:
                learner.learn(vertex, label, False)
            graph.set_label(vertex, label)

    def withdraw(self, vertex: int, corrected: bool = False) -> None:
        """Take a vertex's label from the learners and the graph."""
        self.prompt = False
        for learner in self.learners.values():
            learner.forget(vertex)
        self.graph.clear_label(vertex)
        for tally in self.tallies.values():
            tally.corrections += corrected

    def vertex_leaving(self, name: str, vertex: int) -> None:
        """Drop all that is kept about a vertex, which is about to be removed."""
        self.waiting.drop(name)
        if self.graph.labels[vertex] >= 0:
            self.withdraw(vertex)
        for learner in self.learners.values():
            learner.vertex_leaving(vertex)

    def replace_class(self, unheld: int, label: str) -> None:
        """Give a new class the number of one that no vertex holds."""
        graph = self.graph
        for learner in self.learners.values():
            learner.class_leaving(unheld)
        graph.rename_class(unheld, label)
        for tally in self.tallies.values():
            tally.keep_classes(graph.class_index)

    def graph_changed(self, rebuilt: bool) -> None:
        for learner in self.learners.values():
            learner.graph_changed(rebuilt)

    def state(self) -> dict[str, Any]:
        return {
            "tallies": {name: tally.state() for name, tally in self.tallies.items()},
            "places": self.places and self.places.state(),
            "queries": self.queries,
            "prompt": self.prompt,
            "waiting": self.waiting.state(),
        }

    def restore(self, state: dict[str, Any], learners: Mapping[str, dict[str, Any]]) -> None:
        for name, learner in self.learners.items():
            if learners[name]["revision"] != learner.revision:
                found = brief(str(learners[name]["revision"]))
                raise SnapshotError(f"the state of {name} is of revision {found}, and this is {learner.revision}")
            learner.restore(learners[name]["state"])
            self.tallies[name].restore(state["tallies"][name])
        if self.places is not None:
            self.places.restore(state["places"])
        self.queries, self.prompt = number(state["queries"], int, "the count of queries"), bool(state["prompt"])
        self.waiting.restore(state["waiting"])

    def _learner(self, name: str, form: type[Learner], restoring: bool) -> Learner:
        earlier = self.learners.get(name)
        if type(earlier) is form:
            return earlier
        learner = form(self.graph)
        if not restoring:
            learner.succeed(earlier)
        return learner

    def _place(self, places: Places, vertex: int, positive: int) -> None:
        graph, learner = self.graph, self.served
        own = answers.score(graph, learner, vertex, positive)
        others = [answers.score(graph, learner, other, positive) for other in places.sample(graph, vertex)]
        places.count(own, others, self.window)
