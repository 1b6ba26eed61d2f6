"""The default learner: a learned blend of evidence from edges, labels and features, guarded by the spine."""

from typing import Any

import numpy as np

from stream_app.events import Settings
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.ground import Ground
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import guard, learning, lessons, opinion, reasons, softmax
from stream_app.learners.auto.changing import ChangingAuto
from stream_app.learners.auto.evidence.affinity import Affinity
from stream_app.learners.auto.evidence.commonness import Bands
from stream_app.learners.auto.features.evidence import Described, FeatureEvidence
from stream_app.learners.auto.opinion import ALONE, COMMONNESS, FEATURES, LINKED, Mind
from stream_app.learners.auto.positives import PositivesAuto
from stream_app.learners.auto.released import ReleasedAuto
from stream_app.learners.base import Account, Guess, Guesses, Learner, Run
from stream_app.stored import require

_FIRMNESS = 6.0  # the curvature of the first weights
_CATCHING_UP = 1000  # examples studied at most, of the labels that a graph holds before the learner is made
_NO_TABLE = np.zeros((0, 0))


class Auto(Learner):
    """Weigh the evidence for each class by online softmax regression, and serve the likeliest class."""

    has_confidence = reads_features = True
    revision = 2

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._weights: Floats = opinion.FIRST_WEIGHTS[None].copy()
        self._curvature: Floats = np.eye(FEATURES)[None] * _FIRMNESS
        self._bands, self._affinity = Bands(graph), Affinity()
        self._lessons = lessons.Lessons(np.flatnonzero(graph.labels >= 0))
        self._guard: Ints = np.zeros(3, np.int64)
        self._features: FeatureEvidence | None = None
        self._room: tuple[int, int] | None = None  # the vertex numbers and the classes for which `_mind` has room
        self._latest = -1, -1, _NO_TABLE, -1  # a vertex, the graph's version, the table, and the nearest label
        if graph.features is not None:
            self._take_up_features()

    @classmethod
    def form(cls, settings: Settings, revision: int) -> type[Learner]:
        if settings.labelling != "fixed":
            return ChangingAuto if settings.labelling == "changing" else PositivesAuto
        return ReleasedAuto if revision == 1 else cls

    def succeed(self, earlier: Learner | None) -> None:
        """Go on from the released weights, beside which new evidence starts at nothing; or study the labels there."""
        if isinstance(earlier, ReleasedAuto) and (old := earlier.state())["trials"]:
            columns = [opinion.NAMES.index(name) for name in opinion.RELEASED]
            self._weights[LINKED, :FEATURES] = 0
            self._weights[LINKED, columns] = old["weights"]
            self._curvature[LINKED][np.ix_(columns, columns)] = old["curvature"]
            self._bands.restore(old["bands"])
            self._guard[:] = guard.succeeding(old["trials"], old["blend_mistakes"], old["spine_mistakes"])
            self._room = None
        elif labelled := self.graph.labelled_count:
            for _ in range(min(_CATCHING_UP, labelled) if self._features else 0):
                self._practise()
            self._replay(min(_CATCHING_UP, labelled))

    def predict(self, vertex: int) -> Guess:
        source, top = opinion.guess(self._guard, *self._opinion(vertex))
        return Guess(top[0][0], source if source >= 0 else None, top)

    def score(self, vertex: int, label: int) -> float:
        return self._chance(*self._opinion(vertex), label)

    def predict_many(self, vertices: Ints) -> tuple[Ints, Floats]:
        guesses = self._survey(vertices, -1)
        return guesses.classes[:, 0], guesses.chances[:, 0]

    def score_many(self, vertices: Ints, label: int) -> Floats:
        return self._survey(vertices, label).scores

    def explain(self, vertex: int, label: int) -> Account:
        """The prior is the class's share of the labels. A source's weight is what the score would lose without it."""
        graph, (table, on_spine) = self.graph, self._opinion(vertex)
        if not graph.class_sizes.item(label):
            return Account({"prior": 0.0}, [])
        weights, score = self._weights[LINKED if on_spine >= 0 else ALONE], self.score(vertex, label)
        groups = {
            "prior": [COMMONNESS],
            "graph" if on_spine >= 0 else "features": list(range(COMMONNESS + 1, FEATURES)),
        }
        if self._features is not None:
            groups.setdefault("features", []).extend(range(FEATURES, len(weights)))
        parts = reasons.shares(weights, table, label, groups, graph.class_sizes.item(label) / graph.labelled_count)
        parts["graph" if on_spine >= 0 else "features"] += score - sum(parts.values())  # the guard's doing, if any
        suspects = reasons.suspects(graph, vertex, label, on_spine) if on_spine >= 0 else []
        losses = [(other, score - self._score_without(vertex, label, other)) for other in suspects]
        return Account(parts, reasons.weightiest(losses))

    def hints(self, label: int) -> list[Floats]:
        graph = self.graph
        return [] if self._features is None else [self._features.network.hints(graph, label, len(graph.classes))]

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        table, nearest = self._opinion(vertex) if trial else (_NO_TABLE, -1)
        ground, mind, features = self._arrays(1)
        self._replay(learning.judge(ground, mind, table, nearest, label, trial))
        learning.enrol(ground, mind, features, vertex, label)

    def run(self, run: Run) -> Guesses:
        """Guess before each query and trial of a run, learn its labels, and give them to the graph."""
        guesses = Guesses.empty(len(run.vertices))
        learning.run(*self._arrays(len(run.vertices)), run, guesses)
        return guesses

    def forget(self, vertex: int) -> None:
        self._bands.remove(vertex)
        self._lessons.sweep(self.graph.labels, self.graph.labelled_count)
        if self._features is not None:
            self._features.forget(vertex)

    def features_changed(self, vertex: int) -> None:
        graph = self.graph
        if self._features is None:
            self._take_up_features()
        else:
            self._features.features_changed(vertex)
        if (label := graph.labels.item(vertex)) >= 0:
            self._practise()
            self._replay(lessons.replays(self._lessons.counts, graph.class_sizes.item(label), graph.labelled_count))

    def vertex_leaving(self, vertex: int) -> None:
        if self._features is not None:
            self._features.network.vertex_leaving(self.graph, vertex)

    def class_leaving(self, label: int) -> None:
        self._affinity.class_leaving(label)
        if self._features is not None:
            self._features.network.class_leaving(label)

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return 9 * vertices + Bands.memory(classes) + Affinity.memory(classes)

    def feature_memory(self) -> int:
        return 0 if self._features is None else self._features.memory()

    def state(self) -> dict[str, Any]:
        blends = zip(("linked", "alone"), self._weights, self._curvature, strict=False)
        return {
            **{name: {"weights": weights, "curvature": curvature} for name, weights, curvature in blends},
            "features": self._features and self._features.state(),
            "bands": self._bands.state(),
            "affinity": self._affinity.state(len(self.graph.classes)),
            "guard": guard.state(self._guard),
            "lessons": self._lessons.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state["features"] is None:
            self._features, blends = None, [softmax.restored(state["linked"], FEATURES)]
        else:
            require(self._features is not None, "auto's features")
            self._features.restore(state["features"])  # type: ignore[union-attr]
            blends = [softmax.restored(state[name], self._weights.shape[1]) for name in ("linked", "alone")]
        self._weights, self._curvature = map(np.array, zip(*blends, strict=True))
        self._bands.restore(state["bands"])
        self._affinity.restore(state["affinity"], len(self.graph.classes))
        self._guard, self._room = guard.restored(state["guard"]), None
        self._lessons.restore(state["lessons"], len(self.graph.names))

    def _take_up_features(self) -> None:
        self._features, more = FeatureEvidence(self.graph), FeatureEvidence.FIRST_WEIGHTS
        curvature = np.array([np.eye(FEATURES + len(more)) * _FIRMNESS] * 2)
        curvature[LINKED, :FEATURES, :FEATURES] = self._curvature[LINKED]
        self._weights = np.array([np.r_[self._weights[LINKED], more], np.r_[np.eye(FEATURES)[COMMONNESS], more]])
        self._curvature, self._room = curvature, None

    def _arrays(self, more_labels: int = 0) -> tuple[Ground, Mind, Described | None]:
        """What the compiled loops read and write, with room for more labels."""
        graph, known = self.graph, self._lessons
        room = len(graph.labels), len(graph.classes)
        if (more_labels and known.make_room(more_labels)) or room != self._room:
            self._bands.grow()
            self._affinity.grow(room[1])
            learned = self._weights, self._curvature, self._bands.of_vertex, self._bands.counts, self._affinity.near
            self._mind, self._room = Mind(*learned, self._guard, known.roster, known.counts, known.order), room
        return graph.ground(), self._mind, self._features.arrays() if self._features else None

    def _opinion(self, vertex: int) -> tuple[Floats, int]:
        """The blend's view of an unlabelled vertex. It is kept, since its label is likely to come next."""
        latest, version, table, nearest = self._latest
        if latest != vertex or version != self.graph.version:
            table, nearest = opinion.consider(*self._arrays(), vertex, vertex)
            self._latest = vertex, self.graph.version, table, nearest
        return table, nearest

    def _survey(self, vertices: Ints, label: int) -> Guesses:
        guesses, queries = Guesses.empty(len(vertices), 1), np.full(len(vertices), -1)
        learning.run(*self._arrays(), Run(vertices.astype(np.int64), queries, queries, label), guesses)
        return guesses

    def _replay(self, examples: int) -> None:
        """Study some of the labels known, each without itself."""
        for _ in range(examples):
            ground, mind, features = self._arrays()
            if (vertex := learning.example(ground, mind)) >= 0:
                table, nearest = opinion.consider(ground, mind, features, vertex, vertex)
                learning.study(mind, table, nearest, ground.labels.item(vertex))

    def _practise(self) -> None:
        if self._features is not None:
            self._features.practise(self._lessons.roster[: self._lessons.counts[lessons.ENROLLED]])

    def _chance(self, table: Floats, on_spine: int, label: int) -> float:
        if not (len(table) and self.graph.class_sizes.item(label)):
            return 0.0
        return softmax.chance_of(guard.served(self._guard, table, on_spine), label)

    def _score_without(self, vertex: int, label: int, hidden: int) -> float:
        """The score if another vertex had no label. It is 0 where there would be no answer."""
        if self.graph.class_sizes.item(label) == (self.graph.labels.item(hidden) == label):
            return 0.0
        return self._chance(*opinion.consider(*self._arrays(), vertex, hidden), label)
