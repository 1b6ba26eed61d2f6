"""The caps on a request's work and on its reply."""

import json

import pytest

from local_server import Server
from stream_app.events import Alert, Rejected
from stream_app.web.receipts import OUTPUT_BYTES, REJECTED_BYTES, ReceiptBuilder

LABEL = {"type": "label", "vertex": "b", "label": "ok"}
QUERY = {"type": "query", "vertex": "b"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caps")
    with Server(folder / "log", "--allow-writes", "--save-state", folder / "state") as started:
        yield started


@pytest.mark.parametrize(
    ("event", "most"),
    [
        ({"type": "rank", "label": "x"}, 10),
        ({"type": "suggest"}, 10),
        ({"type": "rebuild"}, 10),
        ({"type": "configure"}, 10),
        ({"type": "rank", "label": "x", "k": 5000}, 2),
        ({"type": "report"}, 100),
        ({"type": "delete_graph"}, 100),
        (QUERY | {"explain": True}, 50),
        (QUERY, 10_000),
    ],
)
def test_a_request_for_too_much_work_is_refused_whole(server, event, most):
    before = server.post("g", LABEL)[1]["applied"]
    status, refusal = server.post("g", LABEL, *[event] * (most + 1))
    assert status == 413
    assert "the limit is" in refusal["error"]
    assert server.ask("g")["applied"] == before
    status, receipt = server.post("g", *[event] * most)
    assert (status, receipt["accepted"]) == (200, most)
    assert "omitted" not in receipt


@pytest.mark.parametrize("query", [{"wait": "yes"}, {"timeout": 0}, {"timeout": 61}])
def test_a_bad_way_to_wait_is_refused(server, query):
    assert server.post("unmade", LABEL, **query)[0] == 400
    assert server.ask("unmade")["status"] == 404


def test_a_failed_expect_is_409_and_any_other_rejection_422(server):
    assert server.post("e", LABEL)[0] == 200
    status, receipt = server.post("e", LABEL | {"expect": None}, wait="true")
    assert (status, receipt["rejected"][0]["conflict"]) == (409, True)
    assert server.post("e", LABEL | {"vertex": "nobody", "expect": None})[0] == 409
    assert server.post("e", LABEL | {"expect": "ok"})[0] == 200
    assert server.post("e", {"type": "rank"})[0] == 422


def test_a_rejection_gives_its_events_index_and_the_others_are_applied(server):
    server.post("mixed", LABEL)
    status, receipt = server.post("mixed", *[QUERY] * 30, {"type": "rank"}, QUERY)
    assert (status, receipt["accepted"]) == (422, 31)
    assert [rejected["where"] for rejected in receipt["rejected"]] == ["index 30"]
    assert [output["seq"] for output in receipt["outputs"]] == list(range(1, 32))


def test_a_long_reply_is_cut_and_says_so(server):
    server.post("long", LABEL | {"label": "x" * 4000})
    status, receipt = server.post("long", *[QUERY] * 1000)
    assert (status, receipt["accepted"]) == (200, 1000)
    assert len(receipt["outputs"]) == 1000 - receipt["omitted"]["outputs"] < 500


def test_a_flood_of_outputs_is_cut_and_hides_no_conflict():
    alerts = [
        Alert(graph="g", vertex=f"{k:4000}", score=1, source=None, applied=1) for k in range(1000)
    ]
    refusals = [Rejected("x" * 4000, f"index {k}") for k in range(1, 301)]
    builder = ReceiptBuilder("g", event_count=302)
    builder.add([*alerts, *refusals, Rejected("it has a label", "index 301", conflict=True)])
    reply = builder.finish(applied=1, changed_at=0.0)
    receipt = json.loads(reply.body)
    assert reply.status == 409
    assert receipt["accepted"] == 1
    assert receipt["error"] == "index 301: it has a label"
    assert len(reply.body) < OUTPUT_BYTES + REJECTED_BYTES + 1000
    kept = [int(alert["vertex"]) for alert in receipt["outputs"]]
    assert kept == list(range(1000 - receipt["omitted"]["outputs"]))
    assert len(receipt["rejected"]) == 301 - receipt["omitted"]["rejected"] > 200
