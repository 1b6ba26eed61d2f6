"""Workers of the release beside today's. A takeover under load begins every run of tools/chaos."""

import json

import local_release
from faults.witness import keeps, key_of
from local_worker import until
from stream_app.events import Report, encode
from stream_app.replay.random_events import random_events


def test_a_rolling_upgrade_can_go_back_until_the_revision_is_raised(
    start_worker, other_client, cli, on_kafka, tmp_path
):
    streams = [random_events(seed, 10**6, graph=f"g{seed}") for seed in range(6)]
    flags = "--session-seconds", 2, "--checkpoint-seconds", 1

    def flow(name):
        other_client.write("events", [encode(next(stream)) for _ in range(100) for stream in streams])
        other_client.write("events", [encode(Report(name, graph=f"g{seed}")) for seed in range(6)])
        until(lambda: len({row["graph"] for row in other_client.read("mistakes") if row["id"] == name}) == 6)

    old = start_worker(*flags, env=local_release.environment())
    flow("release")
    new = start_worker(*flags, "--revision", 1)
    flow("both")
    old.kill()
    flow("today's alone")
    new.kill()
    old = start_worker(*flags, env=local_release.environment())
    flow("back")
    old.kill()
    start_worker(*flags)
    flow("raised")

    assert on_kafka("journal", "--out", tmp_path / "journal.jsonl").err == ""
    assert cli("replay", "--events", tmp_path / "journal.jsonl", "--out", tmp_path / "out.jsonl").status == 0
    replayed = {key_of(json.loads(line)): line for line in (tmp_path / "out.jsonl").read_bytes().splitlines()}
    written = [record.value() for record in other_client.records("predictions")]
    assert {key_of(json.loads(line)) for line in written} == {key for key in replayed if key[0] == "prediction"}
    assert all(keeps(line, replayed[key_of(json.loads(line))]) for line in written)
    assert {json.loads(line).get("revision", 1) for line in written} == {1, 2}
