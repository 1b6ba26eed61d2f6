"""Ways into and out of a cluster."""

import json

from local_worker import until
from rich_events import rich_events
from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.events import Query, Restore, encode
from stream_app.kafka import journal
from stream_app.kafka.progress import import_parts

KINDS = "features", "changing", "positives"


def trained(*kinds):
    engine = Engine()
    for kind in kinds:
        for event in rich_events(kind, 0, 300, graph=kind):
            engine.apply(event)
    return engine


def said(answer):
    return {field: answer.get(field) for field in ("label", "top", "score", "by", "reasons")}


def test_graphs_go_in_from_a_file_and_on_to_another_partition_count(
    on_kafka, cli, start_worker, ask, broker, prefix, tmp_path
):
    engine, first, second = trained(*KINDS), tmp_path / "first.state", tmp_path / "second.state"
    first.write_bytes(snapshot.dump(engine))
    cluster = "--broker", broker, "--prefix", prefix
    assert cli("state", "import", first, *cluster).status == 0
    start_worker()
    for kind in KINDS:
        for vertex in ("v1", "v7", "v20"):
            [expected] = engine.apply(Query(vertex, explain=True, graph=kind))
            assert said(ask(vertex, kind, explain=True)) == said(json.loads(encode(expected)))
    again = cli("state", "import", first, *cluster)
    assert (again.status, "--replace" in again.err) == (2, True)
    assert on_kafka("rank", "--graph", "positives", "-k", 3).out.count("\n") == 4

    moved = "--broker", broker, "--prefix", f"{prefix}-moved"
    assert cli("state", "export", "--out", second, *cluster).status == 0
    assert cli("state", "import", second, "--partitions", 3, *moved).status == 0
    listed = [json.loads(cli("state", "list", "--json", *flags).out) for flags in (cluster, moved)]
    assert [(row["graph"], row["trials"]) for row in listed[0]] == [(row["graph"], row["trials"]) for row in listed[1]]
    assert cli("state", "export", "--graph", "features", "--out", second, *moved).status == 0
    assert Predictor.load(second).rank() == Predictor.load(first, graph="features").rank()


def test_an_import_that_never_ends_changes_nothing(start_worker, other_client, ask):
    start_worker()
    for part in import_parts([Restore(snapshot.dump(trained("features")), graph="default")], 4, "token"):
        other_client.write("journal", [journal.seal(part)], None, journal.partition_of("default", 4))
    assert (ask("v1")["basis"], ask("v1")["seq"]) == ("none", 2)


def test_a_trimmed_journal_is_not_exported_but_the_state_is(
    start_worker, other_client, on_kafka, cli, trim, broker, prefix, tmp_path
):
    worker = start_worker()
    other_client.write("events", [{"type": "label", "vertex": "a", "label": "x"}])
    until(lambda: other_client.read("mistakes"))
    worker.terminate()
    worker.wait(30)
    trim("journal")
    refused = on_kafka("journal", "--out", tmp_path / "journal.jsonl")
    assert (refused.status, "state export" in refused.err, list(tmp_path.iterdir())) == (2, True, [])
    cli("state", "export", "--out", tmp_path / "state", "--broker", broker, "--prefix", prefix)
    assert Predictor.load(tmp_path / "state").labels() == {"a": "x"}


def test_a_heavy_graph_shows_in_the_metrics_and_moves_to_workers_of_its_own(
    start_worker, other_client, ask, cli, broker, prefix, tmp_path
):
    worker, state = start_worker("--partitions", 1), tmp_path / "heavy.state"
    path = {"type": "graph_update", "graph": "heavy", "add_edges": [[k, k + 1] for k in range(20_000)]}
    rebuilds = [{"type": "rebuild", "graph": "heavy"}] * 200
    other_client.write("events", [path, {"type": "label", "graph": "heavy", "vertex": 0, "label": "x"}, rebuilds])
    until(lambda: worker.metric("spinestream_oldest_wait_seconds") > 0)
    ask("a", "tiny")
    heavy, tiny = (worker.metric(f'spinestream_graph_seconds_total{{graph="{name}"}}') for name in ("heavy", "tiny"))
    assert heavy > 10 * tiny > 0
    assert (
        cli("state", "export", "--graph", "heavy", "--out", state, "--broker", broker, "--prefix", prefix).status == 0
    )
    assert cli("state", "import", state, "--broker", broker, "--prefix", f"{prefix}.heavy").status == 0
    other_client.write("events", [{"type": "delete_graph", "graph": "heavy"}])
    start_worker("--prefix", f"{prefix}.heavy")
    other_client.write("heavy.events", [{"type": "query", "graph": "heavy", "vertex": 9}])
    assert until(lambda: other_client.read("heavy.predictions"))[0]["label"] == "x"
