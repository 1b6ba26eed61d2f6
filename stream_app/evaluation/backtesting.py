"""How good the rankings would have been, with each label as late as it really was.

The engine runs through a history in time order. At regular steps, each ranker orders the open
(unlabelled) vertices, and is judged by the cases that were confirmed afterwards. The rankers are
the learners and the `baselines`.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from math import inf, isnan
from statistics import median
from typing import Any, Literal
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from stream_app.engine import Engine, answers
from stream_app.engine.applying import apply_or_reject
from stream_app.errors import EventError, InputError, brief
from stream_app.evaluation import baselines
from stream_app.evaluation.backtest_timeline import TimedEvent, Timeline
from stream_app.evaluation.thresholds import ThresholdCounts
from stream_app.events import DEFAULT_GRAPH, Defaults, Limits, Rejected, Settings
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset
from stream_app.inputs.files.output import write_csv
from stream_app.inputs.files.source import File
from stream_app.inputs.reporting import SILENT, Reporter
from stream_app.learners import Learner
from stream_app.scoring.quality import average_precision

Judged = Literal["all", "labelled"]

SECONDS_A_DAY = 86_400
_BATCH = 2048  # events that are applied together
_MEASURES = ("average_precision", "precision_at_k", "recall_at_k")


@dataclass(frozen=True, kw_only=True)
class BacktestPlan:
    """What to run. `label_delay`, `every` and `horizon` are in seconds.

    `k` is the number of vertices reviewed at each step. `score_feature` names a feature to rank by.
    `judge` says which open vertices are judged: all, or only those that get a label at some time.
    With a `horizon`, a vertex counts as a case only if it is confirmed that soon after the step.
    """

    learners: Mapping[str, type[Learner]]
    settings: Settings
    limits: Limits
    label_delay: float
    every: float
    k: int
    score_feature: str | None = None
    judge: Judged = "all"
    horizon: float | None = None
    scores_file: File | None = None

    @property
    def baselines(self) -> list[str]:
        features = [] if self.score_feature is None else [f"feature:{self.score_feature}"]
        return ["pagerank", "degree", "recent", *features]


@dataclass(frozen=True, kw_only=True)
class _Rankings:
    """Every ranker's scores at one step, with NaN for none.

    The arrays have an entry for each open vertex. `cleared_cases` have left the queue by mistake,
    and the `reopened` have come back to it.
    """

    time: float
    ids: NDArray[np.object_]
    is_case: NDArray[np.bool_]
    scores: dict[str, Floats]
    cleared_cases: list[str]
    reopened: set[str]
    known_labels: int
    is_any_case_known: bool


def backtest(dataset: Dataset, plan: BacktestPlan, reporter: Reporter = SILENT) -> dict[str, Any]:
    """Each ranker's mean measures and each step's details, as `backtest --json` prints them."""
    _check(dataset, plan)
    timeline = Timeline(dataset, plan.settings.positive, plan.label_delay)
    ranking_times = timeline.ranking_times(plan.every)
    history = _HistoryReplay(dataset, timeline, plan)
    judge = _RankingJudge(timeline, plan)

    def judged_steps() -> Iterator[_Rankings]:
        with reporter.progress("steps", len(ranking_times)) as advance:
            for now in ranking_times:
                rankings = history.rankings_at(now)
                judge.judge_step(rankings)
                yield rankings
                advance(1)

    if plan.scores_file is None:
        deque(judged_steps(), maxlen=0)  # runs the steps, and keeps none
    else:
        header = ["time", "vertex", "case", *plan.learners, *plan.baselines]
        rows = (row for rankings in judged_steps() for row in _score_rows(rankings))
        write_csv(plan.scores_file, header, rows)
    warnings = [*timeline.span_warnings(plan.every), *history.engine.warnings(DEFAULT_GRAPH)]
    return judge.summary() | {"warnings": warnings}


def _score_rows(rankings: _Rankings) -> Iterator[list[object]]:
    time = int(rankings.time) if rankings.time.is_integer() else rankings.time
    scores_by_vertex = np.column_stack(list(rankings.scores.values())).tolist()
    for vertex, is_case, scores in zip(
        rankings.ids, rankings.is_case, scores_by_vertex, strict=True
    ):
        cells = [None if isnan(score) else score for score in scores]
        yield [time, vertex, int(is_case), *cells]


def _check(dataset: Dataset, plan: BacktestPlan) -> None:
    if dataset.edge_times is None or not len(dataset.edge_times):
        raise InputError("a backtest needs edges with a time column")
    if plan.settings.rules.labels_change:
        raise InputError(
            "a backtest is for labels that stay; for those that change, use replay or compare"
        )
    final_classes = list(dict.fromkeys(dict(dataset.labels).values()))
    if plan.settings.positive not in final_classes:
        raise InputError(
            f"no label is {brief(str(plan.settings.positive))}; "
            f"the classes are {brief(', '.join(final_classes))}"
        )
    for name in plan.learners:
        if name in plan.baselines:
            raise InputError(f"{name} is the name of a baseline; give your learner another")
    if plan.score_feature is not None:
        values = (row.values.get(plan.score_feature) for row in dataset.features)
        if not any(type(value) is float for value in values):
            raise InputError(
                f"no feature named {brief(plan.score_feature)} holds a number, "
                "so it cannot be the score"
            )
    if plan.judge == "labelled" and len(final_classes) == 1:
        raise InputError(
            "every labelled vertex is a case, so any ranking of those would be perfect; judge all"
        )


class _HistoryReplay:
    """Gives an engine the timeline's events, and stops to rank the open vertices without a kind."""

    def __init__(self, dataset: Dataset, timeline: Timeline, plan: BacktestPlan) -> None:
        assert dataset.edge_times is not None
        self._timeline = timeline
        self._plan = plan
        self._recent = baselines.RecentActivity(dataset.edges, dataset.edge_times)
        self._events = timeline.events()
        self._upcoming = next(self._events, None)
        self.engine = Engine(plan.learners)
        learners = list(plan.learners)
        self.engine.apply(Defaults(learners=learners, limits=plan.limits, settings=plan.settings))

    def rankings_at(self, now: float) -> _Rankings:
        self._apply_until(now)
        plan = self._plan
        state = self.engine.graphs[DEFAULT_GRAPH]
        graph = state.graph
        positive = graph.positive_class  # -1 before any case
        reopened = {} if state.clears is None else state.clears.reopened_of_kind(None)
        unlabelled = answers.open_vertices(graph)
        vertices = np.append(unlabelled, np.array(list(reopened), unlabelled.dtype))
        ids = [graph.name(vertex) for vertex in vertices.tolist()]

        scores = {
            name: answers.scores(graph, learner, vertices, positive)
            for name, learner in state.trials.learners.items()
        }
        served_scores = next(iter(scores.values()))
        served_scores[len(unlabelled) :] = [score for score, _ in reopened.values()]
        scores["pagerank"] = baselines.pagerank(graph, positive)[vertices]
        scores["degree"] = baselines.degree(graph)[vertices]
        scores["recent"] = self._recent.scores(ids, now)
        feature = plan.score_feature
        if feature is not None:
            scores[f"feature:{feature}"] = baselines.feature(graph, feature)[vertices]

        cases = self._timeline.cases_confirmed_by(now + (plan.horizon or inf))
        reopened_ids = set(ids[len(unlabelled) :])
        out_of_queue = cases - reopened_ids
        return _Rankings(
            time=now,
            ids=np.array(ids, object),
            is_case=np.array([vertex in cases for vertex in ids], np.bool_),
            scores=scores,
            cleared_cases=[
                case for case in self._timeline.cleared_cases(now) if case in out_of_queue
            ],
            reopened=reopened_ids,
            known_labels=graph.labelled_count,
            is_any_case_known=positive >= 0,
        )

    def _apply_until(self, now: float) -> None:
        while batch := list(islice(self._events_until(now), _BATCH)):
            self._apply(batch)

    def _events_until(self, now: float) -> Iterator[TimedEvent]:
        while self._upcoming is not None and self._upcoming[0] <= now:
            timed_event = self._upcoming
            self._upcoming = next(self._events, None)
            yield timed_event

    def _apply(self, batch: list[TimedEvent]) -> None:
        events = [event for _, event in batch]
        done = 0
        for outcome in apply_or_reject(self.engine, events, str):
            for output in outcome.outputs:
                if isinstance(output, Rejected):
                    raise EventError(f"at time {batch[done][0]:.0f}: {output.reason}")
            done += outcome.events


class _RankingJudge:
    """Scores each step's rankings, and averages them.

    A step counts if one case is known and another is open. Steps weigh by their open cases.

    A case that was cleared by mistake has left the queue. Until it is reopened or confirmed it
    counts as open and as ranked last. It is caught only once it is reopened.
    """

    def __init__(self, timeline: Timeline, plan: BacktestPlan) -> None:
        self._timeline = timeline
        self._plan = plan
        self._steps: list[dict[str, Any]] = []
        self._cases: set[str] = set()  # those that were open at a step that counted
        # By ranker and then by case: when the case was first among the k reviewed.
        self._caught_at: dict[str, dict[str, float]] = {}
        self._learner = next(iter(plan.learners))  # the one that a worker would serve
        self._thresholds = ThresholdCounts()

    def judge_step(self, rankings: _Rankings) -> None:
        timeline = self._timeline
        plan = self._plan
        now = rankings.time
        ids = rankings.ids
        is_case = rankings.is_case
        # Ties go by a hash, since the order of the ids might follow the labels.
        tie_breaks = np.array([crc32(name.encode()) for name in ids], np.int64)
        if plan.judge == "all":
            is_judged = np.ones(len(ids), np.bool_)
        else:
            is_judged = np.array([name in timeline.final_labels for name in ids], np.bool_)

        cleared = rankings.cleared_cases
        truth = np.concatenate([is_case[is_judged], np.ones(len(cleared), np.bool_)])
        open_cases = int(truth.sum())
        step_counts = rankings.is_any_case_known and open_cases > 0

        rankers: dict[str, dict[str, Any]] = {}
        for ranker, raw_scores in rankings.scores.items():
            scores = np.nan_to_num(raw_scores, nan=-inf)
            order = np.lexsort((tie_breaks, -scores))
            measures: dict[str, float | None] = dict.fromkeys(_MEASURES)
            if step_counts:
                reviewed = order[is_judged[order]][: plan.k]
                hits = ids[reviewed[is_case[reviewed]]].tolist()
                self._note_caught(ranker, hits, rankings)
                judged_scores = np.concatenate([scores[is_judged], np.full(len(cleared), -inf)])
                measures["average_precision"] = average_precision(judged_scores, truth)
                measures["precision_at_k"] = len(hits) / max(1, len(reviewed))
                measures["recall_at_k"] = len(hits) / open_cases
                if ranker == self._learner:
                    self._thresholds.add_step(judged_scores, truth)
            rankers[ranker] = {"top": ids[order[: plan.k]].tolist(), **measures}

        if step_counts:
            self._cases.update(ids[is_case], cleared)
        self._steps.append(
            {
                "time": now,
                "open": len(ids),
                "known": rankings.known_labels,
                "open_cases": open_cases,
                "cleared_cases": len(cleared),
                "reopened": len(rankings.reopened),
                "base_rate": float(truth.mean()) if step_counts else None,
                "rankers": rankers,
            }
        )

    def summary(self) -> dict[str, Any]:
        plan = self._plan
        counted = [step for step in self._steps if step["base_rate"] is not None]
        if not counted:
            advice = "" if plan.horizon is None else ", or lengthen the horizon"
            advice += "".join(f"; {doubt}" for doubt in self._timeline.span_warnings(plan.every))
            raise InputError(
                "at no step was one case known and another still open; "
                f"shorten the delay or the steps{advice}"
            )
        weights = [step["open_cases"] for step in counted]
        base_rate = float(np.average([step["base_rate"] for step in counted], weights=weights))
        rankers = {}
        for ranker, caught_at in self._caught_at.items():
            by_step = [[step["rankers"][ranker][name] for name in _MEASURES] for step in counted]
            mean_row = np.average(by_step, axis=0, weights=weights).tolist()
            means = dict(zip(_MEASURES, mean_row, strict=True))
            days_early = [
                (self._timeline.confirmed_at[case] - time) / SECONDS_A_DAY
                for case, time in caught_at.items()
            ]
            rankers[ranker] = {
                **means,
                "lift": means["average_precision"] / base_rate,
                "caught": len(caught_at),
                "median_days_early": median(days_early) if days_early else None,
            }
        return {
            "positive": plan.settings.positive,
            "labelling": plan.settings.mode,
            "judge": plan.judge,
            "horizon": plan.horizon,
            "k": plan.k,
            "cases": len(self._cases),
            "steps_counted": len(counted),
            "base_rate": base_rate,
            "rankers": rankers,
            "learner": self._learner,
            "better_baselines": self._better_baselines(rankers),
            "thresholds": self._thresholds.table(),
            "steps": self._steps,
        }

    def _better_baselines(self, rankers: dict[str, dict[str, Any]]) -> list[str]:
        """The baselines with a higher average precision than the first learner's, best first."""
        precision = {name: measures["average_precision"] for name, measures in rankers.items()}
        to_beat = precision[self._learner]
        better = [name for name in self._plan.baselines if precision[name] > to_beat]
        return sorted(better, key=precision.__getitem__, reverse=True)

    def _note_caught(self, ranker: str, hits: list[str], rankings: _Rankings) -> None:
        caught_at = self._caught_at.setdefault(ranker, {})
        for case in hits:
            if case not in self._timeline.cleared_at or case in rankings.reopened:
                caught_at.setdefault(case, rankings.time)
