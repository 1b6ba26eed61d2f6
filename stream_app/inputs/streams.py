"""One stream of events from files: a dataset, then a file of events, then mapped records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from stream_app.errors import InputError
from stream_app.events import DEFAULT_GRAPH, Configure, Invalid, Query
from stream_app.graph.edges import Dataset, Step
from stream_app.inputs.dataset_files import DatasetFiles
from stream_app.inputs.files.events import read_events
from stream_app.inputs.files.source import Say
from stream_app.inputs.graph_context import GraphContext
from stream_app.inputs.orders import shuffled_trials
from stream_app.inputs.steps import dataset_steps, timed_steps

if TYPE_CHECKING:
    from stream_app.inputs.records.mapper import Mapped
    from stream_app.inputs.records.registry import Registry


@dataclass(frozen=True)
class StreamFiles:
    """The files of a stream, and the order of the dataset's trials.

    `records` pairs each topic with a file of its records, and `mapping` is the TOML file that turns
    them into events. `registry` has their Avro schemas. `shuffle` is a seed for the order of the
    label rows. With `timed`, the edges come one by one in time order. Each label comes `delay`
    queries late.
    """

    dataset: DatasetFiles = field(default_factory=DatasetFiles)
    events: str | None = None
    mapping: str | None = None
    records: Sequence[tuple[str, str]] = ()
    shuffle: int | None = None
    timed: bool = False
    delay: int = 0
    registry: "Registry | None" = None


class PeakSize(NamedTuple):
    """The most that a graph will hold. Zero means that it is not known."""

    vertices: int = 0
    edges: int = 0
    classes: int = 0


class Stream(NamedTuple):
    """Steps to apply. `total` is about how many there are, if that is known.

    `dataset` is there only if it was asked for, since otherwise it is freed as it is applied.
    """

    steps: Iterable[Step]
    total: int | None
    size: PeakSize = PeakSize()
    dataset: Dataset | None = None


def read_stream(
    files: StreamFiles,
    context: GraphContext,
    say: Say,
    *,
    graph: str = DEFAULT_GRAPH,
    queries: bool = True,
    history: bool = False,
    needs_graph: bool = True,
    keep_dataset: bool = False,
    fetch_context: Callable[[], GraphContext | None] | None = None,
) -> Stream:
    """Read the dataset now, and the events and records as the steps are taken.

    `graph`, `queries` and `history` apply to the dataset; events stay as they are. Without
    `needs_graph`, a label file may come alone.

    If all the labels are of one class, that class may become the positive one. For a graph that is
    held elsewhere, `fetch_context` is asked first; if it returns None, no class is inferred.
    """
    later_steps = _event_and_record_steps(files, say)
    if not files.dataset.paths:
        if later_steps is None:
            raise InputError(
                "give a graph (--edges FILE, --points FILE or --features FILE), or --events FILE"
            )
        if files.shuffle is not None or files.timed or files.delay:
            raise InputError(
                "--shuffle, --timed and --delay apply to a graph file; --events keeps its own order"
            )
        return Stream(later_steps, total=None)
    if files.events == "-" and "-" in files.dataset.paths:
        raise InputError("only one file can come from standard input")

    dataset = files.dataset.read(context, say, timed=files.timed, needs_graph=needs_graph)
    if files.shuffle is not None:
        if dataset.label_times is not None and not dataset.features_first:
            raise InputError("--shuffle does not go with labels that come in time order")
        dataset = shuffled_trials(dataset, files.shuffle)
    to_steps = timed_steps if files.timed else dataset_steps
    steps = to_steps(dataset, graph, files.delay, history)
    if not queries:
        steps = (step for step in steps if type(step[0]) is not Query)
    positive = _inferred_positive(dataset, context, fetch_context, say)
    if positive is not None:
        configure: Step = (Configure(positive=positive, graph=graph), "the labels' class")
        steps = chain([configure], steps)

    size = _peak_size(dataset, context)
    kept = dataset if keep_dataset else None
    if later_steps is not None:
        return Stream(chain(steps, later_steps), None, size, kept)
    return Stream(steps, count_steps(dataset, queries=queries and not history), size, kept)


def count_steps(dataset: Dataset, *, queries: bool) -> int:
    """About how many steps a dataset gives, with or without a query before each label."""
    edge_steps = 1 if dataset.edge_times is None else len(dataset.edge_times)
    steps_per_label = 2 if queries else 1
    return edge_steps + len(dataset.features) + steps_per_label * len(dataset.labels)


def _inferred_positive(
    dataset: Dataset,
    context: GraphContext,
    fetch_context: Callable[[], GraphContext | None] | None,
    say: Say,
) -> str | None:
    if context.positive is not None:
        return None
    sole_class = dataset.sole_class()
    if sole_class is None:
        return None
    current = context if fetch_context is None else fetch_context()
    return None if current is None else current.infer_positive(sole_class, say)


def _peak_size(dataset: Dataset, context: GraphContext) -> PeakSize:
    classes = len({label for _, label in dataset.labels})
    if context.edge_lifetime is not None and dataset.edge_times is not None:
        return PeakSize(classes=classes)  # edges expire, so the graph never holds them all
    return PeakSize(len(dataset.edges.ids), len(dataset.edges.sources), classes)


def _event_and_record_steps(files: StreamFiles, say: Say) -> Iterable[Step] | None:
    """None if neither is given. A missing events file or a bad mapping is refused at once."""
    parts: list[Iterable[Step]] = []
    if files.events is not None:
        if files.events != "-":
            Path(files.events).stat()
        parts.append(read_events(files.events, say))
    if files.mapping is not None or files.records:
        if files.mapping is None or not files.records:
            raise InputError("--sources FILE and --records TOPIC=FILE go together")
        # Avro and JMESPath are slow to load.
        from stream_app.inputs.records.files import outcomes
        from stream_app.inputs.records.mapping import load

        mapping = load(files.mapping, files.registry)
        parts.append(_record_steps(outcomes(mapping, files.records, say), say))
    return chain(*parts) if parts else None


def _record_steps(records: Iterable[tuple[str, str, "Mapped"]], say: Say) -> Iterator[Step]:
    filtered = 0
    for graph, where, mapped in records:
        if mapped.fault:
            yield Invalid(mapped.fault, graph=graph), f"{where} index 0"
        elif not mapped.events:
            filtered += 1
        for index, event in enumerate(mapped.events):
            yield event, f"{where} index {index}"
    if filtered:
        noun_and_verb = "record was" if filtered == 1 else "records were"
        say(f"{filtered:,} {noun_and_verb} filtered out")
