"""Bringing an engine to the state that the flags describe: a state file, and files whose labels are history."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import structs

from stream_app.cli.inputs import add_graph_arguments, load_dataset
from stream_app.cli.settings import add_learner_arguments, configure, defaults, has_settings, local_limits
from stream_app.cli.stream import say_warnings, warn_if_slow
from stream_app.cli.terminal import progress
from stream_app.errors import EventError, InputError, brief
from stream_app.events import DEFAULT_GRAPH, Defaults, Output, Rejected

if TYPE_CHECKING:
    from stream_app.engine import Engine
    from stream_app.graph.edges import Dataset


def add_history_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--load-state", metavar="FILE", help="begin with a saved state")
    add_learner_arguments(parser)
    add_graph_arguments(parser)


def has_files(args: argparse.Namespace) -> bool:
    return (args.edges, args.points, args.labels, args.features) != (None, None, None, None)


def set_up(engine: "Engine", args: argparse.Namespace, restored: bool, graph: str = DEFAULT_GRAPH) -> None:
    """Give an engine, new or restored, what the flags ask for. Files are then read as a saved graph's settings need."""
    if not restored:
        engine.apply(structs.replace(defaults(args), limits=local_limits(args)))
        return
    flags, was = configure(args, graph, shared=False), engine.defaults
    if args.learner or args.window or args.limit or has_settings(args):
        learners, window = flags.learners or was.learners, flags.window or was.window
        settings = flags.over(engine.graphs[graph].graph.settings if graph in engine.graphs else was.settings)
        engine.apply(Defaults(learners=learners, window=window, limits=local_limits(args), settings=settings))
    for name, state in engine.graphs.items():
        now = list(state.trials.learners), state.trials.window, state.graph.settings, state.limits
        limits = structs.replace(state.limits, **flags.limits or {})
        if now != (flags.learners or now[0], flags.window or now[1], flags.over(now[2]), limits):
            engine.apply(structs.replace(flags, graph=name))
        if name == graph:
            for setting in ("labelling", "repeated_edges", "edge_lifetime"):
                setattr(args, setting, getattr(state.graph.settings, setting))


def learn_files(engine: "Engine", args: argparse.Namespace, graph: str, emit: Callable[[Output], object]) -> None:
    if has_files(args):
        learn(engine, load_dataset(args, needs_graph=graph not in engine.graphs), graph, 0, emit)


def learn(engine: "Engine", dataset: "Dataset", graph: str, seed: int, emit: Callable[[Output], object]) -> None:
    """Give a graph a dataset. Labels that stay and have no times are shuffled, so their order does not matter."""
    from stream_app.replay.orders import shuffled
    from stream_app.replay.run import replay
    from stream_app.replay.steps import dataset_steps

    def check(output: Output) -> None:
        if type(output) is Rejected:
            raise EventError(f"{output.where}: {output.reason}")
        emit(output)

    settings = engine.graphs[graph].graph.settings if graph in engine.graphs else engine.defaults.settings
    if dataset.label_times is None and settings.labelling != "changing":
        dataset = replace(dataset, labels=shuffled(list(dict(dataset.labels).items()), seed))
    warn_if_slow(engine.defaults.learners, len(dataset.edges.ids))
    total = len(dataset.labels) + len(dataset.features) + (1 if dataset.edge_times is None else len(dataset.edge_times))
    with progress("learning", total) as advance:
        replay(engine, (advance(1) or step for step in dataset_steps(dataset, graph, history=True)), check)
    say_warnings(engine.warnings(graph), bool(dataset.features))


def chosen_graph(engine: "Engine", name: str | None) -> str:
    """The graph named, or the only one."""
    name = name if name is not None else next(iter(engine.graphs)) if len(engine.graphs) == 1 else DEFAULT_GRAPH
    if name not in engine.graphs:
        held = brief(", ".join(engine.graphs), 200) or "none"
        raise InputError(f"there is no graph named {brief(name)}; pass --graph with one of those there are: {held}")
    return name
