"""Read a graph from files of any format, and report what was read, merged and dropped."""

from importlib import import_module

import numpy as np

from stream_app.errors import InputError
from stream_app.formats import weights
from stream_app.formats.kinds import READERS, format_of
from stream_app.formats.listing import GraphOptions, Listing
from stream_app.formats.source import File, Files, Say, each, name_of, parts
from stream_app.formats.summary import count
from stream_app.graph.edges import Dataset, EdgeList

_MEANINGS = {"ignored": "unweighted", "similarities": "weighted", "lengths": "weighted by 1 / length"}


def read_graph(files: Files, options: GraphOptions, say: Say) -> Dataset:
    """Read a simple undirected graph. With `options.timed`, repeated edges stay, and all are in order of time."""
    paths = [path for given in each(files) for path in ([given] if _kind(given, options) == "table" else parts(given))]
    listings = [_checked(path, options, say) for path in paths]
    meanings = [listing.weights for listing in listings]
    edges, labels = _joined([listing.edges for listing in listings]), [row for one in listings for row in one.labels]
    timed = [listing.times for listing in listings if listing.times is not None]
    if 0 < len(timed) < len(paths):
        raise InputError(f"{name_of(files)}: some of the files have times and some have none; give each a time column")
    if len(set(meanings)) > 1:
        say(f"warning: {name_of(files)}: the files are not weighted alike; an edge without a weight has a weight of 1")
    del listings  # merging needs the room
    listed, times = len(edges.sources), None
    if timed:
        order = (times := np.concatenate(timed)).argsort(kind="stable")
        edges = weights.select(edges, order)
        times = times[order][edges.sources != edges.targets]
    edges = weights.without_loops(edges)
    proper = len(edges.sources)
    if not timed:
        edges = weights.merged(edges, options.summed)
    kept = len(edges.sources)

    meaning = max(meanings)
    said = [f"{count(len(edges.ids), 'vertex')} and {count(kept, 'edge')}, {_MEANINGS[meaning]}"]
    if proper > kept:
        how = ", adding their weights" if options.summed else ", keeping the largest weight" * (meaning != "ignored")
        said.append(f"merged {count(proper - kept, 'repeated edge')}{how}")
    if listed > proper:
        said.append(f"dropped {count(listed - proper, 'loop')}")
    say(f"{name_of(files)}: {'; '.join(said)}")
    return Dataset(edges, labels, edge_times=times)


def _kind(path: File, options: GraphOptions) -> str:
    return options.format or format_of(parts(path)[0])


def _checked(path: File, options: GraphOptions, say: Say) -> Listing:
    """One file's listing, with similarities for weights."""
    name, kind = name_of(path), _kind(path, options)
    if kind in ("mtx", "dimacs") and options.timed:
        raise InputError(f"{name}: time order needs an edge list with a time column")
    if kind in ("mtx", "dimacs") and (options.label_attribute or options.id_attribute):
        raise InputError(f"{name} has no vertex attributes; give its labels with --labels FILE")
    module, function = READERS[kind]
    listing: Listing = getattr(import_module(f"stream_app.formats.{module}"), function)(path, options)
    meaning = "ignored" if listing.weights == "ignored" else options.weights or listing.weights
    if options.weights == "lengths" and meaning == "ignored":
        raise InputError(f"{name}: found no weights to take as lengths; name them with --weight-column")
    for warning in listing.warnings:
        say(f"warning: {name}: {warning}")
    edges = weights.similarities(listing.edges, meaning, listing.where)
    say(f"{name}: {listing.how}")
    return Listing(edges, listing.how, lambda _: name, meaning, listing.labels, listing.times)


def _joined(lists: list[EdgeList]) -> EdgeList:
    if len(lists) == 1:
        return lists[0]
    index: dict[str, int] = {}
    slots = [np.array([index.setdefault(vertex, len(index)) for vertex in edges.ids], np.int32) for edges in lists]
    sources = np.concatenate([own[edges.sources] for own, edges in zip(slots, lists, strict=True)])
    targets = np.concatenate([own[edges.targets] for own, edges in zip(slots, lists, strict=True)])
    return EdgeList(list(index), sources, targets, np.concatenate([edges.weights for edges in lists]))
