"""Graphs that read mapped topics, out of a cluster and into one."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from confluent_kafka.admin import NewTopic

from local_worker import until
from stream_app.engine import snapshot

MAPPING = """
[[source]]
topic = "{prefix}.payments"
graph = "{graph}"
start = "{start}"
edge = {{ source = "payer", target = "payee", weight = "amount" }}
query = {{ vertex = "payee", id = "id" }}
[[source]]
topic = "{prefix}.verdicts"
graph = "{graph}"
start = "{start}"
label = {{ vertex = "account", label = "verdict" }}
"""
FLAGS = "--repeated-edges", "sum", "--session-seconds", 2


@pytest.fixture
def sources(admin, prefix, tmp_path):
    """Call with each graph's `start`. Returns the flags of a worker with that mapping."""
    topics = [NewTopic(f"{prefix}.payments", 2), NewTopic(f"{prefix}.verdicts", 1)]
    for done in admin.create_topics(topics).values():
        done.result()

    def flags(**starts):
        path = tmp_path / "sources.toml"
        parts = [MAPPING.format(prefix=prefix, graph=name, start=at) for name, at in starts.items()]
        path.write_text("".join(parts))
        return "--sources", path, *FLAGS

    return flags


@pytest.fixture
def state(cli, broker, prefix):
    """Run a `state` command that must succeed. Later flags override earlier ones."""

    def run(action, *flags):
        done = cli("state", action, "--broker", broker, "--prefix", prefix, *flags)
        assert done.status == 0, done.err
        return done

    return run


def pay(other_client, numbers, payee="bob"):
    for partition in (0, 1):
        own = [k for k in numbers if k % 2 == partition]
        payments = [{"id": f"p{k}", "payer": "ann", "payee": payee, "amount": 1} for k in own]
        other_client.write("payments", payments, partition=partition)


def answers(other_client, topic="predictions"):
    """How often each graph has decided each payment. An output published again counts once."""
    rows = {(row["graph"], row["applied"]): row["id"] for row in other_client.read(topic)}
    return Counter((graph, payment) for (graph, _), payment in rows.items())


def paid(graph):
    """The weight between ann and bob."""
    if "ann" not in graph.index:
        return 0
    weights = dict(zip(*graph.neighbours(graph.index["ann"]), strict=True))
    return weights[graph.index["bob"]]


def test_a_change_of_the_partition_count_reads_no_record_twice_and_skips_none(
    sources, state, start_worker, other_client, prefix, tmp_path
):
    flags = sources(history="beginning", live="end", dropped="beginning")
    file = tmp_path / "graphs.state"
    old = start_worker(*flags)
    names = "history", "live", "dropped"
    until(lambda: state("export", "--out", file) and started(file) == dict.fromkeys(names, 3))
    pay(other_client, range(20))
    pay(other_client, [20], payee="eve")
    other_client.write("verdicts", [{"account": "bob", "verdict": "fraud"}])
    until(lambda: len(answers(other_client)) == 63)
    until(lambda: len({row["graph"] for row in other_client.read("mistakes")}) == 3)
    for graph in ("history", "live"):
        erase = {"type": "graph_update", "graph": graph, "remove_vertices": ["eve"]}
        clear = {"type": "label", "graph": graph, "vertex": "bob", "label": "ok"}
        other_client.write("events", [erase, clear])
    other_client.write("events", [{"type": "delete_graph", "graph": "dropped"}])
    until(lambda: any(row.get("deleted") for row in other_client.read("mistakes")))
    old.terminate()
    old.wait(30)

    pay(other_client, range(21, 25))
    assert "Exported 2 graphs" in state("export", "--out", file).err
    moved = "--prefix", f"{prefix}.new"
    assert f"{prefix}.payments" in state("import", file, *moved, "--partitions", 3).err
    start_worker(*flags, *moved)
    pay(other_client, range(25, 30))
    expected = Counter((graph, f"p{k}") for graph in names for k in range(21, 30))
    until(lambda: answers(other_client, "new.predictions").keys() >= expected.keys())
    state("export", "--out", file, *moved)
    assert answers(other_client, "new.predictions") == expected
    graphs = {name: held.graph for name, held in snapshot.load(file.read_bytes()).graphs.items()}
    assert [paid(graphs[name]) for name in names] == [29, 29, 9]
    assert [name for name, graph in graphs.items() if "eve" in graph.index] == []
    assert [graphs[name].label_of("bob") for name in names] == ["ok", "ok", None]


def test_replace_takes_a_running_worker_back_and_a_new_name_goes_on_from_the_same_place(
    sources, state, start_worker, other_client, on_kafka, cli, tmp_path
):
    flags = sources(accounts="beginning")
    backup = tmp_path / "backup.state"
    now = tmp_path / "now.state"

    def weights():
        state("export", "--out", now)
        graphs = snapshot.load(now.read_bytes()).graphs
        return {name: paid(held.graph) for name, held in graphs.items()}

    worker = start_worker(*flags, "--partitions", 1)
    pay(other_client, range(10))
    until(lambda: len(answers(other_client)) == 10)
    state("export", "--out", backup)
    mistake = {"type": "graph_update", "graph": "accounts", "add_edges": [["ann", "bob", 0.5]]}
    other_client.write("events", [mistake])
    pay(other_client, range(10, 20))
    until(lambda: weights() == {"accounts": 20.5})
    with ThreadPoolExecutor(1) as aside:
        rounds = [range(k, k + 58) for k in range(20, 600, 58)]
        paying = aside.submit(lambda: [pay(other_client, numbers) for numbers in rounds])
        state("import", backup, "--replace")
        state("import", backup, "--replace")
        paying.result()
    until(lambda: weights() == {"accounts": 600})

    state("import", backup, "--as", "copy")
    state("import", backup, "--as", "late", "--source-start", "end")
    state("import", backup, "--as", "twice", "--source-start", "beginning")
    worker.kill()
    start_worker(*sources(accounts="beginning", copy="end", late="beginning", twice="end"))
    until(lambda: state("export", "--out", now) and started(now)["late"] == 3)
    pay(other_client, [600])
    expected = {"accounts": 601, "copy": 601, "late": 11, "twice": 611}
    until(lambda: weights() == expected)

    assert on_kafka("journal", "--out", tmp_path / "journal.jsonl").status == 0
    assert cli("replay", "--events", tmp_path / "journal.jsonl", "--save-state", now).status == 0
    replayed = snapshot.load(now.read_bytes()).graphs
    assert {name: paid(held.graph) for name, held in replayed.items()} == expected


def test_a_file_of_an_earlier_release_needs_a_choice(state, cli, admin, broker, prefix):
    file = Path(__file__).parents[1] / "stored" / "0.2.0" / "ageing.state"
    refused = cli("state", "import", file, "--broker", broker, "--prefix", prefix)
    assert (refused.status, "--source-start" in refused.err) == (2, True)
    assert f"{prefix}.journal" not in admin.list_topics(timeout=60).topics
    state("import", file, "--source-start", "keep")
    listed = json.loads(state("list", "--json").out)
    assert {row["graph"] for row in listed} == snapshot.load(file.read_bytes()).graphs.keys()


def started(file):
    """The number of source partitions in which each graph of an export has a position."""
    graphs = snapshot.load(file.read_bytes()).graphs
    return {name: len(graph.positions["positions"]) for name, graph in graphs.items()}
