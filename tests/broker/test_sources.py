"""The worker on a user's own topics."""

import asyncio
import json

import pytest
from confluent_kafka.admin import NewTopic

from local_registry import LocalRegistry
from local_worker import until
from mappings import (
    CHARGEBACKS,
    PAYMENT_SCHEMA,
    PAYMENTS,
    PAYMENTS_WITH_DEVICES,
    avro_writer,
    chargeback,
    payment,
)
from same_graph import assert_same_graph
from stream_app.inputs.records.mapping import load
from stream_app.kafka.client import source_reader
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.source_reader import SourceReader
from stream_app.kafka.protocol.positions import Positions
from stream_app.state import files


@pytest.fixture
def mapping(admin, prefix, tmp_path):
    """Call with a mapping's text. Returns its file, in which the topics have this test's prefix."""
    topics = [NewTopic(f"{prefix}.{name}", 1) for name in ("payments", "chargebacks")]
    for done in admin.create_topics(topics).values():
        done.result()

    def save(text):
        (tmp_path / "sources.toml").write_text(text.replace('topic = "', f'topic = "{prefix}.'))
        return tmp_path / "sources.toml"

    return save


def answered(other_client, count):
    until(lambda: len({row["id"] for row in other_client.read("predictions")}) >= count)
    return list({row["applied"]: row for row in other_client.read("predictions")}.values())


def test_backlogs_merge_by_time_and_give_what_files_do(
    mapping, start_worker, other_client, cli, on_kafka, prefix, tmp_path
):
    records = {
        "chargebacks": list(map(chargeback, range(200))),
        "payments": list(map(payment, range(200))),
    }
    records["payments"].insert(50, payment(50, amount="much"))
    misspelt = PAYMENTS.replace("payer.country", "payer.country, age: payer.aeg")
    flags = ["--sources", mapping(misspelt + CHARGEBACKS)]
    for topic, values in records.items():
        other_client.write(topic, values)
        (tmp_path / topic).write_text("\n".join(map(json.dumps, values)))
    assert '"p199"' in on_kafka("sources", *flags).out
    worker = start_worker(*flags)
    record_flags = [f"--records={prefix}.{topic}={tmp_path / topic}" for topic in records]
    cli("replay", *flags, *record_flags, "--out", tmp_path / "out.jsonl")
    replayed = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert answered(other_client, 200) == [row for row in replayed if row["type"] == "prediction"]
    [rejected] = other_client.read("rejected")
    assert "edge.weight" in rejected["reason"]
    assert "offset 50" in rejected["where"]
    until(lambda: worker.metric("spinestream_source_records_total") == 401)
    assert worker.log.read_text().count("feature age of") == 1


def test_mapped_payments_leave_the_same_activity_after_a_kill(
    mapping, start_worker, other_client, cli, cluster_flags, prefix, tmp_path
):
    payments = [
        payment(k, type=("pays", "refund")[k % 2], amount=k % 4 - 1, device=k % 5 or None)
        for k in range(90)
    ]
    sources = "--sources", mapping(PAYMENTS_WITH_DEVICES)
    flags = *sources, "--session-seconds", 2, "--partitions", 1
    worker = start_worker(*flags, "--checkpoint-seconds", 1)
    other_client.write("payments", payments[:30])
    answered(other_client, 30)
    checkpoints = "spinestream_checkpoint_seconds_count"
    until(lambda: worker.metric(checkpoints))
    other_client.write("payments", payments[30:60])
    answered(other_client, 31)
    worker.kill()
    other_client.write("payments", payments[60:])
    start_worker(*flags)
    answers = answered(other_client, 90)

    (tmp_path / "payments").write_text("\n".join(map(json.dumps, payments)))
    records = f"--records={prefix}.payments={tmp_path / 'payments'}"
    out = tmp_path / "out.jsonl"
    cli("replay", *sources, records, "--out", out, "--save-state", tmp_path / "replayed")
    replayed = map(json.loads, out.read_text().splitlines())
    assert answers == [row for row in replayed if row["type"] == "prediction"]
    assert cli("state", "export", "--out", tmp_path / "exported", *cluster_flags).status == 0
    taken_over = files.load(tmp_path / "exported").graphs["accounts"].graph
    assert taken_over.activity.interactions == 90 + 72
    assert_same_graph(taken_over, files.load(tmp_path / "replayed").graphs["accounts"].graph)


def test_a_record_counts_once_across_a_kill_a_new_mapping_and_a_loss(
    mapping, start_worker, other_client, trim
):
    worker = start_worker("--sources", mapping(PAYMENTS), "--session-seconds", 2)
    other_client.write("payments", map(payment, range(20)))
    answered(other_client, 20)
    worker.kill()
    other_client.write("payments", map(payment, range(20, 27)))
    trim("payments")
    other_client.write("payments", map(payment, range(27, 30)))
    new_ids = PAYMENTS.replace('id = "payment_id"', "id = \"join('', ['new ', payment_id])\"")
    worker = start_worker("--sources", mapping(new_ids))
    ids = [row["id"] for row in answered(other_client, 23)]
    assert ids == [f"p{k}" for k in range(20)] + ["new p27", "new p28", "new p29"]
    assert "payments partition 0: lost 7 records" in worker.log.read_text()


def test_avro_waits_for_its_registry_and_a_source_may_start_at_the_end(
    mapping, start_worker, other_client
):
    with LocalRegistry() as registry:
        write = avro_writer({"url": registry.url}, PAYMENT_SCHEMA)
        other_client.write("payments", [write(payment(0))])
        registry.failing = 503
        sources = mapping(PAYMENTS + 'format = "avro"\nstart = "end"\n')
        worker = start_worker("--sources", sources, "--schema-registry", registry.url)
        until(lambda: other_client.records("journal"))
        other_client.write("payments", [write(payment(1))])
        until(lambda: "registry" in worker.get("/healthz")[1])
        registry.failing = None
        assert [row["id"] for row in answered(other_client, 1)] == ["p1"]
        assert other_client.read("rejected") == []


async def test_other_tasks_run_while_one_fetch_is_mapped(
    mapping, other_client, broker, monkeypatch
):
    monkeypatch.setattr(source_reader, "_MAPPING_SECONDS", 0)
    other_client.write("payments", map(payment, range(100)))
    parsed = load(str(mapping(PAYMENTS)))
    [graph] = parsed.by_graph()
    sources = []

    class DiscardingSink:
        """Discards what is mapped, and notes the reader's sources."""

        async def journal(self, graph, cursors):
            sources[:] = cursors
            for source in cursors:
                source.waiting.clear()
            return {}

    reader = SourceReader(Connection(broker), parsed, graph, DiscardingSink())
    reading = asyncio.create_task(reader.run(Positions()))
    seen = set()
    try:
        async with asyncio.timeout(120):
            while 100 not in seen:
                seen.update(source.position.until for source in sources)
                await asyncio.sleep(0)
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
    assert seen >= set(range(1, 101))
