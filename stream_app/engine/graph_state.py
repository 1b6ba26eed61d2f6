"""Everything that the engine keeps for one graph. What events do to it is in `events`."""

from collections.abc import Container, Mapping
from math import inf
from typing import TYPE_CHECKING, Any

import msgspec

from stream_app.engine.ageing import Ageing
from stream_app.engine.alerts import Alerts
from stream_app.engine.clears import Clears, Reopenings
from stream_app.engine.clock import Clock
from stream_app.engine.label_records import LabelRecords
from stream_app.engine.requests import AppliedRequests
from stream_app.engine.trials import Trials
from stream_app.engine.update import Pieces
from stream_app.errors import EventError, SnapshotError, brief
from stream_app.events import REVISION, Defaults, Link, Mistakes, Settings
from stream_app.events.labellings import RULES
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import ALIASES, BUILT_IN, Learner
from stream_app.learners.auto.learner import Auto
from stream_app.scoring.leaks import LeakWatch
from stream_app.stored import number, require

if TYPE_CHECKING:
    from stream_app.points.linker import PointLinker

LearnerTypes = Mapping[str, type[Learner]]

_MANY_LABELS = 30
_WARNINGS = 10  # of one kind
_OF_ALERTS = "alert_above", "alert_kind", "positive"  # settings whose change begins them afresh
_COUNTS = (
    "applied",
    "since",
    "patches",
    "fixed",
    "report",
    "clock",
    "late_edges",
    "late_labels",
    "positions_known",
)


class GraphState:
    """A graph and its trials. The parts that only some settings need are None without them."""

    def __init__(self, name: str, defaults: Defaults, applied: int) -> None:
        self.name = name
        self.limits = defaults.limits
        self.scope = defaults.scope
        self.first_revision = defaults.revision  # of the release that began it
        self.applied = self.since = applied
        self.graph = LabelledGraph()
        self.trials = Trials(self.graph)
        self.records = LabelRecords(self.graph)
        self.pieces = Pieces()
        self.patches: int | None = None  # since the last rebuild; None before the first
        self.fixed = True  # no update has followed a label
        # The `applied` and the id of the latest report.
        self.report: tuple[int, str | None] = -1, None
        self.room = inf  # the bytes that the other graphs of its scope leave it
        self.clock = Clock()
        self.late_edges = 0  # that had expired when they arrived
        self.late_labels = 0  # that were older than their vertex's label
        # How far it has read its source topics; the Kafka shell's own plain data.
        self.positions: Any = None
        self.positions_known = True  # false if it was stored by a release that kept no positions
        self.ageing: Ageing | None = None
        self.links: PointLinker | None = None
        self.alerts: Alerts | None = None
        self.clears: Clears | None = None  # where labels are cases, and auto is served
        self._leaks = LeakWatch()
        self.requests: AppliedRequests | None = None
        self.run_length = 64  # the events to offer the next compiled run; no result depends on it
        # A Python caller's vertices and labels that are not text, packed.
        self.values: dict[str, dict[str, Any]] = {}

    @property
    def bounds_apply(self) -> bool:
        """Whether the trials so far met the bounds' assumptions: a fixed graph, and prompt labels
        that stay.
        """
        return self.fixed and self.trials.prompt

    @property
    def time(self) -> float | msgspec.UnsetType:
        """The clock's time, as outputs carry it."""
        return msgspec.UNSET if self.clock.now is None else self.clock.now

    @property
    def score_is_probability(self) -> bool:
        return self.trials.served.score_is_probability

    def note_update(self) -> None:
        """An update that follows a label ends the bounds, which assume a fixed graph."""
        if self.graph.classes:
            self.fixed = False

    def set_up(
        self, learner_types: LearnerTypes, window: int, settings: Settings, restoring: bool = False
    ) -> None:
        """Take on learners and settings. Start the parts that they need, and drop the others."""
        graph = self.graph
        before = self.graph.settings
        graph.settings = settings
        graph.now = self.clock.now
        graph.observed_at = self.clock.now
        self.ageing = None if settings.edge_lifetime is None else self.ageing or Ageing(graph)
        if settings.link != before.link:
            self.links = None if settings.link is None else links_for(graph, settings.link)
        if any(getattr(settings, name) != getattr(before, name) for name in _OF_ALERTS):
            threshold = settings.alert_above
            self.alerts = None if threshold is None else Alerts(graph, threshold)
        self.trials.configure(learner_types, window, before, restoring)
        served = self.trials.served
        if not (settings.rules.labels_are_cases and isinstance(served, Auto)):
            self.clears = None
        elif self.clears is None or settings.positive != before.positive:
            self.clears = Clears(graph, served)
        else:
            self.clears.learner = served

    def settle_clears(self) -> None:
        """Call this before a change that may be news to the clears so far."""
        if self.clears is not None:
            self.clears.settle()

    def reopened(self, vertices: list[int]) -> Reopenings:
        """Those of some vertices that were cleared and are open again."""
        return {} if self.clears is None else self.clears.reopened(vertices)

    def warnings(self) -> list[str]:
        graph = self.graph
        found = [
            warning for learner in self.trials.learners.values() for warning in learner.warnings()
        ]
        if graph.features is not None:
            found += self._leaks.warnings(graph)[:_WARNINGS]
            found += [
                f"feature {brief(name)} has too many categories to keep them apart; "
                "if it is an id, leave it out"
                for name in graph.features.crowded()[:_WARNINGS]
            ]
        many = graph.settings.rules == RULES["fixed"] and graph.labelled_count >= _MANY_LABELS
        if many and graph.class_sizes.max() == graph.labelled_count:
            found.append(
                f"every label is {brief(graph.classes[graph.class_sizes.argmax()])}, "
                "so every answer will be too; "
                "if only such cases are ever labelled, set positive to that class, "
                "with no labelling or positive-only"
            )
        if self.late_edges:
            found.append(
                f"{self.late_edges:,} edges were older than edge_lifetime when they arrived, "
                "and were left out; "
                "check their times, or send history before recent records"
            )
        return found

    def counts(self) -> list[Mistakes]:
        graph = self.graph
        trials = self.trials
        warnings = self.warnings()
        reports_percentiles = trials.percentiles is not None and not self.score_is_probability
        return [
            Mistakes(
                graph=self.name,
                learner=name,
                id=self.report[1] if self.report[0] == self.applied else None,
                trials=counts.trials,
                mistakes=counts.mistakes,
                abstained=counts.abstained,
                corrections=counts.corrections,
                window_trials=len(counts.window),
                window_mistakes=counts.window_mistakes,
                classes=counts.classes(),
                vertices=graph.vertices,
                edges=graph.edges,
                components=graph.components,
                applied=self.applied,
                revision=REVISION,
                served=position == 0,
                since=self.since,
                confirmed=trials.percentiles.summary()
                if trials.percentiles and reports_percentiles and position == 0
                else None,
                late_edges=self.late_edges,
                late_labels=self.late_labels,
                warnings=[] if position else warnings,
                time=self.time,
            )
            for position, (name, counts) in enumerate(trials.mistake_counts.items())
        ]

    def state(self, shape: bool = True) -> dict[str, Any]:
        """Plain data in named sections.

        Without `shape`, those of the edges and the spine are left out.
        """
        graph = self.graph
        trials = self.trials
        defaults = Defaults(
            learners=list(trials.learners),
            window=trials.window,
            limits=self.limits,
            scope=self.scope,
            settings=graph.settings,
            revision=self.first_revision,
        )
        counts = {name: getattr(self, name) for name in _COUNTS}
        sections = {"settings": defaults, **graph.state(shape)}
        sections |= {"held": self.pieces.state(), "counts": counts | trials.state()}
        for name, learner in trials.learners.items():
            sections[f"learner:{name}"] = {"revision": REVISION, "state": learner.state()}
        if self.ageing is not None:
            sections["ageing"] = self.ageing.state()
        if self.links is not None:
            sections["links"] = self.links.state()
        if self.alerts is not None:
            sections["alerts"] = self.alerts.state()
        if self.requests is not None:
            sections["requests"] = self.requests.state()
        if records := self.records.state():
            sections["records"] = records
        if self.clears is not None:
            sections["clears"] = self.clears.state()
        if self.positions is not None:
            sections["positions"] = self.positions
        if self.values:
            known: dict[str, Container[str | None]] = {
                "vertices": graph.index,
                "labels": {*graph.classes, graph.settings.positive},
            }
            sections["values"] = {
                what: {text: value for text, value in table.items() if text in known[what]}
                for what, table in self.values.items()
            }
        return sections

    @classmethod
    def restored(
        cls, name: str, state: dict[str, Any], learner_types: LearnerTypes
    ) -> "GraphState":
        """The graph that `state` describes. `learner_types` has every learner that it may name."""
        defaults = msgspec.convert(state["settings"], Defaults)
        counts = state["counts"]
        missing = [learner for learner in defaults.learners if learner not in learner_types]
        if missing:
            raise SnapshotError(
                "the snapshot needs a plug-in learner: "
                f"there is no learner named {brief(missing[0])}"
            )
        self = cls(name, defaults, number(counts["applied"], int, "the count of events"))
        self.graph.restore(state)
        self.since = number(counts["since"], int, "the count of events")
        self.fixed = bool(counts["fixed"])
        self.patches = (
            None
            if counts["patches"] is None
            else number(counts["patches"], int, "the count of patches")
        )
        self.report, self.clock = msgspec.convert(
            [counts["report"], counts["clock"]], tuple[tuple[int, str | None], Clock]
        )
        require(
            all(abs(time) < 1e12 for time in (self.clock.now or 0, *self.clock.unconfirmed)),
            "the clock",
        )
        self.late_edges = number(counts["late_edges"], int, "the count of late edges")
        self.late_labels = number(counts["late_labels"], int, "the count of late labels")
        self.positions = state.get("positions")
        self.positions_known = bool(counts["positions_known"])
        self.set_up(
            {each: learner_types[each] for each in defaults.learners},
            defaults.window,
            defaults.settings,
            restoring=True,
        )
        self.trials.restore(counts, {each: state[f"learner:{each}"] for each in defaults.learners})
        self.pieces.restore(state["held"])
        if self.ageing is not None:
            self.ageing.restore(state["ageing"])
        if self.links is not None:
            self.links.restore(state["links"])
        if self.alerts is not None:
            self.alerts.restore(state["alerts"])
        if "requests" in state:
            self.requests = AppliedRequests.restored(state["requests"])
        if "records" in state:
            self.records.restore(state["records"])
        if self.clears is not None and "clears" in state:
            self.clears.restore(state["clears"])
        self.values = msgspec.convert(state.get("values", {}), dict[str, dict[str, Any]])
        require(self.values.keys() <= {"vertices", "labels"}, "the Python values")
        return self


def check_served(learner_types: LearnerTypes, settings: Settings) -> None:
    """Raise `EventError` unless the first learner can be served under some settings.

    The built-in learners are judged by name, so that no release accepts what another refuses.
    """
    name, served = next(iter(learner_types.items()))
    is_built_in = name in BUILT_IN or name in ALIASES
    ranks_cases = name == "auto" if is_built_in else served.score is not Learner.score
    if not (settings.rules.predicts_labels or ranks_cases):
        raise EventError(
            f"{name} cannot learn from positives alone; serve auto, by naming it first"
        )


def links_for(graph: LabelledGraph, link: Link) -> "PointLinker":
    """The index of points is loaded only by a graph that links them."""
    from stream_app.points.linker import PointLinker

    return PointLinker(graph, link)
