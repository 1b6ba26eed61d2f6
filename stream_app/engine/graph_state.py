"""Everything the engine keeps for one graph, and what each event does to it."""

from collections.abc import Mapping
from typing import Any

import msgspec

from stream_app.engine.capacity import check_capacity
from stream_app.engine.trials import Trials
from stream_app.engine.update import Update
from stream_app.errors import EventError
from stream_app.events import GraphUpdate, Label, Limits, Mistakes, Output, SpineRecord
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner

# A rebuild costs as much as the graph is large, so it waits for changes in proportion. Both are shares of
# vertices + edges, and neither applies below _ALWAYS_PATCH changes.
_REBUILD_AFTER = 1 / 4  # patches since the last rebuild
_TOO_LARGE_TO_PATCH = 1 / 16  # one update
_ALWAYS_PATCH = 32
_RECOUNT_UP_TO = 1_000_000  # a larger update is held to the limits as if all it adds were new


class GraphState:
    """A graph, its trials, and the update that is arriving in pieces."""

    def __init__(self, name: str, limits: Limits, scope: int, window: int, applied: int) -> None:
        self.name, self.limits, self.scope, self.applied = name, limits, scope, applied
        self.graph = LabelledGraph()
        self.trials = Trials(self.graph, window, limits.unanswered)
        self.held: Update | None = None
        self.spoiled = False  # a piece of the arriving update was refused
        self._patches: int | None = None  # since the last rebuild; None before the first
        self._fixed = True  # no update has followed a label
        self._report: tuple[int, str | None] = -1, None
        self._safe = 0, 0  # vertices and edges up to which the limits are known to hold

    @property
    def bounds_apply(self) -> bool:
        """Whether the trials so far met the bounds' assumptions: a fixed graph, and prompt labels that stay."""
        return self._fixed and self.trials.prompt

    def configure(self, learners: Mapping[str, type[Learner]], window: int) -> None:
        check_capacity(self.limits, learners, self.graph.vertices, self.graph.edges, len(self.graph.classes))
        self.trials.configure(learners, window)
        self._safe = 0, 0

    def label(self, event: Label) -> None:
        graph = self.graph
        if event.label is not None:
            new_vertex, new_class = event.vertex not in graph.index, event.label not in graph.class_index
            if new_vertex or new_class:
                sizes = graph.vertices + new_vertex, graph.edges, len(graph.classes) + new_class
                check_capacity(self.limits, self.trials.learners, *sizes)
                self._safe = 0, 0
        self.trials.label(event)
        self.applied += 1

    def piece(self, event: GraphUpdate) -> list[Output]:
        """Hold a piece of an update, or apply the update if this is its last piece."""
        if self.spoiled:
            self.spoiled = event.more
            if not event.more:
                raise EventError("an earlier piece of this graph update was refused, so none of it is applied")
            return []
        update, self.held = self.held or Update(), None
        update.gather(event)
        if not event.more:
            return self._update(update)
        self.spoiled = True  # unless the pieces so far prove to be within the limits
        vertices = max(len(update.ids), len(update.remove_vertices))
        check_capacity(
            self.limits, self.trials.learners, vertices, max(update.added_edges, len(update.remove_edges)), 0
        )
        self.held, self.spoiled = update, False
        return []

    def load(self, edges: EdgeList) -> list[Output]:
        return self._update(Update(edges))

    def rebuild(self) -> list[Output]:
        self.applied += 1
        return self._changed(rebuild=True)

    def may_rebuild(self, event: GraphUpdate) -> bool:
        if event.more or self.spoiled:
            return False
        update = Update()
        if self.held is None and len(event.add_edges) <= _ALWAYS_PATCH + self._size() * _TOO_LARGE_TO_PATCH:
            update.gather(event)
            work = update.work(self.graph)
            return not self._patchable(work) or self._due(work)
        return True

    def report(self, report_id: str | None) -> list[Mistakes]:
        self.applied += 1
        self._report = self.applied, report_id
        return self.counts()

    def counts(self) -> list[Mistakes]:
        return [
            Mistakes(
                graph=self.name,
                learner=name,
                id=self._report[1] if self._report[0] == self.applied else None,
                trials=tally.trials,
                mistakes=tally.mistakes,
                abstained=tally.abstained,
                corrections=tally.corrections,
                window_trials=len(tally.window),
                window_mistakes=tally.window_mistakes,
                classes=tally.classes(),
                vertices=self.graph.vertices,
                edges=self.graph.edges,
                components=self.graph.components,
                applied=self.applied,
            )
            for name, tally in self.trials.tallies.items()
        ]

    def state(self) -> dict[str, Any]:
        """Plain data in named sections."""
        return {
            "settings": {
                "learners": list(self.trials.learners),
                "window": self.trials.window,
                "limits": msgspec.to_builtins(self.limits),
                "scope": self.scope,
            },
            **self.graph.state(),
            "held": {"update": self.held and self.held.state(), "spoiled": self.spoiled},
            "counts": {
                "applied": self.applied,
                "patches": self._patches,
                "fixed": self._fixed,
                "report": self._report,
                **self.trials.state(),
            },
            **{f"learner:{name}": learner.state() for name, learner in self.trials.learners.items()},
        }

    @classmethod
    def restored(cls, name: str, state: dict[str, Any], learners: Mapping[str, type[Learner]]) -> "GraphState":
        settings, counts, held = state["settings"], state["counts"], state["held"]
        self = cls(name, Limits(**settings["limits"]), settings["scope"], settings["window"], counts["applied"])
        self.graph.restore(state)
        self.trials.configure(learners, settings["window"])
        self.trials.restore(counts)
        for learner_name, learner in self.trials.learners.items():
            learner.restore(state[f"learner:{learner_name}"])
        self.held, self.spoiled = held["update"] and Update.restored(held["update"]), held["spoiled"]
        self._patches, self._fixed, self._report = counts["patches"], counts["fixed"], tuple(counts["report"])
        return self

    def _update(self, update: Update) -> list[Output]:
        self._check(update)
        self.applied += 1
        work = update.work(self.graph)
        patch = self._patchable(work)
        due_at_most = self._due(work)
        for name in update.remove_vertices:
            self.trials.vertex_leaving(name)
        changes = update.apply(self.graph, patch)
        if not changes:
            return []
        self._patches = (self._patches or 0) + changes
        return self._changed(rebuild=not patch or (due_at_most and self._due(0)))

    def _changed(self, rebuild: bool) -> list[Output]:
        graph = self.graph
        if rebuild:
            graph.rebuild()
            self._patches = 0
        self._fixed &= not graph.classes
        self.trials.graph_changed(rebuild)
        how = "rebuilt" if rebuild else "patched"
        return [SpineRecord(self.name, graph.vertices, graph.edges, graph.components, how, self.applied)]  # type: ignore[arg-type]

    def _size(self) -> int:
        return self.graph.vertices + self.graph.edges

    def _patchable(self, work: int) -> bool:
        return self._patches is not None and (work <= _ALWAYS_PATCH or work <= self._size() * _TOO_LARGE_TO_PATCH)

    def _due(self, work: int) -> bool:
        patches = (self._patches or 0) + work
        return patches > _ALWAYS_PATCH and patches > self._size() * _REBUILD_AFTER

    def _check(self, update: Update) -> None:
        """Refuse an update that would take the graph past a limit."""
        graph = self.graph
        vertices, edges = graph.vertices + len(update.ids), graph.edges + update.added_edges
        if vertices <= self._safe[0] and edges <= self._safe[1]:
            return
        limits, learners, classes = self.limits, self.trials.learners, len(graph.classes)
        try:
            check_capacity(limits, learners, vertices + 1000, edges + 1000, classes)
            self._safe = vertices + 1000, edges + 1000
        except EventError:
            if update.added_edges <= _RECOUNT_UP_TO:
                vertices, edges = update.size_after(graph)
            check_capacity(limits, learners, vertices, edges, classes)
