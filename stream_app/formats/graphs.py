"""Read a graph from a file of any format, and report what was read, merged and dropped."""

from importlib import import_module

from stream_app.errors import InputError
from stream_app.formats import weights
from stream_app.formats.kinds import READERS, format_of
from stream_app.formats.listing import GraphOptions, Listing
from stream_app.formats.source import File, Say, name_of
from stream_app.formats.summary import count
from stream_app.graph.edges import Dataset


def read_graph(path: File, options: GraphOptions, say: Say) -> Dataset:
    """Read a simple undirected graph. With `options.timed`, repeated edges stay, and all are in order of time."""
    name = name_of(path)
    listing = _listing(path, options)
    meaning = "ignored" if listing.weights == "ignored" else options.weights or listing.weights
    if options.weights == "lengths" and meaning == "ignored":
        raise InputError(f"{name}: found no weights to take as lengths; name them with --weight-column")
    edges = weights.similarities(listing.edges, meaning, listing.where)
    times = listing.times
    if times is not None:
        order = times.argsort(kind="stable")
        edges, times = weights.select(edges, order), times[order]
        times = times[edges.sources != edges.targets]
    say(f"{name}: {listing.how}")
    labels, listed = listing.labels, len(edges.sources)
    del listing  # merging needs the room
    edges = weights.without_loops(edges)
    proper = len(edges.sources)
    if times is None:
        edges = weights.merged(edges, options.summed)
    kept = len(edges.sources)

    kind = {"ignored": "unweighted", "similarities": "weighted", "lengths": "weighted by 1 / length"}[meaning]
    parts = [f"{count(len(edges.ids), 'vertex')} and {count(kept, 'edge')}, {kind}"]
    if proper > kept:
        largest = (
            ", adding their weights" if options.summed else ", keeping the largest weight" * (meaning != "ignored")
        )
        parts.append(f"merged {count(proper - kept, 'repeated edge')}{largest}")
    if listed > proper:
        parts.append(f"dropped {count(listed - proper, 'loop')}")
    say(f"{name}: {'; '.join(parts)}")
    return Dataset(edges, labels, edge_times=times)


def _listing(path: File, options: GraphOptions) -> Listing:
    kind = options.format or format_of(path)
    if options.timed and kind != "table":
        raise InputError(f"{name_of(path)}: time order needs an edge list with a time column")
    if options.label_attribute is not None and kind not in ("graphml", "gml", "pajek"):
        raise InputError(f"{name_of(path)} has no vertex attributes for --label-attribute; pass --labels FILE")
    module, function = READERS[kind]
    return getattr(import_module(f"stream_app.formats.{module}"), function)(path, options)
