"""Replay files through learners, in this process or on a cluster, and collect the final counts."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

from stream_app.engine import Engine, snapshot, warm_up
from stream_app.engine.applying import replay
from stream_app.engine.capacity import check_capacity
from stream_app.evaluation.plugins import resolve
from stream_app.events import DEFAULT_GRAPH, Defaults, Mistakes, Output, Rejected, SpineRecord
from stream_app.inputs.reporting import Reporter
from stream_app.inputs.run_warnings import warn_if_slow
from stream_app.inputs.steps import without_steps
from stream_app.inputs.streams import StreamFiles, read_stream
from stream_app.learners import ALIASES, BUILT_IN
from stream_app.scoring.bounds import mistake_bounds
from stream_app.state import files as state_files
from stream_app.state import intake, new_rows
from stream_app.state.configuration import Overrides, context_of, set_up, settings_of
from stream_app.state.learning import with_progress

if TYPE_CHECKING:
    from stream_app.kafka.client.connection import Connection


@dataclass(frozen=True)
class ReplayResult:
    """`counts` has a row for each graph and learner. `bounds` is by graph, and then by learner."""

    counts: list[Mistakes]
    bounds: Mapping[str, Mapping[str, float]]
    seconds: float

    def by_graph(self) -> dict[str, list[Mistakes]]:
        """Each graph's rows. The served learner's comes first."""
        graphs: dict[str, list[Mistakes]] = {}
        for row in self.counts:
            graphs.setdefault(row.graph, []).append(row)
        return graphs

    def bound(self, row: Mistakes) -> float | None:
        """The bound on one row's mistakes, if one holds."""
        return self.bounds.get(row.graph, {}).get(row.learner)

    def totals(self) -> dict[str, Any]:
        """The sums over all graphs. A learner has a bound only if it has one on each graph."""
        rows_by_learner: dict[str, list[Mistakes]] = {}
        for row in self.counts:
            rows_by_learner.setdefault(row.learner, []).append(row)
        learners = {}
        bounds = {}
        for name, rows in rows_by_learner.items():
            learners[name] = _sums(rows, ("trials", "mistakes", "abstained"))
            known_bounds = [bound for bound in map(self.bound, rows) if bound is not None]
            if len(known_bounds) == len(rows):
                bounds[name] = sum(known_bounds)
        one_row_a_graph = [rows[0] for rows in self.by_graph().values()]
        sizes = _sums(one_row_a_graph, ("vertices", "edges", "components"))
        return {**sizes, "seconds": self.seconds, "learners": learners, "bounds": bounds}


def replay_here(
    files: StreamFiles,
    overrides: Overrides,
    emit: Callable[[Output], object],
    reporter: Reporter,
    *,
    history: bool = False,
    load_state: str | None = None,
    save_state: str | None = None,
    counts_every: int = 0,
    emit_predictions: bool = True,
) -> ReplayResult:
    """Replay in a new engine, or in the one that `load_state` holds.

    The overrides may name plug-in learners, as `FILE.py:CLASS`. With `history`, label rows are
    learned without being scored. With `counts_every`, a graph's counts are emitted after that many
    labels. Without `emit_predictions`, some may be left out, which is faster.
    """
    learners = resolve(overrides.learners or Defaults().learners)
    if overrides.learners:
        overrides = replace(overrides, learners=list(learners))
    engine = state_files.load(load_state, learners) if load_state else Engine(learners)
    with ExitStack() as stack:
        # A file that cannot be saved to is refused before the work, not after it.
        save = stack.enter_context(state_files.reserved(save_state, engine)) if save_state else None
        set_up(engine, overrides, restored=bool(load_state))
        context = context_of(engine, DEFAULT_GRAPH)
        stream = read_stream(
            files,
            context,
            reporter.say,
            history=history,
            needs_graph=not load_state,
            keep_dataset=save is not None,
        )
        rejected: set[str] = set()
        if stream.dataset is not None:
            emit = _noting_rejections(emit, rejected)
        check_capacity(overrides.local_limits(), learners, *stream.size)
        if not warn_if_slow(learners, stream.size.vertices, reporter.say):
            emit = _warning_once_slow(engine, emit, reporter)
        rules = settings_of(engine, DEFAULT_GRAPH).rules
        if rules.predicts_labels and not rules.labels_change and files.dataset.features is None:
            # Compile the usual loops first, so that the seconds reported are the trials' own.
            warm_up([name for name in learners if name in BUILT_IN | ALIASES] or ["spine"])
        with reporter.progress("events", stream.total) as advance:
            seconds = replay(
                engine,
                with_progress(stream.steps, advance),
                emit,
                counts_every,
                live=files.events == "-",
                answered=emit_predictions,
                swept=True,
            )
        if stream.dataset is not None and DEFAULT_GRAPH in engine.graphs:
            # So that a server which goes on from the state does not take these rows again.
            state = engine.graphs[DEFAULT_GRAPH]
            taken = without_steps(stream.dataset, rejected)
            intake.add(state, new_rows.intake_of(taken, state.graph.settings))
        if save is not None:
            save(snapshot.dump(engine))
    counts = [row for graph in engine.graphs for row in engine.counts(graph)]
    bounds = {
        name: mistake_bounds(state.graph)
        for name, state in engine.graphs.items()
        if state.bounds_apply
    }
    return ReplayResult(counts, bounds, seconds)


def replay_on_cluster(
    cluster: "Connection",
    files: StreamFiles,
    overrides: Overrides,
    emit: Callable[[Output], object],
    reporter: Reporter,
    *,
    history: bool = False,
) -> ReplayResult:
    """Have a running worker do the replay. The result has no bounds, which need the graph."""
    from stream_app.kafka.client import remote_replay  # aiokafka is slow to load

    defaults = overrides.as_defaults()
    stream = read_stream(files, overrides.as_context(), reporter.say, history=history)
    warn_if_slow(defaults.learners, stream.size.vertices, reporter.say)
    start = perf_counter()
    with reporter.progress("events", stream.total) as advance:
        counts = remote_replay.replay(cluster, defaults, with_progress(stream.steps, advance), emit)
    return ReplayResult(counts, {}, perf_counter() - start)


def _warning_once_slow(
    engine: Engine, emit: Callable[[Output], object], reporter: Reporter
) -> Callable[[Output], object]:
    """Wrap `emit`, so as to warn once when events grow a graph to where its learners are slow."""
    has_warned = False

    def check_and_emit(output: Output) -> None:
        nonlocal has_warned
        if type(output) is SpineRecord and not has_warned:
            learners = engine.graphs[output.graph].trials.learners
            has_warned = warn_if_slow(learners, output.vertices, reporter.say)
        emit(output)

    return check_and_emit


def _noting_rejections(
    emit: Callable[[Output], object], places: set[str]
) -> Callable[[Output], object]:
    """Wrap `emit`, so as to add the place of each rejection to `places`."""

    def note_and_emit(output: Output) -> None:
        if type(output) is Rejected:
            places.add(output.where)
        emit(output)

    return note_and_emit


def _sums(rows: list[Mistakes], fields: Iterable[str]) -> dict[str, int]:
    return {field: sum(getattr(row, field) for row in rows) for field in fields}
