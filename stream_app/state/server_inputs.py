"""Giving a server's engine its settings and input files, at the first start and at a restart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from stream_app.engine import Engine
from stream_app.engine.graph_state import GraphState
from stream_app.errors import InputError, brief
from stream_app.events import Output
from stream_app.graph.edges import Dataset, EdgeList
from stream_app.graph.labelled import LabelledGraph
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.inputs.files.summary import count
from stream_app.inputs.reporting import Reporter
from stream_app.state import intake, new_rows
from stream_app.state.configuration import Overrides, set_up, settings_of
from stream_app.state.learning import learn_dataset, read_for_graph

# The server of 0.2.0 wrote this format, and did not record which rows it had taken from its files.
_LOG_FORMAT_WITHOUT_INTAKE = 1


@dataclass(frozen=True)
class ServerInputs:
    """The files that a server reads into `graph`, and the settings that the user asks for."""

    graph: str
    files: DatasetFiles
    overrides: Overrides
    reporter: Reporter


class LoadedState(NamedTuple):
    """What is known of the state file that an engine was loaded from.

    `resumed` says that it is the --save-state file, and not the --load-state one. `log_format` is
    the version of its write log, or 0 if no server wrote it last.
    """

    resumed: bool
    log_format: int


def load_inputs(
    engine: Engine,
    inputs: ServerInputs,
    loaded: LoadedState | None,
    *,
    emit: Callable[[Output], object],
    will_be_saved: bool,
    take_edges: Callable[[EdgeList], object] = lambda _: None,
) -> None:
    """Apply the settings, and the rows of the files that the graph has not taken before.

    `loaded` is None for a new engine. If the engine `will_be_saved`, the rows are recorded for the
    next start. `take_edges` is given all the files' edges, new or not.

    Raises `InputError` for a new positive class that none of the graph's labels has.
    """
    saved_positive = settings_of(engine, inputs.graph).positive
    set_up(engine, inputs.overrides, restored=loaded is not None, graph=inputs.graph)
    _load_files(engine, inputs, loaded, emit, will_be_saved, take_edges)
    state = engine.graphs.get(inputs.graph)
    if state is not None and state.graph.settings.positive != saved_positive:
        _check_positive(state.graph)


def _check_positive(graph: LabelledGraph) -> None:
    """A graph that has no labels yet may have any positive class."""
    positive = graph.settings.positive
    if positive is not None and graph.classes and positive not in graph.classes:
        classes = brief(", ".join(graph.classes), 200)
        raise InputError(f"no label is {brief(positive)}; the classes are {classes}")


def _load_files(
    engine: Engine,
    inputs: ServerInputs,
    loaded: LoadedState | None,
    emit: Callable[[Output], object],
    will_be_saved: bool,
    take_edges: Callable[[EdgeList], object],
) -> None:
    graph = inputs.graph
    say = inputs.reporter.say
    if not inputs.files.paths:
        return
    if graph in engine.deleted:
        say(f"graph {brief(graph)} was deleted, so its files are not read; --graph names a new one")
        return

    dataset = read_for_graph(engine, graph, inputs.files, say)
    take_edges(dataset.edges)
    if loaded is not None and graph in engine.graphs:
        new_part = _new_part(dataset, engine.graphs[graph], loaded, say)
        if new_part.edges.ids or new_part.labels or new_part.features:
            learn_dataset(engine, new_part, graph, inputs.reporter, emit=emit)
        return

    learn_dataset(engine, dataset, graph, inputs.reporter, emit=emit)
    if will_be_saved and graph in engine.graphs:
        state = engine.graphs[graph]
        new_rows.take_new_rows(dataset, intake.of(state), state.graph.settings)
        intake.of(state)[intake.SERVED] = intake.TakenRows()


def _new_part(
    dataset: Dataset, state: GraphState, loaded: LoadedState, say: Callable[[str], None]
) -> Dataset:
    """The rows of a dataset that a saved graph is to take."""
    graph = state.graph
    taken = intake.of(state)
    # Both are read before this dataset is added to `taken`.
    may_hold_verdicts = bool(loaded.log_format) or intake.SERVED in taken
    is_first_labels_file = not new_rows.has_taken_labels(taken)

    taken[intake.SERVED] = intake.TakenRows()
    new_part = new_rows.take_new_rows(dataset, taken, graph.settings)

    lacks_intake = loaded.log_format == _LOG_FORMAT_WITHOUT_INTAKE
    if lacks_intake and loaded.resumed:  # that server read these files when it first started
        new_part = Dataset(EdgeList.of(()))
    elif lacks_intake:
        new_part = new_rows.without_existing_edges(new_part, graph)

    # A first labels file may be older than the verdicts in the state, so it replaces no label.
    # Labels that change are observations, which replace nothing.
    are_new_observations = graph.settings.labelling == "changing" and not lacks_intake
    if may_hold_verdicts and is_first_labels_file and not are_new_observations:
        offered = len(new_part.labels)
        new_part = new_rows.without_existing_labels(new_part, graph)
        left_out = offered - len(new_part.labels)
        if left_out:
            say(f"left out {count(left_out, 'label')}: the saved ones stand")

    edges = count(len(new_part.edges.sources), "edge")
    labels = count(len(new_part.labels), "label")
    features = count(len(new_part.features), "feature row")
    say(f"new since the saved state: {edges}, {labels} and {features}")
    return new_part
