"""The default learner: a learned blend of evidence from edges, labels and features, guarded by the spine."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stream_app.events import Settings
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import opinion, reasons, softmax
from stream_app.learners.auto.changing import ChangingAuto
from stream_app.learners.auto.evidence.affinity import Affinity
from stream_app.learners.auto.evidence.commonness import Bands
from stream_app.learners.auto.evidence.on_spine import nearest
from stream_app.learners.auto.features import FeatureEvidence
from stream_app.learners.auto.guard import Guard
from stream_app.learners.auto.lessons import Order, Roster, replays
from stream_app.learners.auto.opinion import COMMONNESS, FEATURES, Opinion
from stream_app.learners.auto.released import ReleasedAuto
from stream_app.learners.auto.softmax import CLASS, Blend
from stream_app.learners.base import Account, Guess, Learner
from stream_app.stored import number, require

_FIRMNESS = 6.0  # the curvature of the first weights
_CATCHING_UP = 1000  # examples studied at most, of the labels that a graph holds before the learner is made
_NO_FEATURES = np.zeros((0, 0))


class Auto(Learner):
    """Weigh the evidence for each class by online softmax regression, and serve the likeliest class.

    `_linked` is the blend for a vertex with a label in reach, and `_alone` for one that has only its features.
    """

    has_confidence = reads_features = True
    revision = 2

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._linked, self._alone = Blend(opinion.FIRST_WEIGHTS, _FIRMNESS), Blend(opinion.FIRST_WEIGHTS)
        self._bands, self._affinity, self._guard, self._order = Bands(graph), Affinity(), Guard(), Order()
        self._roster = Roster(np.flatnonzero(graph.labels >= 0))
        self._features: FeatureEvidence | None = None
        self._examples = 0
        self._room = -1, -1  # the vertex numbers and the classes for which there is room
        self._latest: tuple[int, int, Any] = -1, -1, None  # a vertex, the graph's version, and the opinion
        if graph.features is not None:
            self._take_up_features()
        self._replay(min(_CATCHING_UP, graph.labelled_count))

    @classmethod
    def form(cls, settings: Settings, revision: int) -> type[Learner]:
        if settings.labelling == "changing":
            return ChangingAuto
        return ReleasedAuto if revision == 1 else cls

    def succeed(self, earlier: Learner) -> None:
        """Go on from the released weights. The kinds of evidence that it lacked start at nothing."""
        if isinstance(earlier, ReleasedAuto) and (old := earlier.state())["trials"]:
            blend, columns = self._linked, [opinion.NAMES.index(name) for name in opinion.RELEASED]
            blend.weights[:FEATURES], blend.curvature = 0, np.eye(len(blend.weights)) * _FIRMNESS
            blend.weights[columns], blend.curvature[np.ix_(columns, columns)] = old["weights"], old["curvature"]
            self._bands.restore(old["bands"])
            self._guard.succeed(old["trials"], old["blend_mistakes"], old["spine_mistakes"])

    def predict(self, vertex: int) -> Guess:
        table, on_spine, source, top = self._opinion(vertex)
        if self._guard.engaged and on_spine >= 0:
            source, top = on_spine, opinion.likeliest(self._guard.overruled(table))[1]
        return Guess(top[0][0], source if source >= 0 else None, top.copy())

    def score(self, vertex: int, label: int) -> float:
        return self._chance(self._opinion(vertex), label)

    def explain(self, vertex: int, label: int) -> Account:
        """The prior is the class's share of the labels. A source's weight is what the score would lose without it."""
        graph, (table, on_spine, _, _) = self.graph, self._opinion(vertex)
        if not graph.class_sizes.item(label):
            return Account({"prior": 0.0}, [])
        weights, score = (self._linked if on_spine >= 0 else self._alone).weights, self.score(vertex, label)
        groups = {"prior": [COMMONNESS]}
        if on_spine >= 0:
            groups["graph"] = list(range(COMMONNESS + 1, FEATURES))
        if self._features is not None:
            groups["features"] = list(range(FEATURES, len(weights)))
        prior = graph.class_sizes.item(label) / graph.labelled_count
        parts = reasons.shares(weights, table, softmax.row_of(table, label), groups, prior)
        parts["graph" if on_spine >= 0 else "features"] += score - sum(parts.values())  # the guard's doing, if any
        suspects = reasons.suspects(graph, vertex, label, on_spine) if on_spine >= 0 else []
        losses = [(other, score - self._score_without(vertex, label, other)) for other in suspects]
        return Account(parts, sorted([pair for pair in losses if pair[1] > 0], key=lambda pair: -pair[1]))

    def hints(self, label: int) -> list[Floats]:
        return [] if self._features is None else self._features.hints(label)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        graph = self.graph
        size, labelled = graph.class_sizes.item(label), graph.labelled_count
        fair = trial and self._order.is_mixed(label, (size + 1) / (labelled + 1))
        if trial and (self._latest[:2] == (vertex, graph.version) or self._has_evidence(vertex)):
            table, on_spine, _, top = self._opinion(vertex)
            if on_spine >= 0:
                self._guard.count(top[0][0] != label, table.item(0, CLASS) != label)
            if fair and size:
                self._study(table, on_spine, label)
        else:
            self._make_room()
        if not fair:
            self._replay(replays(size, labelled))
        self._bands.add(vertex, label)
        self._roster.add(vertex, graph.labels, labelled)
        if self._features is not None:
            self._features.learn(vertex, label)

    def forget(self, vertex: int) -> None:
        self._bands.remove(vertex)
        if self._features is not None:
            self._features.forget(vertex)

    def features_changed(self, vertex: int) -> None:
        if self._features is None:
            self._take_up_features()
            return
        self._features.features_changed(vertex)
        if (label := self.graph.labels.item(vertex)) >= 0:
            self._replay(replays(self.graph.class_sizes.item(label), self.graph.labelled_count))

    def vertex_leaving(self, vertex: int) -> None:
        if self._features is not None:
            self._features.vertex_leaving(vertex)

    def class_leaving(self, label: int) -> None:
        self._affinity.class_leaving(label)
        if self._features is not None:
            self._features.class_leaving(label)

    def warnings(self) -> list[str]:
        return [] if self._features is None else self._features.warnings()

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return 9 * vertices + Bands.memory(classes) + Affinity.memory(classes)

    def feature_memory(self) -> int:
        return 0 if self._features is None else self._features.memory()

    def state(self) -> dict[str, Any]:
        return {
            "linked": self._linked.state(),
            "alone": self._features and self._alone.state(),
            "features": self._features and self._features.state(),
            "bands": self._bands.state(),
            "affinity": self._affinity.state(len(self.graph.classes)),
            "guard": self._guard.state(),
            "order": self._order.state(),
            "roster": self._roster.state(),
            "examples": self._examples,
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state["features"] is None:
            self._features, self._linked = None, Blend(opinion.FIRST_WEIGHTS)
        else:
            require(self._features is not None, "auto's features")
            self._features.restore(state["features"])  # type: ignore[union-attr]
            self._alone.restore(state["alone"])
        self._linked.restore(state["linked"])
        self._bands.restore(state["bands"])
        self._affinity.restore(state["affinity"], len(self.graph.classes))
        self._guard.restore(state["guard"])
        self._order.restore(state["order"])
        self._roster.restore(state["roster"], len(self.graph.names))
        self._examples = number(state["examples"], int, "auto's examples")

    def _take_up_features(self) -> None:
        self._features = FeatureEvidence(self.graph)
        self._linked.widen(FeatureEvidence.FIRST_WEIGHTS, _FIRMNESS)
        self._alone = Blend(np.r_[np.eye(FEATURES)[COMMONNESS], FeatureEvidence.FIRST_WEIGHTS])

    def _make_room(self) -> None:
        if self._room != (room := (len(self.graph.labels), len(self.graph.classes))):
            self._bands.grow()
            self._affinity.grow(room[1])
            self._room = room

    def _has_evidence(self, vertex: int) -> bool:
        """Whether a vertex has another's label in reach, or has features and the graph a label."""
        graph = self.graph
        if self._features is not None and graph.features.has(vertex):  # type: ignore[union-attr]
            return graph.labelled_count > 0
        return nearest(graph.spine.nodes, vertex, vertex) >= 0

    def _opinion(self, vertex: int) -> Opinion:
        """The blend's view of an unlabelled vertex. It is kept, since its label is likely to come next."""
        latest, version, view = self._latest
        if latest != vertex or version != self.graph.version:
            view = self._consider(vertex, vertex)
            self._latest = vertex, self.graph.version, view
        return view

    def _consider(self, vertex: int, hidden: int) -> Opinion:
        self._make_room()
        graph, edges, bands = self.graph, self.graph.adjacency, self._bands
        by_features, blend = _NO_FEATURES, self._linked
        if self._features is not None:
            by_features = self._features.of(vertex, hidden)
            if nearest(graph.spine.nodes, vertex, hidden) < 0:
                blend = self._alone
        return opinion.consider(
            edges.rows,
            edges.targets,
            edges.weights,
            graph.labels,
            graph.class_sizes,
            graph.spine.nodes,
            bands.of_vertex,
            bands.counts,
            self._affinity.near,
            by_features,
            blend.weights,
            vertex,
            hidden,
        )

    def _chance(self, view: Opinion, label: int) -> float:
        table = self._guard.overruled(view[0]) if self._guard.engaged and view[1] >= 0 else view[0]
        return reasons.chance(table, softmax.row_of(table, label)) if self.graph.class_sizes.item(label) else 0.0

    def _score_without(self, vertex: int, label: int, hidden: int) -> float:
        """The score if another vertex had no label. It is 0 where there would be no answer."""
        graph = self.graph
        if graph.class_sizes.item(label) == (graph.labels.item(hidden) == label):
            return 0.0
        view = self._consider(vertex, hidden)
        return self._chance(view, label) if view[1] >= 0 or (graph.features and graph.features.has(vertex)) else 0.0

    def _study(self, table: Floats, on_spine: int, label: int) -> None:
        blend = self._linked if on_spine >= 0 else self._alone
        self._examples += 1
        opinion.study(blend.weights, blend.curvature, self._affinity.near, table, label, self._examples)

    def _replay(self, examples: float) -> None:
        """Study some of the labels known, each without itself. A class of one, or a lone class, teaches nothing."""
        graph = self.graph
        for vertex in self._roster.draw(examples):
            label = graph.labels.item(vertex)
            if label >= 0 and 1 < graph.class_sizes.item(label) < graph.labelled_count and self._has_evidence(vertex):
                table, on_spine, _, _ = self._consider(vertex, vertex)
                self._study(table, on_spine, label)
