"""Reading a vertex's partners in each channel, and their labels, within a budget.

A *partner* in a channel is a neighbour with which the vertex has interacted that way. A *peer* has
a partner in common with the vertex, in the same channel: another payer of the same shop.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.walk import openness

EDGES_READ = 256  # of the vertex's own, evenly spaced
PARTNERS_OPENED = 32  # whose edges are read for peers
EDGES_PER_PARTNER = 32

_ONE = np.uint64(1)


class PartnerCounts(NamedTuple):
    """Sums for each channel and each of some rows, with a last row for the unlabelled.

    `partners` counts the partners read, and `weights` adds up their edges' weights. `peers` counts
    the peers read, so that one partner gives at most the root of their number.
    """

    partners: Floats
    weights: Floats
    peers: Floats


@tight
def has_channel(channels: int, channel: int) -> bool:
    return (np.uint64(channels) >> np.uint64(channel)) & _ONE == _ONE


@tight
def spaced_edge(graph: GraphArrays, vertex: int, k: int, count: int) -> int:
    """The k-th of so many evenly spaced edges of a vertex."""
    return graph.rows[vertex, START] + k * graph.rows[vertex, DEGREE] // count


@kernel
def count_partners(graph: GraphArrays, vertex: int, channels: int) -> tuple[Floats, Floats]:
    """A vertex's partners in each channel, and those that are partners in both directions."""
    partners = np.zeros(channels)
    mutual = np.zeros(channels)
    degree = graph.rows[vertex, DEGREE]
    count = min(degree, EDGES_READ)
    for k in range(count):
        own = graph.channels[spaced_edge(graph, vertex, k, count)]
        for channel in range(channels):
            if has_channel(own, channel):
                partners[channel] += degree / count
                mutual[channel] += degree / count * has_channel(own, channel ^ 1)
    return partners, mutual


@kernel
def count_labels(
    graph: GraphArrays, vertex: int, hidden: int, channels: int, row_of: Ints, rows: int
) -> PartnerCounts:
    """Count partners and peers by the row of their class. A row of -1 is the last of `rows`."""
    sums = np.zeros((3, channels, rows + 1))
    counts = PartnerCounts(sums[0], sums[1], sums[2])
    count = min(graph.rows[vertex, DEGREE], EDGES_READ)
    opened_every = (count - 1) // PARTNERS_OPENED + 1
    for k in range(count):
        edge = spaced_edge(graph, vertex, k, count)
        partner = graph.targets[edge]
        row = _row_of_vertex(graph, partner, hidden, row_of, rows)
        for channel in range(channels):
            if has_channel(graph.channels[edge], channel):
                # A rare channel's first partner is opened even where the spacing would pass it.
                is_first = _total(counts.partners[channel]) == 0
                counts.partners[channel, row] += 1
                counts.weights[channel, row] += min(graph.weights[edge], 1e150)
                if is_first or k % opened_every == 0:
                    peers = counts.peers[channel]
                    _count_peers(graph, vertex, hidden, partner, channel, row_of, peers)
    return counts


@tight
def _count_peers(
    graph: GraphArrays,
    vertex: int,
    hidden: int,
    partner: int,
    channel: int,
    row_of: Ints,
    peers: Floats,
) -> None:
    count = min(graph.rows[partner, DEGREE], EDGES_PER_PARTNER)
    share = openness(graph, partner) / np.sqrt(count)
    for k in range(count):
        edge = spaced_edge(graph, partner, k, count)
        peer = graph.targets[edge]
        if peer != vertex and has_channel(graph.channels[edge], channel ^ 1):
            peers[_row_of_vertex(graph, peer, hidden, row_of, len(peers) - 1)] += share


@tight
def _row_of_vertex(graph: GraphArrays, vertex: int, hidden: int, row_of: Ints, rows: int) -> int:
    label = graph.labels[vertex]
    if label < 0 or vertex == hidden:
        return rows
    return row_of[label] if row_of[label] >= 0 else rows - 1


@tight
def _total(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
