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
_MAX_SPINE_RECORDS = 12
_MAX_LIST_BYTES = 100_000

GraphOutput = Prediction | Mistakes | SpineRecord | Alert | Ranking | Suggestions
"""An output that has a graph and its `applied`: any but a rejection."""

_Output = TypeVar("_Output", bound=GraphOutput)


class RecentOutputs(Generic[_Output]):
    """The latest outputs of one type. Iterating gives (time, output), the newest first.

    It keeps `max_count` of them, or fewer if they are large, but always the newest.
    """

    def __init__(self, max_count: int = MAX_ROWS) -> None:
        self._max_count = max_count
        self._rows: deque[tuple[float, _Output, int]] = deque()  # time, output, encoded size
        self._bytes = 0

    def __iter__(self) -> Iterator[tuple[float, _Output]]:
        return ((at, output) for at, output, _ in self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def newest(self) -> tuple[float, _Output] | None:
        return next(iter(self), None)

    def add(self, output: _Output, at: float) -> None:
        size = len(encode(output))
        self._rows.appendleft((at, output, size))
        self._bytes += size
        while len(self._rows) > self._max_count:
            self._drop_oldest()
        while self._bytes > _MAX_LIST_BYTES and len(self._rows) > 1:
            self._drop_oldest()

    def forget_up_to(self, applied: int) -> None:
        while self._rows:
            _, oldest, _ = self._rows[-1]
            if oldest.applied > applied:
                return
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        _, _, size = self._rows.pop()
        self._bytes -= size


class CurvePoint(NamedTuple):
    """A learner's mistakes, and its error over the rolling window, after so many trials."""

    trials: int
    mistakes: int
    rolling_error: float


@dataclass
class ErrorCurve:
    """One learner's latest totals, and up to `MAX_POINTS` points of their history."""

    totals: Mistakes
    points: list[CurvePoint] = field(default_factory=list)

    def extend(self, totals: Mistakes) -> None:
        """Take newer totals."""
        points = self.points
        # The trials fall when a label is undone, or the learner is removed and added again.
        while points and points[-1].trials >= totals.trials:
            points.pop()
        self.totals = totals
        if not totals.window_trials:
            return
        rolling_error = totals.window_mistakes / totals.window_trials
        points.append(CurvePoint(totals.trials, totals.mistakes, rolling_error))
        if len(points) > MAX_POINTS:
            self._thin()

    def _thin(self) -> None:
        """Drop the inner point that leaves the smallest gap, so the curve keeps its whole span."""
        points = self.points

        def gap_without(index: int) -> int:
            return points[index + 1].trials - points[index - 1].trials

        del points[min(range(1, len(points) - 1), key=gap_without)]


class GraphSize(NamedTuple):
    vertices: int
    edges: int
    components: int


class GraphPanel:
    """One graph's size, error curves and latest outputs.

    Outputs of different types come from different topics, and so may arrive out of order. Each
    figure is therefore replaced only by one with the same or a higher `applied`.

    Outputs up to the time `since` went with an earlier panel of the same graph.
    """

    def __init__(self, name: str, since: float = 0.0) -> None:
        self.name = name
        self.since = since
        self.applied = 0
        self.last_output_at = 0.0
        self.size: GraphSize | None = None
        self.served_learner: str | None = None
        self.curves: dict[str, ErrorCurve] = {}
        self.predictions: RecentOutputs[Prediction] = RecentOutputs()
        self.alerts: RecentOutputs[Alert] = RecentOutputs()
        self.spines: RecentOutputs[SpineRecord] = RecentOutputs(_MAX_SPINE_RECORDS)
        self.rankings: RecentOutputs[Ranking] = RecentOutputs(1)
        self.suggestions: RecentOutputs[Suggestions] = RecentOutputs(1)
        self.spine_updates = {"rebuilt": 0, "patched": 0}
        self._previous_curves: dict[str, ErrorCurve] = {}
        self._has_informed_prediction = False
        # The `applied` of the outputs that gave `size`, `served_learner` and `curves`.
        self._size_applied = -1
        self._served_applied = -1
        self._curves_applied = -1

    @property
    def has_content(self) -> bool:
        """Whether the graph is more than a query or a label sent under a misspelt name."""
        if self._has_informed_prediction:
            return True
        return self.size is not None and (self.size.vertices > 1 or self.size.edges > 0)

    @property
    def began(self) -> int:
        """The `applied` at which the graph began. It tells graphs of the same name apart."""
        return max((curve.totals.since for curve in self.curves.values()), default=0)

    def trials_missed(self, learner: str) -> int:
        """How many trials the longest-running learner had before this one was added."""
        most = max(curve.totals.trials for curve in self.curves.values())
        return most - self.curves[learner].totals.trials

    def best_learner(self) -> str | None:
        """The one with the lowest rolling error, of those whose windows hold the same trials.

        There is none if the lowest is shared, or if there is no other to compare it with.
        """
        totals = [curve.totals for curve in self.curves.values()]
        window = max((each.window_trials for each in totals), default=0)
        comparable = [each for each in totals if each.window_trials == window]
        comparable.sort(key=lambda each: each.window_mistakes)
        if len(comparable) < 2 or comparable[0].window_mistakes == comparable[1].window_mistakes:
            return None
        return comparable[0].learner

    def add(self, output: GraphOutput, at: float) -> None:
        if output.applied >= self.applied:
            self.applied = output.applied
            self.last_output_at = max(self.last_output_at, at)
        match output:
            case Prediction():
                self.predictions.add(output, at)
                self._has_informed_prediction |= _is_informed(output)
                self._set_served_learner(output.learner, output.applied)
            case Mistakes():
                self._add_totals(output)
            case SpineRecord():
                self.spines.add(output, at)
                self.spine_updates[output.how] += 1
                self._set_size(output)
            case Alert():
                self.alerts.add(output, at)
            case Ranking():
                self.rankings.add(replace(output, vertices=output.vertices[:MAX_ROWS]), at)
            case Suggestions():
                self.suggestions.add(replace(output, vertices=output.vertices[:MAX_ROWS]), at)

    def forget_up_to(self, applied: int) -> None:
        """Drop what came from an earlier graph of this name, which was deleted at that event."""
        for recent in (self.predictions, self.alerts, self.spines, self.rankings, self.suggestions):
            recent.forget_up_to(applied)
        for how in self.spine_updates:
            self.spine_updates[how] = sum(spine.how == how for _, spine in self.spines)
        self._has_informed_prediction = any(
            _is_informed(prediction) for _, prediction in self.predictions
        )
        if self._curves_applied <= applied:
            self.curves = {}
            self._previous_curves = {}
        if self._size_applied <= applied:
            self.size = None
        if self._served_applied <= applied:
            self.served_learner = None

    def _add_totals(self, totals: Mistakes) -> None:
        """Totals come in rounds: one for each learner, with the same `applied`.

        A learner that is absent from the latest round has been removed, and loses its curve.
        """
        if totals.applied < self._curves_applied:
            return
        if totals.applied > self._curves_applied:
            self._previous_curves = self.curves
            self.curves = {}
            self._curves_applied = totals.applied

        # Where totals do not say which learner is served, it is the first of the round.
        is_served = not self.curves if totals.served is UNSET else totals.served
        if is_served:
            self._set_served_learner(totals.learner, totals.applied)
        if totals.learner not in self.curves:
            previous = self._previous_curves.get(totals.learner)
            self.curves[totals.learner] = previous or ErrorCurve(totals)
        self.curves[totals.learner].extend(totals)
        self._set_size(totals)

    def _set_served_learner(self, learner: str, applied: int) -> None:
        if applied >= self._served_applied:
            self.served_learner = learner
            self._served_applied = applied

    def _set_size(self, output: Mistakes | SpineRecord) -> None:
        if output.applied >= self._size_applied:
            self.size = GraphSize(output.vertices, output.edges, output.components)
            self._size_applied = output.applied


def _is_informed(prediction: Prediction) -> bool:
    """Whether a prediction had other vertices' labels to go on."""
    return prediction.basis in ("graph", "features")
