"""Rankings, suggestions and reasons."""

import random

import networkx as nx
import pytest

from driving import Driven, connected_graph, regions
from rich_events import SETTINGS, rich_events
from stream_app.engine import Engine, ranking, snapshot
from stream_app.errors import EventError
from stream_app.events import Label, Query, Rank, Suggest


def half_labelled(size=200, *learners, **settings):
    graph = connected_graph(0, size)
    model = Driven(graph, *learners or ["auto"], positive="c1", **settings)
    truth = regions(graph, 0, 3)
    model.tell(
        **{vertex: truth[vertex] for vertex in random.Random(0).sample(sorted(graph), size // 5)}
    )
    return model, graph


@pytest.mark.parametrize("learner", ["auto", "spine", "harmonic"])
def test_a_ranking_is_the_top_of_a_query_for_every_open_vertex(learner):
    model, graph = half_labelled(200, learner)
    answers = [model.ask(vertex) for vertex in graph]
    expected = sorted(
        ((a.vertex, a.score) for a in answers if a.basis != "known"),
        key=lambda pair: (-pair[1], pair[0]),
    )
    assert model.engine.apply(Rank(30))[0].vertices == expected[:30]


@pytest.mark.slow
def test_a_search_finds_nearly_all_that_a_scan_does(monkeypatch):
    monkeypatch.setattr(ranking, "FULL_SCAN", 3000)  # the search scores a quarter of the open ones
    model, _ = half_labelled(5 * ranking.FULL_SCAN)
    searched = model.engine.look_up(Rank(100)).vertices
    monkeypatch.setattr(ranking, "FULL_SCAN", 10**9)
    assert len(set(searched) & set(model.engine.look_up(Rank(100)).vertices)) >= 95


def test_a_ranking_needs_a_class():
    with pytest.raises(EventError, match="needs a class"):
        Driven("a-b").engine.apply(Rank())


@pytest.mark.parametrize("kind", SETTINGS)
def test_looking_changes_nothing(kind):
    asked = Engine()
    left = Engine()
    for number, event in enumerate(rich_events(kind, 2, 150)):
        assert asked.apply(event) == left.apply(event)
        for question in (Query(f"v{number % 24}", explain=True), Rank(3), Suggest(2)):
            asked.look_up(question)
    assert snapshot.dump(asked) == snapshot.dump(left)


def test_suggestions_are_open_and_spread_over_what_no_label_covers():
    paths = nx.union_all(nx.path_graph([f"{letter}{k}" for k in range(40)]) for letter in "abcd")
    model = Driven(paths, "auto")
    model.tell(a20="x")
    assert sorted(vertex[0] for vertex in model.engine.apply(Suggest(3))[0].vertices) == [
        "b",
        "c",
        "d",
    ]
    assert len(set(model.engine.apply(Suggest(1000))[0].vertices)) == 159


@pytest.mark.parametrize("kind", SETTINGS)
def test_the_parts_add_up_and_the_paths_are_real(kind):
    engine = Engine()
    parts = set()
    for number, event in enumerate(rich_events(kind, 4, 400)):
        engine.apply(event)
        answer = engine.look_up(Query(f"v{number % 24}", explain=True))
        graph = engine.graphs["default"].graph
        if answer.reasons:
            assert sum(answer.reasons.parts.values()) == pytest.approx(answer.score)
            parts |= answer.reasons.parts.keys()
            for source in answer.reasons.sources:
                path = [graph.index[name] for name in source.path]
                assert (source.path[0], source.path[-1]) == (answer.vertex, source.vertex)
                assert all(map(graph.adjacency.has_edge, path, path[1:]))
    assert parts >= {"prior", "graph", "features", *["time"] * (kind == "changing")}


@pytest.mark.parametrize("labelling", ["fixed", "changing", "positive-only"])
def test_removing_the_top_reason_lowers_the_score(labelling):
    model, _ = half_labelled(400, labelling=labelling)
    saved = snapshot.dump(model.engine)
    for vertex, score in model.engine.look_up(Rank(20)).vertices:
        engine = snapshot.load(saved)
        engine.apply(
            Label(engine.look_up(Query(vertex, explain=True)).reasons.sources[0].vertex, None)
        )
        assert engine.look_up(Query(vertex)).score < score
