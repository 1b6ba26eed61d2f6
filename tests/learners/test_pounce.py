import copy
import random
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from driving import Driven, connected_graph, regions
from stream_app.errors import SnapshotError
from stream_app.evaluation.random_events import random_events
from stream_app.events import Query
from stream_app.graph import resistance
from stream_app.learners import pounce
from stream_app.learners.pounce import Pounce


@pytest.fixture
def filling_in(monkeypatch):
    """Treat every graph as a social one."""
    monkeypatch.setattr(resistance, "factors_well", lambda *_: False)


def tell(learner, name, label):
    vertex = learner.graph.index[name]
    label = learner.graph.class_of(label)
    learner.learn(vertex, label, True)
    learner.graph.set_label(vertex, label)


def answers(learner):
    graph = learner.graph
    open_ = [
        v for v in graph.index.values() if graph.labels[v] < 0 and graph.spine.reaches_label(v)
    ]
    return {graph.names[v]: graph.classes[learner.predict(v).label] for v in open_}


def taught(kind, seed=0, size=60, share=0.5):
    network = connected_graph(seed, size, weighted=True)
    learner = kind(Driven(network).graph)
    labels = regions(network, seed, 4)
    for name in random.Random(seed).sample(sorted(labels), int(share * size)):
        tell(learner, name, labels[name])
    return learner


def plain(state):
    if isinstance(state, dict):
        return {key: plain(value) for key, value in state.items()}
    if isinstance(state, list | tuple):
        return [plain(value) for value in state]
    return state.tolist() if isinstance(state, np.ndarray) else state


@pytest.mark.parametrize("large", [4, 256])
@pytest.mark.parametrize("seed", range(3))
def test_queries_change_nothing_and_neither_does_a_restore_at_any_event(
    seed, large, monkeypatch, request
):
    monkeypatch.setattr(pounce, "_LARGE", large)
    if seed == 0:
        request.getfixturevalue("filling_in")
    asked = Driven("", "pounce")
    quiet = Driven("", "pounce")
    for event in random_events(seed, 200):
        if isinstance(event, Query):
            continue
        asked.engine.apply(event)
        quiet.engine.apply(event)
        first, second = (
            model.engine.graphs["default"].trials.learners["pounce"] for model in (asked, quiet)
        )
        restored = Pounce(quiet.graph)
        restored.restore(copy.deepcopy(second.state()))
        assert answers(first) == answers(restored)
        assert plain(first.state()) == plain(second.state()) == plain(restored.state())


def test_what_is_frozen_does_not_pile_up_as_components_join_and_split():
    model = Driven(" ".join(f"v{k}-v{k + 1}" for k in range(2000)), "pounce")
    draw = random.Random(0)
    for step in range(100):
        k = draw.randrange(2000)
        edge = f"v{k}-v{k + 1}"
        model.remove(edge)
        model.tell(**{f"v{k}": "x", f"v{k + 1}": "x"})
        if step % 4:
            model.add(edge)
        state = model.engine.graphs["default"].trials.learners["pounce"].state()
        assert sum(len(component["vertices"]) for component in state["components"]) <= 2 * 2001


def test_a_large_component_is_not_frozen_again_for_each_query_between_updates(monkeypatch):
    model = Driven(nx.path_graph(list(map(str, range(1000)))), "pounce")
    networks = []
    model.tell(**{"0": "x", "999": "y"})
    model.remove("499-500")
    monkeypatch.setattr(
        "stream_app.learners.pounce_frozen.network", lambda *given: networks.append(given)
    )
    for k in range(10):
        model.add(f"{k}-{k + 2}")
        assert (model.ask("100").label, model.ask("900").label) == ("x", "y")
    assert not networks


def test_a_class_that_leaves_takes_its_memory_with_it_and_changes_no_answer():
    learner = taught(Pounce)
    graph = learner.graph
    for vertex in np.flatnonzero(graph.labels == 1).tolist():
        learner.forget(vertex)
        graph.clear_label(vertex)
    before = answers(learner)
    learner.class_leaving(1)
    [state] = [component["pounce"] for component in learner.state()["components"]]
    assert (state["classes"], len(state["w"]), answers(learner)) == ([0, 2, 3], 3, before)
    for vertex in np.flatnonzero(graph.labels == 3).tolist():
        learner.forget(vertex)
        graph.clear_label(vertex)
    assert set(answers(learner).values()) == {graph.classes[0], graph.classes[2]}


def alter(state, draw):
    """Change one number somewhere in a state."""
    while True:
        key = draw.choice(list(state) if isinstance(state, dict) else range(len(state)))
        if not isinstance(state[key], dict | list | tuple):
            break
        state[key] = list(state[key]) if isinstance(state[key], tuple) else state[key]
        state = state[key]
    value = draw.choice([-1, 0, 1, 7, 59, 2**30])
    if isinstance(state[key], np.ndarray):
        state[key].flat[draw.randrange(state[key].size)] = value
    else:
        state[key] = value


@pytest.mark.parametrize("social", [False, True])
def test_an_altered_state_is_refused_or_sound(social, request):
    if social:
        request.getfixturevalue("filling_in")
    learner = taught(Pounce)
    draw = random.Random(0)
    refused = 0
    for _ in range(150):
        graph = copy.deepcopy(learner.graph)
        state = copy.deepcopy(learner.state())
        alter(state["components"][0], draw)
        restored = Pounce(graph)
        try:
            restored.restore(state)
        except SnapshotError:
            refused += 1
            continue
        for vertex in graph.labelled()[:5]:
            restored.forget(vertex)
            graph.clear_label(vertex)
        for name in list(answers(restored))[:5]:
            tell(restored, name, "c0")
    assert 75 < refused < 150


@pytest.mark.slow
@pytest.mark.usefixtures("filling_in")
@pytest.mark.parametrize("spread", [0, 7], ids=["equal weights", "weights of every size"])
def test_the_approximate_kernel_is_symmetric_and_close_to_the_exact_one(spread):
    network = nx.relabel_nodes(nx.barabasi_albert_graph(200, 4, seed=0), str)
    draw = random.Random(0)
    nx.set_edge_attributes(
        network, {edge: 10 ** draw.uniform(-spread, spread) for edge in network.edges}, "weight"
    )
    graph = Driven(network).graph
    laplacian = resistance.network(graph, graph.spine.component(0), with_tree=True, exact=False)[1]
    kernel = np.array([laplacian.potentials(vertex) for vertex in range(len(laplacian))])
    assert kernel == pytest.approx(kernel.T, rel=1e-6)
    state = laplacian.state()
    matrix = np.diag(state["diagonal"])
    matrix[np.repeat(np.arange(len(matrix)), np.diff(state["offsets"])), state["targets"]] = -state[
        "weights"
    ]
    stretch = np.linalg.eigvals(kernel @ matrix).real
    assert 0.2 < stretch.min() < 0.99
    assert 1.01 < stretch.max() < 5


def test_the_approximate_kernel_is_the_same_in_every_process():
    program = """
import networkx, numpy
from stream_app.graph.laplacian import Laplacian
links = networkx.to_scipy_sparse_array(networkx.barabasi_albert_graph(300, 4, seed=0), dtype=float)
diagonal = links.sum(axis=1) + (numpy.arange(300) == 0)
laplacian = Laplacian(links.indptr, links.indices, links.data, diagonal, "approximate")
print(laplacian.potentials(7).tobytes().hex())
"""
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert first == second
