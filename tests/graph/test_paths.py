import networkx as nx
import pytest

from stream_app.graph.edges import Dataset, EdgeList
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.paths import short_path


def finder(network):
    graph = LabelledGraph.of(
        Dataset(EdgeList.of([(str(a), str(b), 1.0) for a, b in network.edges]))
    )

    def path(start, end):
        found = short_path(
            graph.adjacency.rows,
            graph.adjacency.targets,
            graph.index[str(start)],
            graph.index[str(end)],
        )
        return [int(graph.names[vertex]) for vertex in found]

    return path


@pytest.mark.parametrize("seed", range(5))
def test_a_path_is_a_shortest_one_or_there_is_none(seed):
    network = nx.Graph(nx.gnm_random_graph(200, 180 + 100 * seed, seed).edges)
    path = finder(network)
    for start in list(network)[:10]:
        hops = nx.shortest_path_length(network, start)
        for end in network:
            found = path(start, end)
            assert len(found) == hops.get(end, -1) + 1
            assert not found or (
                (found[0], found[-1]) == (start, end) and nx.is_path(network, found)
            )


def test_two_joined_hubs_are_crossed():
    network = nx.Graph([(leaf % 2, leaf) for leaf in range(2, 20_000)] + [(0, 1)])
    assert finder(network)(19_998, 19_999) == [19_998, 0, 1, 19_999]


def test_the_search_gives_up_on_a_far_vertex():
    path = finder(nx.path_graph(10_000))
    assert (path(0, 1000), path(0, 9999)) == (list(range(1001)), [])
