"""`serve` with no broker."""

import json
import os
import socket
from contextlib import suppress
from urllib.parse import quote

import pytest

from local_kafka import Unavailable
from local_server import Server
from stream_app import Predictor
from stream_app.state.files import load

ODD = "a/b ?#<i>é"  # the name of the graph, and of one of its vertices
TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "edges.csv").write_text(f"source,target\nann,{ODD}\n{ODD},cat\ncat,dan\ndan,eve\n")
    (folder / "labels.csv").write_text("vertex,label\nann,fraud\neve,ok\n")
    return "--edges", folder / "edges.csv", "--labels", folder / "labels.csv", "--positive", "fraud"


@pytest.fixture(scope="module")
def server(files, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "log", *files, "--graph", ODD) as started:
        yield started


def test_any_id_is_looked_up_and_that_changes_nothing(server):
    before = server.ask(ODD)
    answer = server.ask(ODD, "vertex", id=ODD)
    assert answer["vertex"] == ODD
    assert answer["label"] == "fraud"
    assert answer["reasons"]["sources"][0]["path"] == [ODD, "ann"]
    assert sum(answer["reasons"]["parts"].values()) == pytest.approx(answer["score"], abs=1e-3)
    assert server.ask(ODD, "rank", k=2)["vertices"][0] == [ODD, pytest.approx(answer["score"])]
    assert len(server.ask(ODD, "suggest", k=2)["vertices"]) == 2
    neighbours = server.ask(ODD, "neighbours", id=ODD)["neighbours"]
    assert {neighbour["vertex"] for neighbour in neighbours} == {"ann", "cat"}
    after = server.ask(ODD)
    assert (after["counts"], after["applied"]) == (before["counts"], answer["applied"])
    assert after["age"] >= before["age"]


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/nowhere", None, {}, 404),
        ("/graphs/other/vertex?id=a", None, {}, 404),
        ("/graphs/G/vertex", None, {}, 400),
        ("/graphs/G/rank?k=0", None, {}, 400),
        ("/graphs/G/rank?k=10001", None, {}, 400),
        ("/graphs/G/rank?offset=-1", None, {}, 400),
        ("/graphs/G/rank?kind=a:b", None, {}, 400),
        (f"/graphs/G/suggest?kind={'x' * 257}", None, {}, 400),
        ("/graphs/G/vertex?id=ann&at=2026-01-01", None, {}, 400),
        ("/graphs/G/vertex?id=ann&id=cat", None, {}, 400),
        ("/graphs/G/vertex?id=ann&label=Fraud", None, {}, 400),
        ("/graphs/G/rank?graph=other", None, {}, 400),
        ("/state?at=1", None, {}, 400),
        ("/graphs?k=1", None, {}, 400),
        ("/graphs/G/activity?id=nobody", None, {}, 404),
        ("/graphs/G/events", b"{}", {}, 403),
        ("/graphs", b"{}", {}, 405),
        ("/graphs", None, {"Host": "elsewhere.example"}, 403),
        ("/graphs", None, {"Origin": "https://elsewhere.example"}, 403),
    ],
)
def test_errors_are_json_with_their_status(server, path, body, headers, status):
    path_with_graph = path.replace("/G/", f"/{quote(ODD, safe='')}/")
    given, reply = server.request(path_with_graph, body, **headers)
    assert given == reply["status"] == status
    assert reply["error"]


def test_reasons_are_for_the_class_that_is_asked_for(server):
    usual = server.ask(ODD, "vertex", id="dan")
    assert server.ask(ODD, "vertex", id="dan", label="fraud")["reasons"] == usual["reasons"]
    reasons = server.ask(ODD, "vertex", id="dan", label="ok")["reasons"]
    assert (reasons["label"], reasons["sources"][0]["vertex"]) == ("ok", "eve")


@pytest.mark.parametrize("rest", [b"HTTP/1.0", b"HTTP/1.1\r\nHost: serve:8080"])
def test_a_health_probe_may_call_the_server_anything(server, rest):
    assert server.probe(rest) == 200


def test_a_positive_class_that_no_label_has_is_refused(files, tmp_path):
    with pytest.raises(Unavailable, match=r"(?s)status 2.*no label is frod; the classes are"):
        Server(tmp_path / "log", *files, "--positive", "frod").kill()


def test_verdicts_are_labels_for_vertices_that_exist(serve, files, tmp_path):
    server = serve(*files, "--allow-verdicts", "--save-state", tmp_path / "state")
    before = server.ask("default")["applied"]
    label = {"type": "label", "vertex": "cat", "label": "ok"}
    assert server.post("default", label, {"type": "delete_graph"})[0] == 403
    assert server.post("default", {"type": "query", "vertex": "cat"})[0] == 403
    assert server.post("default", label, label | {"vertex": "nobody"})[0] == 404
    assert server.post("defualt", label)[0] == 404
    [graph] = server.request("/graphs")[1]["graphs"]
    assert graph["applied"] == before
    assert server.post("default", label | {"expect": None})[0] == 200
    assert server.post("default", label | {"expect": None})[0] == 409


def test_the_openapi_document_has_each_route_and_its_types(server):
    _, document = server.request("/openapi.json")
    for route in ("vertex", "rank", "suggest", "events"):
        assert f"/graphs/{{graph}}/{route}" in document["paths"]
    assert "score" in document["components"]["schemas"]["Prediction"]["properties"]
    assert "relation" in document["components"]["schemas"]["Interaction"]["properties"]
    for route in ("rank", "suggest"):
        parameters = document["paths"][f"/graphs/{{graph}}/{route}"]["get"]["parameters"]
        assert "kind" in [parameter["name"] for parameter in parameters]


@pytest.mark.slow
def test_a_silent_client_is_dropped_and_holds_up_no_other(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as silent:
        silent.sendall(b"GET /healthz HTTP/1.1\r\nHo")
        assert server.request("/healthz")[0] == 200
        with suppress(ConnectionError):  # a reset, or else the end of the stream
            assert silent.recv(1) == b""


def test_with_a_token_only_the_health_check_answers_without_it(serve, files):
    server = serve(*files, env=os.environ | {"SPINESTREAM_TOKEN": TOKEN})
    for path in ("/graphs", "/state", "/openapi.json"):
        assert server.request(path)[0] == 401
        assert server.request(path, Authorization=f"Bearer {TOKEN}x")[0] == 401
        assert server.request(path, Authorization=f"Bearer {TOKEN}")[0] == 200
    assert server.request("/healthz")[0] == 200


@pytest.mark.slow
def test_an_acknowledged_write_outlasts_kill_9_and_a_bad_one_changes_nothing(
    serve, files, tmp_path
):
    flags = *files, "--allow-writes", "--save-state", tmp_path / "kept.state"
    server = serve(*flags)
    label = {"type": "label", "vertex": "cat", "label": "ok"}
    assert server.post("default", label | {"vertex": "dan"}, {"type": "label"})[0] == 400
    assert server.request("/graphs/default/events", json.dumps([label] * 30_000).encode())[0] == 413
    status, receipt = server.post("default", label, {"type": "query", "vertex": "dan"})
    assert (status, receipt["accepted"], receipt["outputs"][-1]["basis"]) == (200, 2, "graph")
    before = server.ask("default", "vertex", id="dan")
    server.kill()
    server.wait()
    server = serve(*flags)
    assert server.ask("default", "vertex", id="dan") | {"age": 0} == before | {"age": 0}
    server.terminate()
    assert server.wait(30) == 0
    saved = Predictor.load(tmp_path / "kept.state")
    assert saved.labels() == {"ann": "fraud", "cat": "ok", "eve": "ok"}


def test_posted_interactions_are_logged_and_kinds_are_listed_only_if_asked_for(
    serve, files, tmp_path
):
    state = tmp_path / "kept.state"
    server = serve(*files, "--allow-writes", "--save-state", state)
    refund = {"source": "cat", "target": "fay", "weight": 0, "features": {"amount": -3}}
    login = {"source": "ann", "target": "7f3", "relation": "uses", "target_kind": "device"}
    events = [{"type": "interaction"} | fields for fields in (refund, login)]
    assert server.post("default", *events)[1]["accepted"] == 2

    def ranked(**query):
        return [vertex for vertex, _ in server.ask("default", "rank", **query)["vertices"]]

    assert set(ranked()) == {ODD, "cat", "dan", "fay"}
    assert ranked(offset=1, k=2) == ranked()[1:3]
    assert ranked(kind="device") == ["device:7f3"]
    assert ranked(kind="card") == []
    assert "device:7f3" not in server.ask("default", "suggest")["vertices"]
    assert server.ask("default", "suggest", kind="device")["vertices"] == ["device:7f3"]
    server.kill()
    server.wait()
    graph = load(state).graphs["default"].graph
    assert graph.activity.interactions == 2
    assert graph.activity.feature_names == ["amount"]
    assert graph.kinds.of(graph.index["device:7f3"]) == "device"
