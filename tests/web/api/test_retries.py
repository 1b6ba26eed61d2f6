"""A request that is sent again with its `Idempotency-Key`."""

import json

import pytest

from local_server import Server
from stream_app.engine import Engine, snapshot
from stream_app.engine.applying import apply_or_reject
from stream_app.events import Configure, Edge, GraphUpdate, Label, Once, Query
from stream_app.kafka.protocol.pieces import pieces

PAYMENT = {"type": "interaction", "source": "a", "target": "b"}
QUERY = {"type": "query", "vertex": "a"}
VERDICT = {"type": "label", "vertex": "b", "label": "fraud", "expect": None}


def post(server, graph, key, *events):
    body = json.dumps(events).encode()
    return server.request(f"/graphs/{graph}/events", body, **{"Idempotency-Key": key})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retries")
    with Server(folder / "log", "--allow-writes", "--save-state", folder / "state") as started:
        yield started


def test_a_retry_gets_the_first_outputs_and_applies_nothing(server):
    _, first = post(server, "g", "1", PAYMENT, QUERY)
    assert post(server, "g", "2", VERDICT)[0] == 200
    assert post(server, "g", "2", VERDICT)[0] == 200
    status, again = post(server, "g", "1", PAYMENT, QUERY)
    assert (status, again["outputs"], again["applied"]) == (200, first["outputs"], 3)
    assert len(server.ask("g", "activity", id="a")["interactions"]) == 1


def test_a_rejected_event_is_rejected_again_and_the_rest_is_not_repeated(server):
    for _ in range(2):
        status, receipt = post(server, "mixed", "1", VERDICT | {"vertex": "nobody"}, PAYMENT)
        assert (status, receipt["accepted"], receipt["applied"]) == (409, 1, 1)


def test_a_key_that_cannot_be_honoured_is_refused(server):
    post(server, "reused", "1", PAYMENT)
    status, receipt = post(server, "reused", "1", PAYMENT | {"target": "c"}, QUERY)
    assert (status, receipt["accepted"]) == (422, 0)
    assert "was used for other events" in receipt["error"]
    assert post(server, "reused", "2", {"type": "delete_graph"})[0] == 400
    assert post(server, "reused", "x" * 257, PAYMENT)[0] == 400
    assert server.ask("reused")["applied"] == 1


def test_a_retry_after_kill_9_is_answered_and_not_applied(serve, tmp_path):
    for _ in range(2):
        server = serve("--allow-writes", "--save-state", tmp_path / "state")
        status, receipt = post(server, "g", "1", PAYMENT, QUERY)
        assert (status, receipt["applied"], receipt["outputs"][-1]["vertex"]) == (200, 2, "a")
        server.kill()
        server.wait()


def test_a_snapshot_keeps_the_keys_and_a_long_run_heeds_them():
    engine = Engine()
    engine.apply(GraphUpdate(add_edges=[Edge("a", "b"), Edge("b", "c")]))
    engine.apply(Label("b", "x"))
    engine.apply(Label("c", "y"))
    queries = [Query("a", once=Once("key", "digest", index)) for index in range(100)]
    for _ in range(2):
        list(apply_or_reject(engine, queries, where=str))
        engine = snapshot.load(snapshot.dump(engine))
        assert engine.graphs["default"].applied == 103


def test_an_update_that_is_cut_into_pieces_is_applied_once():
    engine = Engine()
    edges = [Edge(f"{k:2000}", "hub") for k in range(200)]
    cut = list(pieces(GraphUpdate(add_edges=edges, once=Once("key", "digest", 0))))
    assert len(cut) > 1
    for piece in [cut[0], *cut, *cut]:  # the first attempt breaks off
        engine.apply(piece)
    state = engine.graphs["default"]
    assert (state.applied, state.graph.edges, state.pieces.pending) == (1, 200, None)


def test_the_oldest_keys_are_forgotten_past_a_share_of_the_memory():
    engine = Engine()
    engine.apply(Configure(limits={"memory_mb": 1}))
    requests = [Once(str(k), "digest", 0) for k in range(400)]
    for once in requests:
        engine.apply(Query("a", once=once))
    assert not engine.is_repeat("default", requests[0])
    assert engine.is_repeat("default", requests[100])
