"""Graph updates, limits and deletion."""

import random

import pytest

from driving import Driven, connected_graph, parsed
from stream_app.engine import Engine, snapshot
from stream_app.errors import EventError
from stream_app.evaluation.random_events import random_events
from stream_app.events import (
    AbortUpdate,
    Configure,
    Defaults,
    DeleteGraph,
    Edge,
    GraphUpdate,
    Label,
    Limits,
    Query,
)


def limited(**limits):
    engine = Engine()
    engine.apply(Defaults(limits=Limits(**limits)))
    return engine


def test_removals_come_first_and_an_idle_update_gives_no_spine_record():
    model = Driven("a-b b-c")
    model.tell(b="x")
    [record] = model.engine.apply(GraphUpdate(parsed("a-b"), remove_vertices=["b"]))
    assert (record.vertices, record.edges, record.components, model.ask("b").label) == (
        3,
        1,
        2,
        None,
    )
    assert model.engine.apply(GraphUpdate(parsed("a-b c-c"), ["a"], parsed("p-q"), ["r"])) == []


def test_adding_an_edge_that_exists_sets_its_weight():
    model = Driven("a-x x-b", "neighbours")
    model.tell(a="1", b="2")
    for weight, label in ((5, "2"), (0.5, "1")):
        model.engine.apply(GraphUpdate([Edge("b", "x", weight)]))
        assert (model.ask("x").label, model.graph.edges) == (label, 2)


def test_pieces_are_held_and_applied_as_one_event():
    model = Driven("a-b")
    model.tell(a="x")
    assert model.engine.apply(GraphUpdate(parsed("b-c"), more=True)) == []
    assert model.ask("c").label is None
    [record] = model.engine.apply(GraphUpdate(parsed("c-d"), remove_edges=parsed("b-c")))
    assert (record.edges, record.applied, model.ask("d").label) == (3, 5, "x")


def test_a_refused_piece_takes_its_whole_update_with_it():
    model = Driven("a-b")
    model.engine.apply(GraphUpdate(parsed("b-c"), more=True))
    model.engine.apply(AbortUpdate(more=True))
    with pytest.raises(EventError, match="earlier piece"):
        model.add("c-d")
    assert model.add("x-y")[0].vertices == 4


def test_the_order_of_rows_and_of_ends_does_not_matter():
    draw = random.Random(1)
    rows = list(connected_graph(1, 80, True).edges(data="weight"))
    runs = []
    for _ in range(2):
        model = Driven("", "auto", "spine", "pounce", "harmonic", "neighbours")
        model.engine.apply(
            GraphUpdate(
                [Edge(*draw.sample((a, b), 2), w) for a, b, w in draw.sample(rows, len(rows))]
            )
        )
        runs.append([model.trial(f"v{k}", str(k % 3)) for k in range(80)])
    assert runs[0] == runs[1]


@pytest.mark.parametrize(
    ("limit", "event", "message"),
    [
        ({"vertices": 3}, GraphUpdate(parsed("b-c c-d")), "4 vertices; the limit is 3"),
        ({"vertices": 2}, Label("c", "x"), "3 vertices; the limit is 2"),
        ({"edges": 2}, GraphUpdate(parsed("b-c c-a")), "3 edges; the limit is 2"),
        ({"classes": 1}, Label("b", "y"), "2 classes; the limit is 1"),
        ({"graphs": 1}, Query("a", graph="other"), "limit of 1 graphs"),
        (
            {"memory_mb": 1},
            GraphUpdate(add_vertices=list(map(str, range(9000)))),
            "would need about 3 MB",
        ),
        ({}, Configure(["nope"]), "no learner named nope"),
    ],
)
def test_an_event_past_a_limit_changes_nothing(limit, event, message):
    engine = limited(**limit)
    engine.apply(GraphUpdate(parsed("a-b")))
    engine.apply(Label("a", "x"))
    before = snapshot.dump(engine)
    with pytest.raises(EventError, match=message):
        engine.apply(event)
    assert snapshot.dump(engine) == before


def test_a_learner_that_would_not_fit_is_refused_with_an_alternative():
    engine = limited(memory_mb=10)
    engine.apply(GraphUpdate(add_vertices=list(map(str, range(9000)))))
    with pytest.raises(EventError, match=r"pounce takes \d+ MB of it, so use auto or spine"):
        engine.apply(Configure(["pounce"]))


def test_the_oldest_unanswered_query_is_forgotten_at_the_limit():
    engine = limited(unanswered=1)
    for event in (
        GraphUpdate(parsed("a-b b-c")),
        Query("b"),
        Query("c"),
        Label("a", "x", False),
        Label("b", "x"),
    ):
        engine.apply(event)
    assert engine.counts("default")[0].mistakes == 0


def test_a_graph_keeps_the_defaults_it_began_with():
    engine = Engine()
    engine.apply(Query("a", graph="old"))
    engine.apply(Defaults(learners=["majority"]))
    assert [engine.apply(Query("a", graph=graph))[0].learner for graph in ("old", "new")] == [
        "auto",
        "majority",
    ]


def test_a_deleted_graph_is_forgotten_but_applied_never_restarts():
    model = Driven("secret-b")
    model.tell(secret="x")
    model.engine.apply(DeleteGraph())
    assert b"secret" not in snapshot.dump(model.engine)
    answer = model.ask("b")
    assert (answer.label, answer.applied) == (None, 5)


@pytest.mark.parametrize("seed", range(5))
def test_every_rebuild_is_foreseen_so_that_the_spine_agent_gets_it(seed):
    engine = Engine()
    rebuilds = 0
    for event in random_events(seed, 1500):
        foreseen = engine.may_rebuild(event) and engine.is_slow(event)
        if any(getattr(output, "how", None) == "rebuilt" for output in engine.apply(event)):
            assert foreseen
            rebuilds += 1
    assert rebuilds > 10


def test_an_explained_query_is_foreseen_to_be_slow_and_a_plain_one_is_not():
    engine = Engine()
    engine.apply(GraphUpdate([Edge("a", "b")]))
    assert not engine.is_slow(Query("a"))
    assert engine.is_slow(Query("a", explain=True))
