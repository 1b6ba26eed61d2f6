"""Alerts from `serve` with no broker."""

from local_worker import until
from stream_app.state.files import load

FLAGS = "--learner", "spine", "--positive", "fraud", "--alert-above", 0.5
LEAVES = [str(number) for number in range(1000)]


def alerts_once_swept(server, **query):
    until(lambda: server.ask("default", "alerts")["swept"])
    return server.ask("default", "alerts", **query)["alerts"]


def test_an_idle_server_finds_every_alert_and_logs_that_it_did(serve, tmp_path):
    state = tmp_path / "state"
    server = serve(*FLAGS, "--allow-writes", "--save-state", state)
    star = {"type": "graph_update", "add_edges": [["hub", leaf] for leaf in LEAVES]}
    _, receipt = server.post("default", star, {"type": "label", "vertex": "hub", "label": "fraud"})
    applied = receipt["applied"]
    assert 0 < sum(output["type"] == "alert" for output in receipt["outputs"]) < len(LEAVES)

    alerts = alerts_once_swept(server, since=applied)
    assert sorted(alert["vertex"] for alert in alerts) == sorted(LEAVES)
    assert server.ask("default")["applied"] == applied
    assert alerts_once_swept(server, since=applied + 1) == []

    server.post("default", {"type": "report"})  # its reply follows the last sweep's log record
    server.kill()
    server.wait()
    assert not load(state).needs_sweep("default")
    assert alerts_once_swept(serve(*FLAGS, "--load-state", state)) == alerts


def test_a_read_only_server_sweeps_its_files(serve, tmp_path):
    edges = tmp_path / "edges.csv"
    labels = tmp_path / "labels.csv"
    edges.write_text("source,target\n" + "".join(f"hub,{leaf}\n" for leaf in LEAVES))
    labels.write_text("vertex,label\nhub,fraud\n")
    server = serve(*FLAGS, "--edges", edges, "--labels", labels)
    assert sorted(alert["vertex"] for alert in alerts_once_swept(server)) == sorted(LEAVES)
