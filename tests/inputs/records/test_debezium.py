"""Records as real Debezium wrote them, and schemas as a real Apicurio Registry gave them."""

import json
from pathlib import Path

import pytest

from local_registry import LocalRegistry

SAVED = Path(__file__).parent / "debezium"
SOURCES = "--sources", SAVED / "sources.toml"


@pytest.fixture
def server():
    with LocalRegistry() as started:
        started.saved = json.loads((SAVED / "registry.json").read_text())
        yield started


def flags(form, server=None):
    records = "--records", f"{form}.public.payments={SAVED / form}.kcat"
    registry = ("--schema-registry", f"{server.url}/apis/ccompat/v6") if server else ()
    return *records, *registry


def objects(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


@pytest.mark.parametrize("form", ["json", "framed", "apicurio"])
def test_a_dump_gives_the_values_that_the_table_had(cli, server, form):
    done = cli("sources", *SOURCES, *flags(form, server), "--count", 9)
    expected = objects((SAVED / "expected.jsonl").read_text())
    assert (done.status, done.err) == (0, "")
    assert objects(done.out) == [event | {"graph": form} for event in expected]


@pytest.mark.parametrize("form", ["framed", "apicurio"])
def test_a_dump_of_avro_is_replayed_with_a_registry_and_refused_without(cli, server, form):
    replay = "replay", *SOURCES, "--learner", "spine", "--out", "-"
    outputs = objects(cli(*replay, *flags(form, server)).out)
    assert [row["vertex"] for row in outputs if row["type"] == "prediction"] == ["1", "2"]
    server.failing = 503
    for given, message in ((server, "HTTP 503"), (None, "needs --schema-registry")):
        done = cli(*replay, *flags(form, given))
        assert done.status
        assert message in done.err
        assert "rejected" not in done.out


@pytest.mark.parametrize(("form", "row"), [("json", "payload.after"), ("framed", "after")])
def test_infinity_is_not_taken_for_a_time(cli, server, tmp_path, form, row):
    text = (SAVED / "sources.toml").read_text().replace(f'"{row}.day"', f'"{row}.expires"')
    (tmp_path / "sources.toml").write_text(text)
    done = cli(
        "sources", "--sources", tmp_path / "sources.toml", *flags(form, server), "--count", 1
    )
    assert "does not fit its type" in done.out


def test_apicurio_may_put_its_id_in_a_header(cli, server, tmp_path):
    with (tmp_path / "dump").open("w", errors="surrogateescape", encoding="utf-8") as dump:
        for line in (SAVED / "apicurio.kcat").read_bytes().splitlines():
            row = json.loads(line.decode(errors="surrogateescape"))
            for part, field in (("key", "key"), ("value", "payload")):
                if row[field]:
                    row["headers"] = [
                        *row.get("headers", []),
                        f"apicurio.{part}.globalId",
                        row[field][1:9],
                    ]
                    row[field] = row[field][9:]
            print(json.dumps(row, ensure_ascii=False), file=dump)
    command = "sources", *SOURCES, "--count", 9, *flags("apicurio", server)[2:]
    moved = cli(*command, "--records", f"apicurio.public.payments={tmp_path / 'dump'}")
    assert moved.status == 0
    assert moved.out == cli(*command, *flags("apicurio")).out
