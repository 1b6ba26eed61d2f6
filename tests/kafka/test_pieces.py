import pytest

from stream_app.engine import Engine
from stream_app.events import MAX_TEXT, Configure, Edge, GraphUpdate, Label, Query, decode, encode
from stream_app.graph.edges import EdgeList, Load
from stream_app.kafka.pieces import PIECE_BYTES, pieces


def path(count, name=str):
    return [(name(k), name(k + 1), 1 + k % 7 / 3) for k in range(count)]


def outputs(steps, vertices):
    engine = Engine()
    trials = [event for k, v in enumerate(vertices) for event in (Query(v), Label(v, str(k % 3)))]
    return [output for step in (Configure(["spine", "neighbours"]), *steps, *trials) for output in engine.apply(step)]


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
    change = GraphUpdate(add_edges=edges[5000:], remove_edges=edges[:8000], remove_vertices=["9000", "3"])
    cut = on_the_wire(change)
    assert [piece.more for piece in cut] == [True] * (len(cut) - 1) + [False]
    asked = [str(k) for k in range(0, 20_000, 500)]
    assert len(cut) > 3
    assert outputs([first, *cut], asked) == outputs([first, change], asked)


def test_a_large_piece_leaves_its_update_open():
    assert all(piece.more for piece in on_the_wire(GraphUpdate([Edge(*row) for row in path(20_000)], more=True)))


def test_pieces_left_by_a_killed_sender_do_not_join_the_next_graph():
    stale, load = GraphUpdate(add_vertices=["stale"], more=True), Load("default", EdgeList.of(path(3)))
    assert outputs([stale, *on_the_wire(load)], []) == outputs([load], [])
