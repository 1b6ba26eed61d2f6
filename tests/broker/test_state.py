"""`spinestream state` and `spinestream journal`: ways into and out of a cluster."""

import json
import shutil
from pathlib import Path

from local_worker import until
from rich_events import rich_events
from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.events import Query, Restore, encode
from stream_app.kafka.protocol import journal
from stream_app.kafka.protocol.progress import ImportedGraph, import_parts
from stream_app.state import files

KINDS = "features", "changing", "positives"


def trained(*kinds):
    engine = Engine()
    for kind in kinds:
        for event in rich_events(kind, 0, 300, graph=kind):
            engine.apply(event)
    return engine


def applied(engine):
    return {name: graph.applied for name, graph in engine.graphs.items()}


def verdict(answer):
    return {field: answer.get(field) for field in ("label", "top", "score", "by", "reasons")}


def test_graphs_go_in_from_a_file_and_on_to_another_partition_count(
    on_kafka, cli, start_worker, ask, cluster_flags, prefix, tmp_path
):
    engine = trained(*KINDS)
    first = tmp_path / "first.state"
    second = tmp_path / "second.state"
    first.write_bytes(snapshot.dump(engine))
    assert cli("state", "import", first, *cluster_flags).status == 0
    start_worker()
    for kind in KINDS:
        for vertex in ("v1", "v7", "v20"):
            [expected] = engine.apply(Query(vertex, explain=True, graph=kind))
            assert verdict(ask(vertex, kind, explain=True)) == verdict(json.loads(encode(expected)))
    again = cli("state", "import", first, *cluster_flags)
    assert again.status == 2
    assert "--replace" in again.err
    assert on_kafka("rank", "--graph", "positives", "-k", 3).out.count("\n") == 4

    moved = *cluster_flags, "--prefix", f"{prefix}-moved"
    assert cli("state", "export", "--out", second, *cluster_flags).status == 0
    assert cli("state", "import", second, "--partitions", 3, *moved).status == 0

    def trials(flags):
        rows = json.loads(cli("state", "list", "--json", *flags).out)
        return {row["graph"]: row["trials"] for row in rows}

    assert trials(moved) == trials(cluster_flags)
    assert set(trials(moved)) == set(KINDS)
    assert cli("state", "export", "--graph", "features", "--out", second, *moved).status == 0
    assert Predictor.load(second).rank() == Predictor.load(first, graph="features").rank()


def test_an_import_takes_a_servers_log_and_an_export_is_private(cli, cluster_flags, tmp_path):
    for name in ("served.state", "served.state.log"):
        shutil.copy(Path(__file__).parents[1] / "stored" / "0.2.0" / name, tmp_path)
    served = tmp_path / "served.state"
    exported = tmp_path / "exported.state"
    assert cli("state", "import", served, "--source-start", "keep", *cluster_flags).status == 0
    assert cli("state", "export", "--out", exported, *cluster_flags).status == 0
    without_log = snapshot.load(served.read_bytes())
    assert applied(files.load(exported)) == applied(files.load(served)) != applied(without_log)
    assert exported.stat().st_mode & 0o777 == 0o600
    assert cli("state", "export", "--out", served, *cluster_flags).status == 2


def test_an_import_chooses_a_graph_and_renames_it(cli, cluster_flags, tmp_path):
    state = tmp_path / "two.state"
    state.write_bytes(snapshot.dump(trained("features", "changing")))
    command = "state", "import", state, *cluster_flags
    assert "there are 2; choose one with --graph" in cli(*command, "--as", "new").err
    assert "has no graph named other" in cli(*command, "--graph", "other").err
    assert "Imported 1 graph into" in cli(*command, "--graph", "changing", "--as", "new").err
    _, row = cli("state", "list", *cluster_flags).out.splitlines()
    assert row.split()[0] == "new"


def test_an_import_that_never_ends_changes_nothing(start_worker, other_client, ask):
    start_worker()
    graph = ImportedGraph(Restore(snapshot.dump(trained("features"))))
    for part in import_parts([graph], 4, "token"):
        other_client.write(
            "journal", [journal.seal(part)], None, journal.partition_of("default", 4)
        )
    assert (ask("v1")["basis"], ask("v1")["seq"]) == ("none", 2)


def test_a_trimmed_journal_is_not_exported_but_the_state_is(
    start_worker, other_client, on_kafka, cli, trim, cluster_flags, tmp_path
):
    worker = start_worker()
    other_client.write("events", [{"type": "label", "vertex": "a", "label": "x"}])
    until(lambda: other_client.read("mistakes"))
    worker.terminate()
    worker.wait(30)
    trim("journal")
    refused = on_kafka("journal", "--out", tmp_path / "journal.jsonl")
    assert refused.status == 2
    assert "state export" in refused.err
    assert list(tmp_path.iterdir()) == []
    cli("state", "export", "--out", tmp_path / "state", *cluster_flags)
    assert Predictor.load(tmp_path / "state").labels() == {"a": "x"}


def test_a_heavy_graph_shows_in_the_metrics_and_moves_to_workers_of_its_own(
    start_worker, other_client, ask, cli, cluster_flags, prefix, tmp_path
):
    worker = start_worker("--partitions", 1)
    state = tmp_path / "heavy.state"
    path = {
        "type": "graph_update",
        "graph": "heavy",
        "add_edges": [[k, k + 1] for k in range(20_000)],
    }
    rebuilds = [{"type": "rebuild", "graph": "heavy"}] * 200
    other_client.write(
        "events", [path, {"type": "label", "graph": "heavy", "vertex": 0, "label": "x"}, rebuilds]
    )
    until(lambda: worker.metric("spinestream_oldest_wait_seconds") > 0)
    ask("a", "tiny")
    heavy = worker.metric('spinestream_graph_seconds_total{graph="heavy"}')
    tiny = worker.metric('spinestream_graph_seconds_total{graph="tiny"}')
    assert heavy > 10 * tiny > 0
    assert cli("state", "export", "--graph", "heavy", "--out", state, *cluster_flags).status == 0
    assert cli("state", "import", state, *cluster_flags, "--prefix", f"{prefix}.heavy").status == 0
    other_client.write("events", [{"type": "delete_graph", "graph": "heavy"}])
    start_worker("--prefix", f"{prefix}.heavy")
    other_client.write("heavy.events", [{"type": "query", "graph": "heavy", "vertex": 9}])
    assert until(lambda: other_client.read("heavy.predictions"))[0]["label"] == "x"
