"""Fitting a model a little at each event, so that no answer waits for a whole fit."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from stream_app.graph.arrays import Ints, Singles
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.training.fresh_labels import FreshLabels
from stream_app.learners.auto.training.staleness import Staleness
from stream_app.learners.auto.training.views import Views
from stream_app.stored import array, number

# Work is counted, not timed, so that the events alone fix when a fit ends. A unit is about 2 ns.
WORK_PER_EVENT = 20_000_000
WORK_PER_SLICE = 6_000_000  # where interactions go on; a rest follows each slice
WORK_PER_VIEW = 40_000
LEFT_OUT = -1  # as the target of a view that is not trained on


class GradualFit:
    """A model that is fitted afresh whenever enough has changed. The last fit serves meanwhile.

    A fit has three stages. `_plan` queues the vertices to view as they are today. Once every queue
    is empty, `_targets` fixes what each view is to teach. `_train` then yields the work of each of
    its steps, and puts the new fit in place at its end.

    `_train` must depend on the views and the targets alone. No view is taken while it runs, so a
    checkpoint needs only the number of its steps, and a restore repeats them.
    """

    def __init__(self, graph: LabelledGraph, views: dict[str, Views]) -> None:
        self.graph = graph
        self.staleness = Staleness(graph)
        self._fresh = FreshLabels(graph)
        self._views = views
        self._is_planned = False
        self._training: Iterator[int] | None = None
        self._targets_in_use: Ints = np.zeros((0, 0), np.int32)
        self._steps = 0

    @property
    def fresh_labels(self) -> int:
        """The labels since the last interaction, whose vertices are to be viewed at the next."""
        return len(self._fresh)

    def advance(self, budget: float) -> float:
        """Do about so much work, and return how much that was; less only if none is left.

        An event that changed much of the graph pays for a whole fit.
        """
        if self.staleness.take_upheaval():
            self.fit_now()
        return self._work(budget)

    def fit_now(self) -> None:
        self._start()
        self._work(inf)

    def label_changing(self, vertex: int, label: int) -> None:
        """Count a label that a vertex is about to get or lose."""
        raise NotImplementedError

    def graph_changed(self, rebuilt: bool) -> None:
        raise NotImplementedError

    def vertex_leaving(self, vertex: int) -> None:
        for views in self._views.values():
            views.vertex_leaving(vertex)

    def state(self) -> dict[str, Any]:
        return {
            "staleness": self.staleness.state(),
            "views": {name: views.state() for name, views in self._views.items()},
            "fresh": self._fresh.state(),
            "is_planned": self._is_planned,
            "targets": None if self._training is None else self._targets_in_use,
            "steps": self._steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's fit in progress"
        self.staleness.restore(state["staleness"])
        for name, views in self._views.items():
            views.restore(state["views"][name], len(self.graph.names))
        self._fresh.restore(state["fresh"])
        self._is_planned = bool(state["is_planned"])
        if state["targets"] is not None:
            shape = (3, sum(map(len, self._views.values())))
            self._begin_training(array(state["targets"], np.int32, shape, what, LEFT_OUT))
            for _ in range(number(state["steps"], int, what, most=10_000)):
                self._train_one_step()

    def _plan(self) -> None:
        raise NotImplementedError

    def _prepare(self) -> int:
        """Do a step of any work that must come before the views. Return its size, or 0 for none."""
        return 0

    def _view(self, vertices: Ints) -> Singles:
        raise NotImplementedError

    def _targets(self, vertices: Ints, strata: Ints) -> tuple[Ints, Ints]:
        """The class of each view, or LEFT_OUT, and its fold."""
        raise NotImplementedError

    def _train(self, rows: Singles, classes: Ints, folds: Ints, strata: Ints) -> Iterator[int]:
        raise NotImplementedError

    def _set_columns(self, columns: list[str]) -> None:
        """Go on with other columns. A fit in progress is given up, and another is due."""
        for views in self._views.values():
            views.set_columns(columns)
        self._training = None
        self._is_planned = False
        self.staleness.make_due()

    def _start(self) -> None:
        self._training = None
        self._is_planned = True
        self.staleness.reset()
        self._plan()

    def _work(self, budget: float) -> float:
        done = 0
        while done < budget:
            if self._training is not None:
                done += self._train_one_step()
                continue
            work = self._prepare() or self._take_views(budget - done)
            if work:
                done += work
            elif self._is_planned:
                self._is_planned = False
                vertices = np.concatenate([views.vertices for views in self._views.values()])
                strata = np.concatenate([views.strata for views in self._views.values()])
                self._begin_training(np.array([*self._targets(vertices, strata), strata], np.int32))
            elif self.staleness.is_due:
                self._start()
            else:
                break
        return done

    def _take_views(self, budget: float) -> int:
        for views in self._views.values():
            if views.queued:
                count = int(min(views.queued, 1 + budget / WORK_PER_VIEW))
                return WORK_PER_VIEW * views.take(self._view, count)
        return 0

    def _begin_training(self, targets: Ints) -> None:
        rows = np.concatenate([views.rows for views in self._views.values()])
        kept = targets[0] != LEFT_OUT
        self._targets_in_use = targets
        self._steps = 0
        self._training = self._train(rows[kept], *targets[:, kept].astype(np.int64, order="C"))

    def _train_one_step(self) -> int:
        work = None if self._training is None else next(self._training, None)
        self._steps += 1
        if work is None:
            self._training = None
            self._steps = 0
        return work or 1
