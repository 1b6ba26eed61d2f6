"""Everything that the engine keeps for one graph. What events do to it is in `events`."""

from collections.abc import Container, Mapping
from math import inf
from typing import TYPE_CHECKING, Any

import msgspec

from stream_app.engine.ageing import Ageing
from stream_app.engine.alerts import Alerts
from stream_app.engine.clock import Clock
from stream_app.engine.trials import Trials
from stream_app.engine.update import Pieces
from stream_app.errors import EventError, SnapshotError, brief
from stream_app.events import REVISION, Defaults, Link, Mistakes, Settings
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.scoring.leaks import LeakWatch
from stream_app.stored import number, require

if TYPE_CHECKING:
    from stream_app.points.live import Links

Kinds = Mapping[str, type[Learner]]

_MANY_LABELS = 30
_WARNINGS = 10  # of one kind


class GraphState:
    """A graph and its trials. The parts that only some settings need are None without them."""

    def __init__(self, name: str, defaults: Defaults, applied: int) -> None:
        self.name, self.limits, self.scope, self.revision = name, defaults.limits, defaults.scope, defaults.revision
        self.applied = self.since = applied
        self.graph = LabelledGraph()
        self.trials = Trials(self.graph)
        self.pieces = Pieces()
        self.patches: int | None = None  # since the last rebuild; None before the first
        self.fixed = True  # no update has followed a label
        self.report: tuple[int, str | None] = -1, None  # the `applied` and the id of the latest report
        self.room = inf  # the bytes that the other graphs of its scope leave it
        self.clock: Clock | None = None
        self.ageing: Ageing | None = None
        self.links: Links | None = None
        self.alerts: Alerts | None = None
        self._leaks = LeakWatch()
        self.touched: list[str] = []  # for the alerts: the vertices whose edges the event in hand has changed
        self.values: dict[str, dict[str, Any]] = {}  # a Python caller's vertices and labels that are not text, packed

    @property
    def bounds_apply(self) -> bool:
        """Whether the trials so far met the bounds' assumptions: a fixed graph, and prompt labels that stay."""
        return self.fixed and self.trials.prompt

    def forms(self, kinds: Kinds, settings: Settings) -> dict[str, type[Learner]]:
        """The classes that would do some learners' work under some settings, or an `EventError`."""
        forms = {name: kind.form(settings, self.revision) for name, kind in kinds.items()}
        name, served = next(iter(forms.items()))
        if settings.labelling == "positive-only" and served.score is Learner.score:
            raise EventError(f"{name} cannot learn from positives alone; serve auto, by naming it first")
        return forms

    def set_up(self, forms: Kinds, window: int, settings: Settings, restoring: bool = False) -> None:
        """Take on learners and settings, starting the parts that they need and dropping the others."""
        graph, before = self.graph, self.graph.settings
        graph.settings = settings
        self.clock = (self.clock or Clock()) if settings.reads_time else None
        graph.now = self.clock.now if self.clock else None
        self.ageing = None if settings.edge_lifetime is None else self.ageing or Ageing()
        if settings.link != before.link:
            self.links = None if settings.link is None else links_for(graph, settings.link)
        if (settings.alert_above, settings.positive) != (before.alert_above, before.positive):
            self.alerts = None if settings.alert_above is None else Alerts(graph)
        self.trials.configure(forms, window, restoring)

    def warnings(self) -> list[str]:
        graph = self.graph
        found = [warning for learner in self.trials.learners.values() for warning in learner.warnings()]
        if graph.features is not None:
            found += self._leaks.warnings(graph)[:_WARNINGS]
            found += [
                f"feature {brief(name)} has too many categories to keep them apart; if it is an id, leave it out"
                for name in graph.features.crowded()[:_WARNINGS]
            ]
        many = graph.settings.labelling == "fixed" and graph.labelled_count >= _MANY_LABELS
        if many and graph.class_sizes.max() == graph.labelled_count:
            found.append(
                f"every label is {brief(graph.classes[graph.class_sizes.argmax()])}, so every answer will be too; "
                "if only such cases are ever labelled, set labelling to positive-only"
            )
        return found

    def counts(self) -> list[Mistakes]:
        graph, trials, warnings = self.graph, self.trials, self.warnings()
        return [
            Mistakes(
                graph=self.name,
                learner=name,
                id=self.report[1] if self.report[0] == self.applied else None,
                trials=tally.trials,
                mistakes=tally.mistakes,
                abstained=tally.abstained,
                corrections=tally.corrections,
                window_trials=len(tally.window),
                window_mistakes=tally.window_mistakes,
                classes=tally.classes(),
                vertices=graph.vertices,
                edges=graph.edges,
                components=graph.components,
                applied=self.applied,
                revision=trials.learners[name].revision,
                served=not place,
                since=self.since,
                confirmed=trials.places.summary() if trials.places and not place else None,
                warnings=[] if place else warnings,
            )
            for place, (name, tally) in enumerate(trials.tallies.items())
        ]

    def state(self, shape: bool = True) -> dict[str, Any]:
        """Plain data in named sections. Without `shape`, those of the edges and the spine are left out."""
        graph, trials = self.graph, self.trials
        own = Defaults(
            learners=list(trials.learners),
            window=trials.window,
            limits=self.limits,
            scope=self.scope,
            settings=graph.settings,
            revision=self.revision,
        )
        counts = {name: getattr(self, name) for name in ("applied", "since", "patches", "fixed", "report", "clock")}
        sections = {"settings": own, **graph.state(shape)}
        sections |= {"held": self.pieces.state(), "counts": counts | trials.state()}
        for name, learner in trials.learners.items():
            sections[f"learner:{name}"] = {"revision": learner.revision, "state": learner.state()}
        if self.ageing is not None:
            sections["ageing"] = self.ageing.state(graph)
        if self.links is not None:
            sections["links"] = self.links.state()
        if self.alerts is not None:
            sections["alerts"] = self.alerts.state()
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
    def restored(cls, name: str, state: dict[str, Any], kinds: Kinds) -> "GraphState":
        """The graph that `state` describes. `kinds` holds every learner that it may name."""
        own, counts = msgspec.convert(state["settings"], Defaults), state["counts"]
        if own.revision > REVISION:
            raise SnapshotError(f"the graph is of revision {own.revision}; use a newer release")
        if missing := [learner for learner in own.learners if learner not in kinds]:
            raise SnapshotError(f"the snapshot needs a plug-in learner: there is no learner named {brief(missing[0])}")
        self = cls(name, own, number(counts["applied"], int, "the count of events"))
        self.graph.restore(state)
        self.since, self.fixed = number(counts["since"], int, "the count of events"), bool(counts["fixed"])
        self.patches = None if counts["patches"] is None else number(counts["patches"], int, "the count of patches")
        self.report, self.clock = msgspec.convert(
            [counts["report"], counts["clock"]], tuple[tuple[int, str | None], Clock | None]
        )
        if self.clock is not None:
            require(all(abs(time) < 1e12 for time in (self.clock.now or 0, *self.clock.doubted)), "the clock")
        forms = self.forms({each: kinds[each] for each in own.learners}, own.settings)
        self.set_up(forms, own.window, own.settings, restoring=True)
        self.trials.restore(counts, {each: state[f"learner:{each}"] for each in own.learners})
        self.pieces.restore(state["held"])
        if self.ageing is not None:
            self.ageing.restore(state["ageing"], self.graph)
        if self.links is not None:
            self.links.restore(state["links"])
        if self.alerts is not None:
            self.alerts.restore(state["alerts"])
        self.values = msgspec.convert(state.get("values", {}), dict[str, dict[str, Any]])
        require(self.values.keys() <= {"vertices", "labels"}, "the Python values")
        return self


def links_for(graph: LabelledGraph, link: Link) -> "Links":
    """The index of points is loaded only by a graph that links them."""
    from stream_app.points.live import Links

    return Links(graph, link)
