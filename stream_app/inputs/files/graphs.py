"""Read a graph from files of any format, and report what was read, merged and dropped."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from stream_app.errors import EventError, InputError, brief
from stream_app.graph.activity import Activity
from stream_app.graph.edges import Dataset, EdgeList, Interactions
from stream_app.inputs import edge_rows
from stream_app.inputs.files import weights
from stream_app.inputs.files.columns_in_memory import Columns, Source, Sources
from stream_app.inputs.files.end_kinds import with_kinds
from stream_app.inputs.files.graph_formats import READERS, format_of
from stream_app.inputs.files.listing import GraphOptions, Listing
from stream_app.inputs.files.source import Say, each, name_of, parts
from stream_app.inputs.files.summary import count, examples
from stream_app.inputs.files.times import time_order

_MEANINGS = {
    "ignored": "unweighted",
    "similarities": "weighted",
    "lengths": "weighted by 1 / length",
}


def read_graph(files: Sources, options: GraphOptions, say: Say) -> Dataset:
    """Read a simple undirected graph, or interactions, which keep their direction and repeats.

    With `options.timed`, repeated edges stay too. Rows that have times come in time order.
    """
    paths: list[Source] = []
    for given in each(files):
        # A folder of tables is read as one table. Any other folder is read a file at a time.
        if isinstance(given, Columns) or _format(given, options) == "table":
            paths.append(given)
        else:
            paths += parts(given)
    listings = [_read_listing(path, options, say) for path in paths]
    meanings = [listing.weights for listing in listings]
    edges = edge_rows.concatenated([listing.edges for listing in listings])
    labels = [row for listing in listings for row in listing.labels]
    timed = [listing.times for listing in listings if listing.times is not None]
    if 0 < len(timed) < len(paths):
        raise InputError(
            f"{name_of(files)}: some of the files have times and some have none; "
            "give each a time column"
        )
    if len(set(meanings)) > 1:
        say(
            f"warning: {name_of(files)}: the files are not weighted alike; "
            "an edge without a weight has a weight of 1"
        )
    del listings  # merging needs the room
    meaning = max(meanings)  # "similarities" before "lengths" before "ignored"
    if edges.interactions is not None:
        edges = _in_time_order(edges, edges.interactions, name_of(files))
        assert edges.interactions is not None
        say(f"{name_of(files)}: {_about_interactions(edges, edges.interactions, meaning)}")
        return Dataset(edges, labels, edge_times=edges.interactions.times if timed else None)

    listed = len(edges.sources)
    times = None
    if timed:
        times = np.concatenate(timed)
        order = times.argsort(kind="stable")
        edges = edge_rows.select(edges, order)
        times = times[order][edges.sources != edges.targets]
    edges = weights.without_loops(edges)
    without_loops = len(edges.sources)
    if not timed:
        edges = weights.merged(edges, options.summed)
    kept = len(edges.sources)

    said = [f"{_about_vertices(edges)} and {count(kept, 'edge')}, {_MEANINGS[meaning]}"]
    if without_loops > kept:
        merged = f"merged {count(without_loops - kept, 'repeated edge')}"
        if options.summed:
            merged += ", adding their weights"
        elif meaning != "ignored":
            merged += ", keeping the largest weight"
        said.append(merged)
    if listed > without_loops:
        said.append(f"dropped {count(listed - without_loops, 'loop')}")
    say(f"{name_of(files)}: {'; '.join(said)}")
    return Dataset(edges, labels, edge_times=times)


def _in_time_order(edges: EdgeList, interactions: Interactions, name: str) -> EdgeList:
    """Sort interactions, and check their names, which several files may have taken past a limit."""
    times = interactions.times
    order = np.arange(len(edges.sources)) if times is None else time_order(times)
    try:
        Activity().check(interactions.relations, interactions.feature_names)
    except EventError as error:
        raise InputError(f"{name}: {error}") from None
    return edge_rows.select(edges, order)


def _about_vertices(edges: EdgeList) -> str:
    vertices = count(len(edges.ids), "vertex")
    kinds = [f"{len(places):,} of kind {brief(kind)}" for kind, places in edges.kinds.items()]
    return f"{vertices} ({brief(', '.join(kinds), 200)})" if kinds else vertices


def _about_interactions(edges: EdgeList, interactions: Interactions, meaning: str) -> str:
    rows = count(len(edges.sources), "interaction")
    said = f"{_about_vertices(edges)} and {rows} from source to target, {_MEANINGS[meaning]}"
    relations = [relation for relation in interactions.relations if relation]
    if relations:
        said += f"; {count(len(relations), 'relation')} ({examples(relations)})"
    return said


def _format(path: Source, options: GraphOptions) -> str:
    if isinstance(path, Columns):
        return "table"
    return options.format or format_of(parts(path)[0])


def _read_listing(path: Source, options: GraphOptions, say: Say) -> Listing:
    """One file's listing, with similarities for weights."""
    name = name_of(path)
    kind = _format(path, options)
    if kind in ("mtx", "dimacs") and options.timed:
        raise InputError(f"{name}: time order needs an edge list with a time column")
    if kind in ("mtx", "dimacs") and (options.label_attribute or options.id_attribute):
        raise InputError(f"{name} has no vertex attributes; give its labels with --labels FILE")
    if kind in ("mtx", "dimacs") and options.describes_interactions:
        raise InputError(f"{name} has no edge attributes, so it has no relations or edge features")
    module, function = READERS[kind]
    read = getattr(import_module(f"stream_app.inputs.files.{module}"), function)
    listing: Listing = read(path, options)
    meaning = "ignored" if listing.weights == "ignored" else options.weights or listing.weights
    if options.weights == "lengths" and meaning == "ignored":
        raise InputError(
            f"{name}: found no weights to take as lengths; name them with --weight-column"
        )
    for warning in listing.warnings:
        say(f"warning: {name}: {warning}")
    edges = listing.edges
    if options.directed:
        edges = replace(edges, interactions=edge_rows.as_interactions(edges))
    edges = weights.similarities(edges, meaning, listing.where)
    say(f"{name}: {listing.how}")
    checked = replace(listing, edges=edges, where=lambda _: name, weights=meaning)
    return with_kinds(checked, options, name)
