"""What is shown of one graph, in bounded memory."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from stream_app.events import Alert, Mistakes, Prediction, Ranking, SpineRecord, Suggestions, encode

MAX_POINTS = 400
MAX_ROWS = 100
_LIST_BYTES = 100_000

Numbered = Prediction | Mistakes | SpineRecord | Alert | Ranking | Suggestions
_Row = TypeVar("_Row", bound=Numbered)


class Recent(Generic[_Row]):
    """The latest outputs of one type with their times, newest first: `most` of them, or fewer if they are long."""

    def __init__(self, most: int = MAX_ROWS) -> None:
        self._most = most
        self._rows: deque[tuple[float, _Row, int]] = deque()
        self._bytes = 0

    def __iter__(self) -> Iterator[tuple[float, _Row]]:
        return ((at, output) for at, output, _ in self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, output: _Row, at: float) -> None:
        rows, size = self._rows, len(encode(output))
        rows.appendleft((at, output, size))
        self._bytes += size
        while len(rows) > self._most or (self._bytes > _LIST_BYTES and len(rows) > 1):
            self._bytes -= rows.pop()[2]

    def forget(self, applied: int) -> None:
        """Drop those up to some event."""
        while self._rows and self._rows[-1][1].applied <= applied:
            self._bytes -= self._rows.pop()[2]


class Point(NamedTuple):
    """A learner's mistakes, and its error over the rolling window, after so many trials."""

    trials: int
    mistakes: int
    rolling: float


@dataclass
class Curve:
    """One learner's latest totals, and its course so far."""

    totals: Mistakes
    points: list[Point] = field(default_factory=list)

    def extend(self, totals: Mistakes) -> None:
        """Take newer totals. A full curve is thinned evenly, so it keeps its whole span."""
        if totals.trials < self.totals.trials:  # the learner was dropped, and began again
            self.points.clear()
        self.totals = totals
        if not totals.window_trials:
            return
        points = self.points
        if points and points[-1].trials == totals.trials:
            points.pop()
        points.append(Point(totals.trials, totals.mistakes, totals.window_mistakes / totals.window_trials))
        if len(points) > MAX_POINTS:
            del points[min(range(1, MAX_POINTS), key=lambda i: points[i + 1].trials - points[i - 1].trials)]


class Panel:
    """One graph. `size` is its vertices, edges and components, and `heard` the time of its latest output."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.applied = 0
        self.heard = 0.0
        self.size: tuple[int, int, int] | None = None
        self.served: str | None = None
        self.curves: dict[str, Curve] = {}
        self.predictions: Recent[Prediction] = Recent()
        self.alerts: Recent[Alert] = Recent()
        self.spines: Recent[SpineRecord] = Recent(12)
        self.rankings: Recent[Ranking] = Recent(1)
        self.suggestions: Recent[Suggestions] = Recent(1)
        self.updates = {"rebuilt": 0, "patched": 0}
        self._earlier_curves: dict[str, Curve] = {}
        self._sized_at = self._served_at = self._counted_at = -1
        self._informed = False

    @property
    def is_graph(self) -> bool:
        """Whether it is more than what a query or a label leaves under a misspelt name."""
        return self._informed or (self.size is not None and (self.size[0] > 1 or self.size[1] > 0))

    def add(self, output: Numbered, at: float) -> None:
        """Take an output. The types may arrive out of step with each other."""
        if output.applied >= self.applied:
            self.applied, self.heard = output.applied, max(self.heard, at)
        match output:
            case Prediction():
                self.predictions.add(output, at)
                self._informed |= output.basis in ("graph", "features")
                self._serves(output.learner, output.applied)
            case Mistakes():
                self._count(output)
            case SpineRecord():
                self.spines.add(output, at)
                self.updates[output.how] += 1
                self._measure(output)
            case Alert():
                self.alerts.add(output, at)
            case Ranking():
                self.rankings.add(replace(output, vertices=output.vertices[:MAX_ROWS]), at)
            case Suggestions():
                self.suggestions.add(replace(output, vertices=output.vertices[:MAX_ROWS]), at)

    def forget(self, applied: int) -> None:
        """Drop what came from an earlier graph of this name, which ended at that event."""
        for recent in (self.predictions, self.alerts, self.spines, self.rankings, self.suggestions):
            recent.forget(applied)
        self.updates = {how: sum(spine.how == how for _, spine in self.spines) for how in self.updates}
        self._informed = any(answer.basis in ("graph", "features") for _, answer in self.predictions)
        if self._counted_at <= applied:
            self.curves, self._earlier_curves = {}, {}
        if self._sized_at <= applied:
            self.size = None
        if self._served_at <= applied:
            self.served = None

    def _count(self, totals: Mistakes) -> None:
        """Counts come for all of a graph's learners together, the served one first."""
        if totals.applied < self._counted_at:
            return
        if totals.applied > self._counted_at:
            self._earlier_curves, self.curves, self._counted_at = self.curves, {}, totals.applied
        if totals.served is True or (totals.served is UNSET and not self.curves):
            self._serves(totals.learner, totals.applied)
        curve = self.curves.setdefault(totals.learner, self._earlier_curves.get(totals.learner) or Curve(totals))
        curve.extend(totals)
        self._measure(totals)

    def _serves(self, learner: str, applied: int) -> None:
        if applied >= self._served_at:
            self.served, self._served_at = learner, applied

    def _measure(self, output: Mistakes | SpineRecord) -> None:
        if output.applied >= self._sized_at:
            self.size, self._sized_at = (output.vertices, output.edges, output.components), output.applied
