"""A graph with its labels and its spine: all that a learner reads."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.events import Settings
from stream_app.events.settings import RepeatedEdges
from stream_app.graph import removal
from stream_app.graph.activity import Activity
from stream_app.graph.adjacency import ADDED, UNCHANGED, Adjacency
from stream_app.graph.arrays import Floats, Ints, grown
from stream_app.graph.edges import Dataset, Interactions
from stream_app.graph.features import FeatureStore
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.kinds import VertexKinds
from stream_app.graph.label_history import LabelHistory
from stream_app.graph.spine import Spine
from stream_app.graph.treap import COUNT
from stream_app.stored import array, number, require

SHORT_TEXT = 32  # characters; the estimate of a vertex's memory allows for an id so long
_COPIES = 4  # of a text, at the peak of a checkpoint
SHAPE_PARTS = "graph", "spine"
_SHAPES = itertools.count()


def text_bytes(texts: Iterable[str | None]) -> int:
    """The peak memory of those ids or labels that are not short."""
    long = (text for text in texts if text is not None and len(text) > SHORT_TEXT)
    return _COPIES * sum(len(text) if text.isascii() else 4 * len(text) for text in long)


class LabelledGraph:
    """Vertices and classes go by number: `names[vertex]` and `classes[label]` give their text.

    `labels[vertex]` is -1 where there is no label. Classes are numbered in order of first
    appearance. The number of a removed vertex is used again, but not before `recycle`.
    `version` moves with every change. `shape` moves whenever the state's `SHAPE_PARTS` may have; it
    is not stored, and no two graphs of a process share one.

    `now` is the graph's clock, and `observed_at` the time of the label being learned, which is
    earlier if it came late. Both are None until an event has a time.
    """

    def __init__(self) -> None:
        self.names: list[str | None] = []
        self.index: dict[str, int] = {}
        self.classes: list[str] = []
        self.class_index: dict[str, int] = {}
        self.class_sizes: Ints = np.zeros(0, np.int64)
        self.labels: Ints = np.zeros(0, np.int32)
        self.adjacency = Adjacency()
        self.spine = Spine()
        self.labelled_count = 0
        self.text = 0  # the bytes of long ids and labels
        self.features: FeatureStore | None = None
        self.history: LabelHistory | None = None  # where labels change, and a learner reads it
        self.activity: Activity | None = None  # once there has been an interaction
        self.kinds = VertexKinds()
        self.version = 0
        self.shape = next(_SHAPES)
        self.settings = Settings()
        self.now: float | None = None
        self.observed_at: float | None = None
        self._labelled_at: Ints = np.zeros(0, np.int64)
        self._label_times: Floats = np.zeros(0)  # empty until a label has a time
        self._free: list[int] = []
        self._vacated: list[int] = []  # the numbers that are not free until `recycle`

    @classmethod
    def of(cls, dataset: Dataset) -> "LabelledGraph":
        """A dataset's graph with every label in place; a vertex's last row counts."""
        graph = cls()
        edges = dataset.edges
        vertices = graph.add_vertices(edges.ids)
        graph.adjacency.set_edges(vertices[edges.sources], vertices[edges.targets], edges.linking())
        graph.rebuild()
        for name, label in dict(dataset.labels).items():
            graph.set_label(graph.index[name], graph.class_of(label))
        return graph

    @property
    def vertices(self) -> int:
        return len(self.index)

    @property
    def edges(self) -> int:
        return self.adjacency.edges

    @property
    def components(self) -> int:
        return self.spine.components

    @property
    def interactions(self) -> int:
        """How many there have been."""
        return 0 if self.activity is None else self.activity.interactions

    @property
    def positive_class(self) -> int:
        """The number of the class that the setting `positive` names, or -1."""
        positive = self.settings.positive
        return -1 if positive is None else self.class_index.get(positive, -1)

    @property
    def knows_one_class(self) -> bool:
        """Whether the labels are of one class at most, so that they say nothing of how likely it
        is.
        """
        if self.settings.rules.labels_change:
            return len(self.classes) < 2
        return int(np.count_nonzero(self.class_sizes)) < 2

    @property
    def layout(self) -> tuple[int, ...]:
        """This moves whenever one of the graph's arrays may have been replaced by another."""
        parts = self.adjacency, self.activity, self.features
        epochs = (-1 if part is None else part.epoch for part in parts)
        return len(self.labels), len(self.classes), *epochs

    def neighbours(self, vertex: int) -> tuple[Ints, Floats]:
        """A vertex's neighbours and the weights of the edges to them.

        Do not keep or change the arrays.
        """
        return self.adjacency.neighbours(vertex)

    def arrays(self) -> GraphArrays:
        edges = self.adjacency
        return GraphArrays(
            edges.rows,
            edges.targets,
            edges.weights,
            self.labels,
            self.class_sizes,
            self.spine.nodes,
            edges.channels,
            self.kinds.numbers,
        )

    def present(self, among: Ints | None = None) -> Ints:
        """Every vertex, in ascending order; or those of some numbers that a vertex has."""
        if among is not None:
            return among[self.spine.nodes[2 * among, COUNT] > 0]
        return np.flatnonzero(self.spine.nodes[: 2 * len(self.names) : 2, COUNT])

    def of_kind(self, vertices: Ints, kind: str | None) -> Ints:
        """Those of some vertices that are of a kind, or for None have no kind."""
        return self.kinds.select(vertices, kind)

    def labelled(self, among: Ints | None = None) -> list[int]:
        """The labelled vertices, of the graph or among some, in the order in which they were
        labelled.
        """
        found = (
            np.flatnonzero(self.labels >= 0) if among is None else among[self.labels[among] >= 0]
        )
        return found[np.argsort(self._labelled_at[found])].tolist()

    def name(self, vertex: int) -> str:
        """The id of a vertex that is present."""
        name = self.names[vertex]
        assert name is not None
        return name

    def feature_store(self) -> FeatureStore:
        """The graph's features, or an empty store that can become them."""
        if self.features is not None:
            return self.features
        store = FeatureStore()
        store.grow(len(self.labels))
        return store

    def have_features(self, vertices: Ints) -> NDArray[np.bool_]:
        """Whether each of some vertices has any feature. An unknown vertex is -1."""
        if self.features is None:
            return np.zeros(len(vertices), np.bool_)
        return (vertices >= 0) & (self.features.counts_of(vertices) > 0)

    def label_history(self) -> LabelHistory:
        """The history of the labels, with room for every vertex and class. This begins one."""
        if self.history is None:
            self.history = LabelHistory(self.labels, len(self.classes))
        self.history.grow(len(self.labels), len(self.classes))
        return self.history

    def label_of(self, name: str) -> str | None:
        """The label of the vertex with this id, if there is one."""
        label = self.labels.item(self.index[name]) if name in self.index else -1
        return self.classes[label] if label >= 0 else None

    def label_time(self, vertex: int) -> float:
        """When a vertex's label was given or withdrawn; minus infinity if that is unknown."""
        return self._label_times.item(vertex) if 0 <= vertex < len(self._label_times) else -inf

    def set_label_time(self, vertices: int | Ints, time: float) -> None:
        self._label_times = grown(self._label_times, len(self.labels), -inf)
        self._label_times[vertices] = time

    def class_of(self, label: str) -> int:
        """The number of a class, which is added if it is new."""
        if label not in self.class_index:
            self.class_index[label] = len(self.classes)
            self.classes.append(label)
            self.text += text_bytes((label,))
            self.class_sizes = grown(self.class_sizes, len(self.classes))
            self.version += 1
        return self.class_index[label]

    def rename_class(self, unheld: int, label: str) -> None:
        """Give a new class the number of one that no vertex holds."""
        self.text += text_bytes((label,)) - text_bytes((self.classes[unheld],))
        del self.class_index[self.classes[unheld]]
        self.classes[unheld] = label
        self.class_index[label] = unheld
        self.version += 1

    def set_label(self, vertex: int, label: int) -> None:
        """Label a vertex that has no label."""
        self.version += 1
        self.labels[vertex] = label
        self._labelled_at[vertex] = self.version
        self.class_sizes[label] += 1
        self.labelled_count += 1
        self.spine.mark(vertex, True)

    def took_labels(self, vertices: Ints) -> None:
        """Count the labels that a loop has given to these vertices, in this order."""
        self._labelled_at[vertices] = self.version + 1 + np.arange(len(vertices))
        self.version += len(vertices)
        self.labelled_count += len(vertices)

    def clear_label(self, vertex: int) -> None:
        """Take the label off a vertex that has one."""
        self.version += 1
        self.class_sizes[self.labels[vertex]] -= 1
        self.labelled_count -= 1
        self.labels[vertex] = -1
        self.spine.mark(vertex, False)

    def add_vertex(self, name: str) -> int:
        """Add a vertex that is absent."""
        vertex = self.name_next(name)
        self.spine.add_vertex(vertex)
        self.reshaped()
        return vertex

    def next_numbers(self, count: int) -> Ints:
        """The numbers that so many new vertices will get. This makes room for them."""
        self._grow(spare=count)
        reused = self._free[: -count - 1 : -1]
        fresh = len(self.names) + np.arange(count - len(reused))
        return np.concatenate([np.array(reused, np.int64), fresh])

    def name_next(self, name: str) -> int:
        """Give an id the next number. The caller puts the vertex on the spine."""
        vertex = self._free.pop() if self._free else len(self.names)
        if vertex == len(self.names):
            self.names.append(None)
            if vertex == len(self.labels):
                self._grow()
        self.names[vertex] = name
        self.index[name] = vertex
        if len(name) > SHORT_TEXT:
            self.text += text_bytes((name,))
        return vertex

    def drop_name(self, vertex: int) -> None:
        """Forget the id of a vertex. The caller clears its edges, features, activity and spine."""
        name = self.name(vertex)
        del self.index[name]
        self.names[vertex] = None
        self._vacated.append(vertex)
        if len(name) > SHORT_TEXT:
            self.text -= text_bytes((name,))
        if vertex < len(self._label_times):
            self._label_times[vertex] = -inf

    def set_edge(self, a: int, b: int, weight: float, repeats: RepeatedEdges = "replace") -> bool:
        """Add an edge between two different vertices, or change its weight as `repeats` says.

        Return whether anything changed.
        """
        result = self.adjacency.set_edge(a, b, weight, repeats)
        if result == ADDED:
            self.spine.edge_added(a, b)
        if result != UNCHANGED:
            self.reshaped()
        return result != UNCHANGED

    def set_kind(self, vertices: Ints, kind: str) -> None:
        changes = self.kinds.set(vertices, kind, len(self.labels))
        if changes:
            self.reshaped(changes)

    def record(self, sources: Ints, targets: Ints, batch: Interactions) -> None:
        """Count interactions whose edges are in place, and that passed the activity's `check`."""
        if self.activity is None:
            self.activity = Activity()
            self.activity.grow(len(self.labels))
        lifetime = self.settings.edge_lifetime
        relations = self.activity.record(sources, targets, batch, self.now, lifetime)
        self.adjacency.mark_channels(sources, targets, relations)
        self.reshaped()

    def settle_activity(self, vertices: Ints) -> None:
        """Date and age the activity of some vertices, and any that was dated ahead of the clock."""
        if self.activity is not None and self.now is not None:
            self.activity.settle(vertices, self.now, self.settings.edge_lifetime)
            self.reshaped()

    def lighten_edges(self, ends: Ints, weights: Floats, patch: bool = True) -> int:
        """Give new weights to those of some edges that are there. A weight of 0 removes one.

        Return how many changes that was. Without `patch`, `rebuild` must follow.
        """
        edges = self.adjacency
        ends = np.ascontiguousarray(ends, np.int64)
        done = removal.lighten(edges.rows, edges.arcs(), self.spine.nodes, ends, weights, patch)
        edges.edges -= done.removed
        self.spine.components += done.splits
        if done.changes:
            self.reshaped(done.changes)
        return done.changes

    def remove_edges(self, ends: Ints, patch: bool = True) -> None:
        """Remove those of some edges that are there. Without `patch`, `rebuild` must follow."""
        if len(ends):
            self.lighten_edges(ends, np.zeros(len(ends)), patch)

    def edges_at(self, vertices: Iterable[int]) -> Ints:
        """The ends of each edge of some vertices, with that vertex first."""
        ends = [np.zeros((0, 2), np.int32)]
        for vertex in filter(self.adjacency.degree, vertices):
            others = self.neighbours(vertex)[0]
            ends.append(np.column_stack([np.full_like(others, vertex), others]))
        return np.concatenate(ends)

    def remove_vertex(self, vertex: int) -> None:
        """Remove a vertex that has no label and no edges."""
        self.drop_name(vertex)
        if self.features is not None:
            self.features.clear(vertex)
        if self.activity is not None:
            self.activity.clear(vertex)
        self.kinds.clear(vertex)
        self.spine.remove_vertex(vertex)
        self.reshaped()

    def add_vertices(self, names: Collection[str]) -> Ints:
        """Add those of many vertices that are absent, and return the numbers of all.

        If any was absent, `rebuild` must follow.
        """
        new = self.absent(names)
        if not new:
            return self.numbers_of(names)
        reused = min(len(new), len(self._free))
        for name in new[:reused]:
            self.add_vertex(name)
        self.index.update(
            zip(new[reused:], range(len(self.names), len(self.names) + len(new)), strict=False)
        )
        self.names += new[reused:]
        self.text += text_bytes(new[reused:])
        self._grow()
        return self.numbers_of(names)

    def numbers_of(self, names: Collection[str]) -> Ints:
        return np.fromiter(map(self.index.__getitem__, names), np.int32, len(names))

    def absent(self, names: Iterable[str]) -> list[str]:
        """Those ids that name no vertex, in code-point order."""
        index = self.index
        return sorted([name for name in names if name not in index])

    def rebuild(self) -> None:
        """Recompute the spine by a depth-first search in code-point order of the ids."""
        names: Sequence[Any] = self.names
        ranked = np.array(sorted(self.index.values(), key=names.__getitem__), np.int32)
        self.spine.rebuild(self.adjacency, ranked, self.labels)
        self.recycle()

    def recycle(self) -> None:
        """Free the numbers of the vertices that have been removed."""
        self._free = sorted(self._free + self._vacated)
        self._vacated = []
        self.reshaped()

    def state(self, shape: bool = True) -> dict[str, dict[str, Any]]:
        """Plain data, in parts that change at different times.

        Without `shape`, the `SHAPE_PARTS` are left out.
        """
        parts = {}
        labelled = np.flatnonzero(self.labels >= 0).astype(np.int32)
        dated = np.flatnonzero(self._label_times > -inf).astype(np.int32)
        if shape:
            parts["graph"] = {
                "names": self.names,
                "free": self._free,
                **self.adjacency.state(len(self.names)),
            }
            parts["spine"] = self.spine.state()
            if self.activity is not None:
                parts["graph"]["activity"] = self.activity.state(len(self.names))
            if self.kinds.names:
                parts["graph"]["kinds"] = self.kinds.state(len(self.names))
        return {
            **parts,
            "labels": {
                "classes": self.classes,
                "vertices": labelled,
                "labels": self.labels[labelled],
                "at": self._labelled_at[labelled],
                "dated": dated,
                "times": self._label_times[dated],
                "version": self.version,
            },
            **({} if self.features is None else {"features": self.features.state()}),
            **(
                {} if self.history is None else {"history": self.label_history().state(self.labels)}
            ),
        }

    def restore(self, state: dict[str, dict[str, Any]]) -> None:
        own = state["graph"]
        known = state["labels"]
        self.names, self._free = msgspec.convert(
            [own["names"], own["free"]], tuple[list[str | None], list[int]]
        )
        self.index = {name: vertex for vertex, name in enumerate(self.names) if name is not None}
        slots = len(self.names)
        present = np.fromiter(self.index.values(), np.int32, len(self.index))
        require(len(present) + self.names.count(None) == slots, "the vertices")
        require(
            len({v for v in self._free if v >= 0 and self.names[v] is None}) == len(self._free),
            "the vertices",
        )
        self._vacated = np.setdiff1d(np.setdiff1d(np.arange(slots), present), self._free).tolist()
        self.text = text_bytes(self.index)
        self.adjacency.restore(own, slots)
        require(("activity" in own) == ("channels" in own), "the activity")
        if "activity" in own:
            self.activity = Activity.restored(own["activity"], slots)
        if "kinds" in own:
            self.kinds.restore(own["kinds"], slots)
        self._grow()

        for label in msgspec.convert(known["classes"], list[str]):
            self.class_of(label)
        self.version = number(known["version"], int, "the graph's version")
        labelled = array(known["vertices"], np.int32, (None,), "the labels")
        labels = array(
            known["labels"], np.int32, labelled.shape, "the labels", 0, len(self.classes) - 1
        )
        require(np.all(np.diff(labelled) > 0) and np.isin(labelled, present).all(), "the labels")
        self.labels[labelled] = labels
        self.labelled_count = len(labels)
        self._labelled_at[labelled] = array(
            known["at"], np.int64, labelled.shape, "the labels", 0, self.version
        )
        self.class_sizes[:] = np.bincount(labels, minlength=len(self.class_sizes))
        dated = array(known["dated"], np.int32, (None,), "the labels' times", 0, slots - 1)
        if len(dated):
            self._label_times = np.full(len(self.labels), -inf)
            self._label_times[dated] = array(
                known["times"], float, dated.shape, "the labels' times"
            )
        self.spine.restore(state["spine"], self.adjacency, present, self.labels)
        if "features" in state:
            self.features = FeatureStore.restored(state["features"], slots)
            self.features.grow(len(self.labels))
        if "history" in state:
            self.label_history().restore(state["history"], self.labels)
        if self.activity is not None:
            self._leave_room(self.activity)

    def _leave_room(self, activity: Activity) -> None:
        """Interactions will go on, and no answer should wait while a large array is copied."""
        self._grow(spare=len(self.names) // 2)
        self.adjacency.leave_room()
        activity.set_aside(activity.rows_in_use // 2)
        if self.features is not None:
            self.features.make_room(entries=1, sketches=0)

    def reshaped(self, changes: int = 1) -> None:
        """Count so many changes to the vertices, the edges, the kinds or the activity."""
        self.version += changes
        self.shape = next(_SHAPES)

    def _grow(self, spare: int = 0) -> None:
        self.labels = grown(self.labels, len(self.names) + spare, -1)
        self._labelled_at = grown(self._labelled_at, len(self.labels))
        self.adjacency.grow(len(self.labels))
        self.spine.grow(len(self.labels))
        self.kinds.grow(len(self.labels))
        if self.activity is not None:
            self.activity.grow(len(self.labels))
        if self.features is not None:
            self.features.grow(len(self.labels))
