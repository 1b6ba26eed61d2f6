"""What the views show: the latest state of each graph, in bounded memory. Text is made printable on the way in."""

from collections import OrderedDict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import nlargest
from typing import NamedTuple

from msgspec.structs import replace

from stream_app.errors import brief
from stream_app.events import Mistakes, Output, Prediction, Rejected, SpineRecord

MAX_GRAPHS = 200
MAX_POINTS = 400
MAX_CLASSES = 30
MAX_ROWS = 12


class Point(NamedTuple):
    """A learner's mistakes, and its error over the rolling window, after so many trials."""

    trials: int
    mistakes: int
    rolling: float


class Answer(NamedTuple):
    """The part of a prediction that is shown."""

    seq: int
    vertex: str
    label: str | None
    basis: str
    confidence: float | None


@dataclass
class Curve:
    """One learner's latest totals, with its largest classes only, and its course so far."""

    totals: Mistakes
    classes: int = 0
    points: list[Point] = field(default_factory=list)

    def extend(self, totals: Mistakes) -> None:
        """Take newer totals. A full curve is thinned evenly, so it keeps its whole span."""
        if totals.trials < self.totals.trials:  # the graph was deleted and began again
            self.points.clear()
        largest = nlargest(MAX_CLASSES, totals.classes, key=lambda score: score.trials)
        scores = [replace(score, label=brief(score.label)) for score in largest]
        self.totals = replace(totals, learner=brief(totals.learner), graph="", id=None, classes=scores)
        self.classes = len(totals.classes)
        if not totals.window_trials:
            return
        points = self.points
        if points and points[-1].trials == totals.trials:
            points.pop()
        points.append(Point(totals.trials, totals.mistakes, totals.window_mistakes / totals.window_trials))
        if len(points) > MAX_POINTS:
            del points[min(range(1, MAX_POINTS), key=lambda i: points[i + 1].trials - points[i - 1].trials)]


@dataclass
class Rejections:
    """How many inputs were seen rejected, and the latest of them."""

    count: int = 0
    latest: deque[Rejected] = field(default_factory=lambda: deque(maxlen=MAX_ROWS))

    def add(self, rejected: Rejected) -> None:
        """Count one more."""
        self.count += 1
        graph = rejected.graph and brief(rejected.graph)
        self.latest.appendleft(Rejected(brief(rejected.reason, 300), brief(rejected.where, 300), graph))


@dataclass
class Panel:
    """One graph. `key` tells apart graphs whose names print alike; `size` is vertices, edges and components."""

    key: int
    name: str
    applied: int = 0
    size: tuple[int, int, int] | None = None
    served: str | None = None
    curves: dict[str, Curve] = field(default_factory=dict)
    answers: deque[Answer] = field(default_factory=lambda: deque(maxlen=MAX_ROWS))
    spines: deque[SpineRecord] = field(default_factory=lambda: deque(maxlen=MAX_ROWS))
    updates: dict[str, int] = field(default_factory=lambda: {"rebuilt": 0, "patched": 0})
    rejections: Rejections = field(default_factory=Rejections)
    _sized_at: int = 0

    def add(self, output: Prediction | Mistakes | SpineRecord) -> None:
        """Take an output that is the newest of its type; the types may arrive out of step with each other."""
        self.applied = max(self.applied, output.applied)
        if isinstance(output, Prediction):
            self.served = brief(output.learner)
            label = output.label and brief(output.label)
            self.answers.appendleft(Answer(output.seq, brief(output.vertex), label, output.basis, output.confidence))
            return
        if output.applied >= self._sized_at:
            self.size, self._sized_at = (output.vertices, output.edges, output.components), output.applied
        if isinstance(output, SpineRecord):
            self.updates[output.how] += 1
            self.spines.appendleft(replace(output, graph=""))
            return
        curve = self.curves.setdefault(output.learner, Curve(output))
        # Counts come for all learners together, so one that missed the whole last round has been removed.
        if curve.totals.applied < output.applied:
            self.curves = {name: c for name, c in self.curves.items() if c.totals.applied >= curve.totals.applied}
        curve.extend(output)


class Board:
    """The `MAX_GRAPHS` graphs heard from most recently, the latest last. `trouble` says why news may be missing."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.trouble: str | None = None
        self.panels: OrderedDict[str, Panel] = OrderedDict()
        self.rejections = Rejections()
        self._opened = 0

    def extend(self, outputs: Iterable[Output]) -> None:
        """Take outputs that are no repeats."""
        for output in outputs:
            if isinstance(output, Rejected):
                self.rejections.add(output)
                if output.graph is not None:
                    self._panel(output.graph).rejections.add(output)
            else:
                self._panel(output.graph).add(output)

    def _panel(self, graph: str) -> Panel:
        if graph not in self.panels:
            self._opened += 1
            self.panels[graph] = Panel(self._opened, brief(graph))
            if len(self.panels) > MAX_GRAPHS:
                self.panels.popitem(last=False)
        self.panels.move_to_end(graph)
        return self.panels[graph]
