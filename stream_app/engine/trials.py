"""Queries and labels on one graph: what is served, and what counts."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from stream_app.events import Label, Prediction, Query
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Guess, Learner
from stream_app.scoring.tally import Tally

Answers = dict[str, str | None]


class Trials:
    """A graph's learners, the answers they have served, and their tallies. The first learner is the one served.

    `prompt` stays true while every trial has been scored on a current answer and no label has been changed.
    """

    def __init__(self, graph: LabelledGraph, window: int, most_unanswered: int) -> None:
        self.graph = graph
        self.window = window
        self.learners: dict[str, Learner] = {}
        self.tallies: dict[str, Tally] = {}
        self.prompt = True
        self.slow = False
        self._queries = 0
        self._most_unanswered = most_unanswered
        self._served: OrderedDict[str, tuple[int, Answers]] = OrderedDict()  # with the graph's version at the time

    def configure(self, learners: Mapping[str, type[Learner]], window: int) -> None:
        """Keep the learners that are named again, drop the others, and start the new ones."""
        self.learners = {name: self.learners.get(name) or kind(self.graph) for name, kind in learners.items()}
        self.tallies = {name: self.tallies.get(name) or Tally(window) for name in learners}
        self.window, self.slow = window, any(kind.slow for kind in learners.values())
        for tally in self.tallies.values():
            tally.resize(window)

    def query(self, event: Query, applied: int) -> Prediction:
        graph, name = self.graph, event.vertex
        self._queries += 1
        served = next(iter(self.learners))
        answer = Prediction(
            event.graph, self._queries, event.id, name, None, "none", served, None, None, None, {}, applied
        )
        vertex = graph.index.get(name, -1)
        if vertex >= 0 and (known := graph.labels.item(vertex)) >= 0:
            answer.label, answer.basis, answer.source = graph.classes[known], "known", name
            answer.by = dict.fromkeys(self.learners, answer.label)
            if self.learners[served].has_confidence:
                answer.confidence, answer.top = 1.0, [(graph.classes[known], 1.0)]
            return answer

        by: Answers = {}
        guess = self._ask(vertex, by)
        answer.by = by.copy()
        if guess is not None:
            answer.label, answer.basis = by[served], "graph"
            if guess.source is not None:
                answer.source = graph.names[guess.source]
            if guess.top:
                answer.top = [(graph.classes[label], probability) for label, probability in guess.top]
                answer.confidence = guess.top[0][1]
        self._served[name] = graph.version, by
        self._served.move_to_end(name)
        if len(self._served) > self._most_unanswered:
            self._served.popitem(last=False)
        return answer

    def label(self, event: Label) -> None:
        graph, label = self.graph, event.label
        version, by = self._served.pop(event.vertex, (graph.version, {}))
        vertex = graph.index.get(event.vertex, -1)
        old = graph.labels.item(vertex) if vertex >= 0 else -1
        if old >= 0:
            if graph.classes[old] == label:
                return
            self.withdraw(vertex)
            for tally in self.tallies.values():
                tally.corrections += label is not None
        if label is None:
            return
        if trial := old < 0 and event.scored:
            if version != graph.version:
                self.prompt = False
            if by.keys() != self.tallies.keys():
                served, by = by, {}
                self._ask(vertex, by)
                by |= served
            for name, tally in self.tallies.items():
                tally.count(by[name], label)
        if vertex < 0:
            vertex = graph.add_vertex(event.vertex)
            self.graph_changed(rebuilt=False)
        number = graph.class_of(label)
        for learner in self.learners.values():
            learner.learn(vertex, number, trial)
        graph.set_label(vertex, number)

    def withdraw(self, vertex: int) -> None:
        """Take a vertex's label from the learners and the graph."""
        self.prompt = False
        for learner in self.learners.values():
            learner.forget(vertex)
        self.graph.clear_label(vertex)

    def vertex_leaving(self, name: str) -> None:
        """Drop all that is kept about a vertex, which is about to be removed."""
        if name in self.graph.index:
            self._served.pop(name, None)
            if self.graph.labels[self.graph.index[name]] >= 0:
                self.withdraw(self.graph.index[name])

    def graph_changed(self, rebuilt: bool) -> None:
        for learner in self.learners.values():
            learner.graph_changed(rebuilt)

    def state(self) -> dict[str, Any]:
        return {
            "tallies": {name: tally.state() for name, tally in self.tallies.items()},
            "queries": self._queries,
            "prompt": self.prompt,
            "served": list(self._served.items()),
        }

    def restore(self, state: dict[str, Any]) -> None:
        for name, tally in self.tallies.items():
            tally.restore(state["tallies"][name])
        self._queries, self.prompt = state["queries"], state["prompt"]
        self._served = OrderedDict((name, (version, by)) for name, (version, by) in state["served"])

    def _ask(self, vertex: int, by: Answers) -> Guess | None:
        """Put every learner's answer for an unlabelled or unknown vertex in `by`, and return the served guess."""
        graph, first = self.graph, None
        in_reach = vertex >= 0 and graph.spine.reaches_label(vertex)
        for name, learner in self.learners.items():
            if in_reach or (not learner.reads_graph and graph.class_sizes.any()):
                guess = learner.predict(vertex)
                if not by:
                    first = guess
                by[name] = graph.classes[guess.label]
            else:
                by[name] = None
        return first
