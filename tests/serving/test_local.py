"""`serve` with no broker."""

import json
import os
import socket

import pytest

from local_server import Server
from stream_app import Predictor

ODD = "a/b ?#<i>é"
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
    before, answer = server.ask(ODD), server.ask(ODD, "vertex", id=ODD)
    assert (answer["vertex"], answer["label"], answer["reasons"]["sources"][0]["path"]) == (ODD, "fraud", [ODD, "ann"])
    assert sum(answer["reasons"]["parts"].values()) == pytest.approx(answer["score"], abs=1e-3)
    assert server.ask(ODD, "rank", k=2)["vertices"][0] == [ODD, pytest.approx(answer["score"])]
    assert len(server.ask(ODD, "suggest", k=2)["vertices"]) == 2
    assert {row["vertex"] for row in server.ask(ODD, "neighbours", id=ODD)["neighbours"]} == {"ann", "cat"}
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
        ("/graphs/G/events", b"{}", {}, 403),
        ("/graphs", b"{}", {}, 405),
        ("/graphs", None, {"Host": "elsewhere.example"}, 403),
        ("/graphs", None, {"Origin": "https://elsewhere.example"}, 403),
    ],
)
def test_errors_are_json_with_their_status(server, path, body, headers, status):
    given, reply = server.request(path.replace("/G/", "/a%2Fb%20%3F%23%3Ci%3E%C3%A9/"), body, **headers)
    assert given == reply["status"] == status
    assert reply["error"]


def test_the_openapi_document_has_each_route_and_its_types(server):
    _, document = server.request("/openapi.json")
    assert {f"/graphs/{{graph}}/{route}" for route in ("vertex", "rank", "suggest", "events")} < set(document["paths"])
    assert "score" in document["components"]["schemas"]["Prediction"]["properties"]


@pytest.mark.slow
def test_a_silent_client_is_dropped_and_holds_up_no_other(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as silent:
        silent.sendall(b"GET /healthz HTTP/1.1\r\nHo")
        assert server.request("/healthz")[0] == 200
        with pytest.raises((ConnectionError, IndexError)):
            silent.recv(1)[0]


def test_a_token_is_needed_beyond_loopback_and_then_checked(cli, serve, files):
    assert "SPINESTREAM_TOKEN" in cli("serve", *files, "--host", "192.0.2.1").err
    server = serve(*files, env=os.environ | {"SPINESTREAM_TOKEN": TOKEN})
    asked = ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": f"Bearer {TOKEN}"})
    assert [server.request("/graphs", **headers)[0] for headers in asked] == [401, 401, 200]
    assert server.request("/healthz")[0] == 200


@pytest.mark.slow
def test_an_acknowledged_write_outlasts_kill_9_and_a_bad_one_changes_nothing(serve, files, tmp_path):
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
    assert Predictor.load(tmp_path / "kept.state").labels() == {"ann": "fraud", "cat": "ok", "eve": "ok"}
