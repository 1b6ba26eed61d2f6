"""Teach one of an engine's graphs from files. The labels are history: they teach, unscored."""

from collections.abc import Callable, Iterable, Iterator

from stream_app.engine import Engine
from stream_app.engine.applying import replay
from stream_app.errors import EventError
from stream_app.events import DEFAULT_GRAPH, Configure, Output, Rejected, Settings
from stream_app.graph.edges import Dataset, Step
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.inputs.files.source import Say
from stream_app.inputs.orders import shuffled_history
from stream_app.inputs.reporting import Advance, Reporter
from stream_app.inputs.run_warnings import say_engine_warnings, warn_if_slow
from stream_app.inputs.steps import dataset_steps
from stream_app.inputs.streams import count_steps
from stream_app.state.configuration import Overrides, choose_graph, context_of, set_up, settings_of


def read_for_graph(engine: Engine, graph: str, files: DatasetFiles, say: Say) -> Dataset:
    """Read files as the graph's settings require. If the graph exists, labels may come alone."""
    return files.read(context_of(engine, graph), say, needs_graph=graph not in engine.graphs)


def read_for_new_graph(
    files: DatasetFiles, overrides: Overrides, say: Say, *, timed: bool = False
) -> tuple[Dataset, Settings]:
    """Read files, and return them with the graph's settings, whose positive class they may give."""
    context = overrides.as_context()
    dataset = files.read(context, say, timed=timed)
    positive = context.infer_positive(dataset.sole_class(), say)
    return dataset, overrides.with_positive(positive).as_settings()


def learn_dataset(
    engine: Engine,
    dataset: Dataset,
    graph: str,
    reporter: Reporter,
    *,
    emit: Callable[[Output], object] | None = None,
    seed: int = 0,
) -> None:
    """Give a graph a dataset, and `emit` the outputs. Raises `EventError` at a refused row.

    Unless labels change over time, they are shuffled with `seed`, so that the result depends on
    their times and not on the order of the rows.
    """

    def take_output(output: Output) -> None:
        if type(output) is Rejected:
            raise EventError(f"{output.where}: {output.reason}")
        if emit is not None:
            emit(output)

    positive = context_of(engine, graph).infer_positive(dataset.sole_class(), reporter.say)
    if positive is not None:
        engine.apply(Configure(positive=positive, graph=graph))
    if not settings_of(engine, graph).rules.labels_change:
        dataset = shuffled_history(dataset, seed)
    warn_if_slow(engine.defaults.learners, len(dataset.edges.ids), reporter.say)
    with reporter.progress("learning", count_steps(dataset, queries=False)) as advance:
        steps = dataset_steps(dataset, graph, history=True)
        replay(engine, with_progress(steps, advance), take_output)
    say_engine_warnings(engine.warnings(graph), reporter.say, leaks_reported=bool(dataset.features))


def prepare_graph(
    restored: Engine | None,
    graph: str | None,
    overrides: Overrides,
    files: DatasetFiles,
    reporter: Reporter,
    *,
    ranked_class: str | None = None,
) -> tuple[Engine, str]:
    """Make a graph ready to be asked: apply the overrides, and learn any files.

    Return the engine, which is new unless one is `restored`, and the graph's name.

    If the graph has no positive class, `ranked_class` serves as one, since its labels may be
    confirmed cases. A saved graph that knows several classes is left to answer as its server would.
    """
    if restored is None:
        engine = Engine()
        name = graph or DEFAULT_GRAPH
        overrides = overrides.with_positive(ranked_class)
    else:
        engine = restored
        name = choose_graph(engine, graph)
        saved = engine.graphs[name].graph
        if saved.settings.positive is None and saved.knows_one_class:
            overrides = overrides.with_positive(ranked_class)
    set_up(engine, overrides, restored=restored is not None, graph=name)
    if files.paths:
        learn_dataset(engine, read_for_graph(engine, name, files, reporter.say), name, reporter)
    return engine, name


def with_progress(steps: Iterable[Step], advance: Advance) -> Iterator[Step]:
    """The same steps, with each one counted once it has been taken."""
    for step in steps:
        yield step
        advance(1)
