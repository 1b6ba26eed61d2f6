"""An update that is cut into pieces gives the outputs of the whole."""

from dataclasses import replace

import numpy as np
import pytest

from same_graph import assert_same_graph
from stream_app.engine import Engine
from stream_app.events import (
    MAX_TEXT,
    Configure,
    Edge,
    GraphUpdate,
    Label,
    Prediction,
    Query,
    decode,
    encode,
)
from stream_app.graph.edges import EdgeList, Interactions, Load
from stream_app.kafka.protocol.pieces import PIECE_BYTES, pieces


def path(count, name=str):
    return [(name(k), name(k + 1), 1 + k % 7 / 3) for k in range(count)]


def outputs(steps, vertices):
    engine = Engine()
    trials = [event for k, v in enumerate(vertices) for event in (Query(v), Label(v, str(k % 3)))]
    return [
        output
        for step in (Configure(["spine", "neighbours"]), *steps, *trials)
        for output in engine.apply(step)
    ]


def on_the_wire(step):
    records = [encode(piece) for piece in pieces(step)]
    assert max(map(len, records)) <= PIECE_BYTES
    return [event for record in records for event in decode(record)]


@pytest.mark.parametrize(
    "rows",
    [[], path(3), path(12_000), path(60, lambda k: f"{k:\x01>{MAX_TEXT}}")],
    ids=["empty", "small", "many edges", "longest ids"],
)
def test_a_graph_in_pieces_is_the_same_graph(rows):
    load = Load("default", EdgeList.of(rows, ["alone"]))
    asked = load.edges.ids[:: max(1, len(rows) // 50)]
    assert outputs(on_the_wire(load), asked) == outputs([load], asked)


def test_a_large_update_stays_one_event_with_its_removals_first():
    edges = [Edge(*row) for row in path(20_000)]
    first = GraphUpdate(add_edges=edges[:10_000])
    change = GraphUpdate(
        add_edges=edges[5000:], remove_edges=edges[:8000], remove_vertices=["9000", "3"]
    )
    cut = on_the_wire(change)
    assert all(piece.more for piece in cut[:-1])
    assert not cut[-1].more
    asked = [str(k) for k in range(0, 20_000, 500)]
    assert len(cut) > 3
    assert outputs([first, *cut], asked) == outputs([first, change], asked)


def test_a_large_piece_leaves_its_update_open():
    large = GraphUpdate([Edge(*row) for row in path(20_000)], more=True)
    assert all(piece.more for piece in on_the_wire(large))


def graph_after(steps):
    engine = Engine()
    for step in steps:
        engine.apply(step)
    return engine.graphs["default"].graph


def test_kinds_and_the_rule_for_repeats_survive_the_cut():
    rows = [(f"user {k}", f"item:{k}", 2.0) for k in range(20_000)]
    items = [item for _, item, _ in rows]
    edges = EdgeList.of(rows)
    load = Load("default", replace(edges, kinds={"item": edges.targets}))
    lighter = GraphUpdate(
        [Edge(user, item, 1.0) for user, item, _ in rows],
        kinds={"card": [f"card:{k}" for k in range(30_000)]},
        repeated_edges="max",
    )
    graph = graph_after([*on_the_wire(load), *on_the_wire(lighter)])
    assert {graph.kinds.of(graph.index[item]) for item in items} == {"item"}
    assert graph.kinds.of(graph.index["card:29999"]) == "card"
    assert graph.neighbours(graph.index["user 7"])[1].tolist() == [2.0]


@pytest.mark.parametrize("timed", [False, True])
def test_interactions_on_the_wire_leave_the_graph_of_a_load(timed):
    draw = np.random.default_rng(0)
    count = 300
    ids = [*map(str, range(40)), *(f"device:{k}" for k in range(10)), "alone"]
    amounts = draw.choice([np.nan, -5.0, 0.0, 120.5], (count, 1))
    times = 1.7e9 + 60.0 * np.arange(count) if timed else None
    edges = EdgeList(
        ids,
        sources=draw.integers(40, size=count),
        targets=draw.integers(50, size=count),
        weights=draw.choice([-1.0, 0.0, 0.5, 3.0], count),
        interactions=Interactions(["", "pays"], np.arange(count) % 2, ["amount"], amounts, times),
        kinds={"device": np.arange(40, 50)},
    )
    load = Load("default", edges)
    loaded = graph_after([load])
    sent = graph_after(on_the_wire(load))
    assert sent.activity.interactions == count
    assert_same_graph(sent, loaded)

    def answers(steps):
        predictions = [each for each in outputs(steps, ids) if isinstance(each, Prediction)]
        return [(each.label, each.source) for each in predictions]

    assert answers(on_the_wire(load)) == answers([load])


def test_pieces_left_by_a_killed_sender_do_not_join_the_next_graph():
    stale = GraphUpdate(add_vertices=["stale"], more=True)
    load = Load("default", EdgeList.of(path(3)))
    assert outputs([stale, *on_the_wire(load)], []) == outputs([load], [])
