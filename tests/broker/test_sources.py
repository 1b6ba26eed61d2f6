"""The worker on a user's own topics."""

import json

import pytest
from confluent_kafka.admin import NewTopic

from local_registry import LocalRegistry
from local_worker import until
from mappings import CHARGEBACKS, PAYMENT_SCHEMA, PAYMENTS, avro_writer, chargeback, payment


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
    records = {"chargebacks": list(map(chargeback, range(200))), "payments": list(map(payment, range(200)))}
    records["payments"].insert(50, payment(50, amount="much"))
    flags = ["--sources", mapping(PAYMENTS + CHARGEBACKS)]
    for topic, values in records.items():
        other_client.write(topic, values)
        (tmp_path / topic).write_text("\n".join(map(json.dumps, values)))
    assert '"p199"' in on_kafka("sources", *flags).out
    worker = start_worker(*flags)
    files = [f"--records={prefix}.{topic}={tmp_path / topic}" for topic in records]
    cli("replay", *flags, *files, "--out", tmp_path / "out.jsonl")
    replayed = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert answered(other_client, 200) == [row for row in replayed if row["type"] == "prediction"]
    [rejected] = other_client.read("rejected")
    assert ("edge.weight" in rejected["reason"], "offset 50" in rejected["where"]) == (True, True)
    until(lambda: worker.metric("spinestream_source_records_total") == 401)


def test_a_record_counts_once_across_a_kill_a_new_mapping_and_a_loss(mapping, start_worker, other_client, trim):
    worker = start_worker("--sources", mapping(PAYMENTS), "--session-seconds", 2)
    other_client.write("payments", map(payment, range(20)))
    answered(other_client, 20)
    worker.kill()
    other_client.write("payments", map(payment, range(20, 27)))
    trim("payments")
    other_client.write("payments", map(payment, range(27, 30)))
    worker = start_worker(
        "--sources", mapping(PAYMENTS.replace('id = "payment_id"', "id = \"join('', ['new ', payment_id])\""))
    )
    assert [row["id"] for row in answered(other_client, 23)] == [
        *(f"p{k}" for k in range(20)),
        "new p27",
        "new p28",
        "new p29",
    ]
    assert "payments partition 0: lost 7 records" in worker.log.read_text()


def test_avro_waits_for_its_registry_and_a_source_may_start_at_the_end(mapping, start_worker, other_client):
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
