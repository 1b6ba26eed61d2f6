import gzip
import json
from pathlib import Path

import fastavro
import pytest

from mappings import CHARGEBACKS, PAYMENT_SCHEMA, PAYMENTS, chargeback, payment
from stream_app.cli.flags.records import REGISTRY_PASSWORD

SOURCES = "--sources", "sources.toml"


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.fixture
def replayed(cli):
    def outputs(*flags):
        done = cli("replay", *flags, "--learner", "spine", "--out", "out.jsonl")
        assert "Traceback" not in done.err
        return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]

    return outputs


def test_records_give_the_output_of_their_events_in_every_kind_of_file(mapping, replayed):
    mapping(CHARGEBACKS + PAYMENTS)
    events = []
    common = {"graph": "accounts"}
    for paid, back in ((payment(k), chargeback(k)) for k in range(60)):
        payer = paid["payer"]
        payee = paid["payee"]["id"]
        of_payment = [
            {
                "type": "interaction",
                "source": payer["id"],
                "target": payee,
                "weight": paid["amount"],
            },
            {"type": "features", "vertex": payer["id"], "features": {"country": payer["country"]}},
            {"type": "query", "vertex": payee, "id": paid["payment_id"]},
        ]
        events += [event | {"time": paid["created_at"]} for event in of_payment]
        if back["status"] == "confirmed":
            events.append(
                {
                    "type": "label",
                    "vertex": back["account"],
                    "label": back["verdict"],
                    "time": back["at"],
                }
            )
    Path("events.jsonl").write_text(lines(event | common for event in events))
    expected = replayed("--events", "events.jsonl")
    assert sum(output["type"] == "prediction" for output in expected) == 60

    payments = [payment(k) for k in range(60)]
    Path("back.jsonl").write_text(lines(map(chargeback, range(60))))
    Path("first.jsonl").write_bytes(
        b"\xef\xbb\xbf" + lines(payments[:9]).replace("\n", "\r\n\r\n").encode()
    )
    Path("rest.jsonl.gz").write_bytes(gzip.compress(lines(payments[9:]).encode()))
    with Path("all.avro").open("wb") as file:
        fastavro.writer(file, PAYMENT_SCHEMA, payments, "deflate")
    for files in (["first.jsonl", "rest.jsonl.gz"], ["all.avro"]):
        flags = [word for name in files for word in ("--records", f"payments={name}")]
        assert replayed(*SOURCES, "--records", "chargebacks=back.jsonl", *flags) == expected


def test_a_record_that_does_not_fit_is_rejected_with_its_place_and_the_rest_go_on(
    mapping, replayed
):
    mapping(PAYMENTS)
    Path("p.jsonl").write_text(lines([payment(0, amount="much"), None, payment(2)]))
    outputs = replayed(*SOURCES, "--records", "payments=p.jsonl")
    rejected, answer = (
        output for output in outputs if output["type"] in ("rejected", "prediction")
    )
    assert (rejected["graph"], rejected["where"], answer["id"]) == (
        "accounts",
        "p.jsonl line 1 index 0",
        "p2",
    )
    assert rejected["reason"].startswith('edge.weight = "amount"')


def test_a_dry_run_shows_a_few_records_and_keeps_their_text_inert(mapping, cli):
    mapping(CHARGEBACKS)
    Path("c.jsonl").write_text(
        lines(
            [chargeback(0) | {"account": "\x9b\u202eé"}, chargeback(2), chargeback(3) | {"at": []}]
        )
    )
    done = cli("sources", *SOURCES, "--records", "chargebacks=c.jsonl", "--count", 2)
    place, event, filtered = done.out.splitlines()
    assert (done.status, place, filtered) == (
        0,
        "# c.jsonl line 1",
        "# c.jsonl line 2, for graph accounts: filtered out",
    )
    assert event.isprintable()
    assert json.loads(event)["vertex"] == "\x9b\u202eé"
    assert cli("sources", *SOURCES, "--records", "chargebacks=c.jsonl").status == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["--records", "payment=sources.toml"],
            "no source with the topic payment; it has payments",
        ),
        (["--records", "payments=absent"], "absent: No such file"),
        (["--records", "payments"], "is not TOPIC=FILE"),
        (["--records", "payments=spread.json"], "one JSON record on each line"),
        (["--records", "payments=cut.avro"], "cannot be read as an Avro container file"),
        (["--schema-registry", "127.0.0.1:8081"], "is not a URL"),
        (["--schema-registry", "http://ann:sesame@127.0.0.1:1"], "takes no login"),
        (
            ["--schema-registry", "http://127.0.0.1:1", "--schema-registry-username", "ann"],
            REGISTRY_PASSWORD,
        ),
        (["--schema-registry-password", "sesame"], "shows in the process list"),
    ],
)
def test_bad_flags_and_files_are_named(mapping, cli, flags, message):
    mapping(PAYMENTS)
    Path("spread.json").write_text(json.dumps([payment(0)], indent=1))
    with Path("cut.avro").open("wb") as file:
        fastavro.writer(file, PAYMENT_SCHEMA, [payment(0)])
        file.truncate(file.tell() - 20)
    done = cli("sources", *SOURCES, *flags)
    assert done.status == 2
    assert message in done.err
    assert "sesame" not in done.err


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        ('features = { vertex = "id", features = "{a: text}" }', "numbers written as text"),
        ('features = { vertex = "id", features = "{a: txet}" }', "feature a of features.features"),
        ('edge = { source = "id", target = "code", features = "{a: txet}" }', "null in every"),
        ('edge = { source = "id", target = "code", relation = "pays" }', "null in every"),
        ('where = "txet"\nquery = { vertex = "id" }', "no record of t gave an event"),
        ('features = { vertex = "id", features = "{a: to_number(text), b: code, c: rare}" }', None),
        ('label = { vertex = "id", label = "`null`" }', None),
    ],
)
def test_a_mistake_that_rejects_no_record_is_warned_of(mapping, cli, rule, warning):
    mapping(f'[[source]]\ntopic = "t"\n{rule}')
    rows = [{"id": k, "text": f"{k}.50", "code": f"0{k}", "rare": k // 2 or None} for k in range(3)]
    Path("t.jsonl").write_text(lines(rows))
    said = cli("sources", *SOURCES, "--records", "t=t.jsonl").err
    assert warning in said if warning else not said


def test_a_dump_that_kcat_decoded_is_refused(mapping, cli):
    mapping(PAYMENTS)
    row = {"partition": 0, "offset": 0, "tstype": "create", "ts": 1, "value_schema_id": 1}
    Path("dump").write_text(lines([row | {"payload": payment(0)}]))
    done = cli("sources", *SOURCES, "--records", "payments=dump")
    assert done.status == 2
    assert "dump it without -s" in done.err
