"""The vertices that a fit is planned on."""

import networkx as nx
import numpy as np
import pytest

from driving import Driven
from stream_app.events import GraphUpdate
from stream_app.learners.auto.training import sampling


def test_a_large_graph_is_surveyed_by_a_fair_sample_of_its_vertices_without_a_kind(monkeypatch):
    model = Driven(nx.relabel_nodes(nx.path_graph(3000), str), "spine")
    devices = [f"device:{number}" for number in range(1000)]
    gone = [str(number) for number in range(0, 3000, 3)]
    model.engine.apply(GraphUpdate(kinds={"device": devices}, remove_vertices=gone))
    graph = model.graph
    everyone, stands_for = sampling.surveyed(graph)
    assert (len(everyone), stands_for) == (2000, 1)

    monkeypatch.setattr(sampling, "_MOST_SURVEYED", 1000)
    some, stands_for = sampling.surveyed(graph)
    assert len(some) <= 1000
    assert (np.diff(some) > 0).all()
    assert np.isin(some, everyone).all()
    assert stands_for * len(some) == pytest.approx(2000, rel=0.1)
