"""Records from confluent-kafka's serializer, with schemas from a stand-in for the registry."""

import json
import socket
import ssl
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
    topic_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from local_registry import LocalRegistry
from mappings import PAYMENT_SCHEMA, PAYMENTS, START, avro_writer, payment, record_type
from stream_app.errors import EventError
from stream_app.inputs.records import registry as registry_module
from stream_app.inputs.records.expressions import SourceRecord
from stream_app.inputs.records.framing import SchemaId, unframed
from stream_app.inputs.records.mapper import Mapper
from stream_app.inputs.records.registry import Registry, RegistryDown, SchemaRequest, SchemaWanted


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(registry_module, "_RETRY_SECONDS", 0)
    with LocalRegistry() as started:
        yield started


def patiently(registry, work, *args):
    while True:
        try:
            return work(*args)
        except SchemaWanted as wanted:
            registry.fetch(wanted.request)


def decoded(registry, number, body=b""):
    request = SchemaRequest(SchemaId(number), "t-value")
    return patiently(registry, registry.decode, request, body).value


def read(server, number, body=b""):
    return decoded(Registry(server.url), number, body)


def register(server, subject, schema):
    return server.register(subject, {"schema": json.dumps(schema)})


def test_each_version_of_a_schema_gives_the_events_of_the_same_json(server, mapping):
    evolved = record_type(
        "Payment",
        note=["null", "bytes"],
        amount=["null", {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}],
        payer=record_type(
            "Payer", id=["long", "string"], country={"type": "enum", "name": "C", "symbols": ["de"]}
        ),
        payee=[record_type("Shop", name="string"), record_type("Payee", id="string")],
        created_at={"type": "long", "logicalType": "timestamp-micros"},
        payment_id="string",
    )
    old, new = (avro_writer({"url": server.url}, schema) for schema in (PAYMENT_SCHEMA, evolved))
    typed = payment(
        0, note=b"\xff", amount=Decimal("1.50"), created_at=datetime.fromtimestamp(START, UTC)
    )
    sources = mapping(PAYMENTS + 'format = "avro"').sources
    registry = Registry(server.url)
    expected = Mapper(sources).map(SourceRecord(json.dumps(payment(0)).encode()))
    assert len(expected.events) == 3
    for data in (old(payment(0)), new(typed), old(payment(0))):
        assert patiently(registry, Mapper(sources, registry).map, SourceRecord(data)) == expected
    assert len(server.schemas) == 2


def test_a_key_may_be_avro_too(server, mapping):
    key = avro_writer({"url": server.url}, record_type("Key", id="long"), MessageField.KEY)(
        {"id": 7}
    )
    rule = 'where = "tombstone()"', 'remove_vertex = { vertex = "key().id" }'
    [event] = mapped(server, mapping, SourceRecord(None, key), *rule).events
    assert event.remove_vertices == ["7"]


def test_a_schema_may_refer_to_other_subjects(server):
    server.register("shared/party", {"schema": json.dumps(record_type("bank.Party", id="string"))})
    references = [{"name": "bank.Party", "subject": "shared/party", "version": 1}]
    schema = record_type("Payment", payer="bank.Party", payee="bank.Party")
    number = server.register(
        "payments-value", {"schema": json.dumps(schema), "references": references}
    )
    assert read(server, number, b"\2a\2b") == {"payer": {"id": "a"}, "payee": {"id": "b"}}


@pytest.mark.parametrize(
    ("schema", "body", "fault"),
    [
        ("string", b"\x08ab", "does not fit"),
        ("string", b"\2ab", "1 bytes are left over"),
        ("string", b"\xfe" * 8 + b"\1", "does not fit"),
        ({"type": "array", "items": "long"}, b"\xfe" * 8 + b"\1", "does not fit"),
        (
            {"type": "array", "items": record_type("Empty", a="null")},
            b"\xfe" * 8 + b"\1",
            "more than the limit",
        ),
        (record_type("Link", next=["null", "Link"]), b"\2" * 500_000 + b"\0", "recursion"),
        ({"type": "wrong"}, b"", "schema cannot be used"),
    ],
    ids=range(7),
)
def test_damaged_or_endless_data_is_a_fault_of_the_record(server, schema, body, fault):
    with pytest.raises(EventError, match=fault):
        read(server, server.register("s", {"schema": json.dumps(schema)}), body)


def test_a_recursive_schema_is_read(server):
    number = server.register(
        "s", {"schema": json.dumps(record_type("Link", next=["null", "Link"]))}
    )
    assert read(server, number, b"\2\0") == {"next": {"next": None}}


def test_an_ill_typed_default_does_not_cost_a_schema_its_records(server):
    schema = {
        "type": "record",
        "name": "R",
        "fields": [{"name": "a", "type": "long", "default": None}],
    }
    assert read(server, register(server, "s", schema), b"\x0e") == {"a": 7}


@pytest.mark.parametrize(
    "data", [b'{"a": 1}', b"\0\0", bytes.fromhex("00c08fef86956706616e6e06626f62")]
)
def test_a_record_without_framing_is_rejected_before_the_registry_is_asked(data):
    with pytest.raises(EventError, match="Confluent's framing"):
        unframed(data, "value", ())


def test_another_kind_of_schema_is_a_fault_of_the_record(server):
    with pytest.raises(EventError, match="PROTOBUF, not Avro"):
        read(server, server.register("s", {"schema": "syntax", "schemaType": "PROTOBUF"}))


def test_a_registry_that_fails_is_no_fault_of_the_record(server):
    with pytest.raises(RegistryDown, match=r"HTTP 404 with no schema \(HTTP 404 Not Found\)"):
        decoded(Registry(server.url + "/elsewhere"), 1)
    for server.failing in (403, 404, 429, 500, 503, 200):
        with pytest.raises(RegistryDown):
            read(server, 1)


@pytest.mark.parametrize("subject", ["t-value", "com.example.Other"])
@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize(("reports_max_id", "others"), [(True, 1000), (False, 200)])
def test_a_record_waits_for_the_right_to_its_schema(
    server, subject, running, reports_max_id, others
):
    server.reports_max_id = reports_max_id
    registry = Registry(server.url)
    first = register(server, "t-value", "long")
    if running:
        assert decoded(registry, first, b"\x0e") == 7
    for size in range(others):
        register(server, "others", {"type": "fixed", "name": "F", "size": size})
    number = register(server, subject, "string")
    server.hidden = {subject}
    for _ in range(2):
        with pytest.raises(RegistryDown, match=f"does not give schema {number}"):
            decoded(registry, number, b"\2a")
    server.hidden = set()
    assert decoded(registry, number, b"\2a") == "a"


def test_a_record_waits_for_the_right_to_a_schema_that_its_own_refers_to(server):
    register(server, "party", record_type("Party", id="long"))
    references = [{"name": "Party", "subject": "party", "version": 1}]
    number = server.register("t-value", {"schema": '["null", "Party"]', "references": references})
    server.hidden = {"party"}
    with pytest.raises(RegistryDown, match="/subjects/party"):
        read(server, number, b"\2\2")


def test_a_record_waits_for_a_replica_that_has_yet_to_hear_of_its_schema(server):
    registry = Registry(server.url)
    number = register(server, "t-value", "long") + 1
    with pytest.raises(RegistryDown):
        decoded(registry, number, b"\2a")
    register(server, "t-value", "string")
    assert decoded(registry, number, b"\2a") == "a"


@pytest.mark.parametrize("subject", ["t-value", "com.example.Other"])
@pytest.mark.parametrize("reports_max_id", [True, False])
def test_an_id_that_the_registry_never_gave_out_is_rejected(server, subject, reports_max_id):
    server.reports_max_id = reports_max_id
    registry = Registry(server.url)
    number = register(server, subject, "long")
    if subject != "t-value":  # then only a good record tells which schemas the topic has
        decoded(registry, number, b"\2")
    with pytest.raises(EventError, match="schema 999: the registry has no such schema"):
        decoded(registry, 999)
    assert decoded(registry, number, b"\x0e") == 7


def test_stray_bytes_are_rejected_by_a_registry_that_shows_nothing(server):
    with pytest.raises(EventError, match="no such schema"):
        read(server, int.from_bytes(b"\6ann"))


def test_a_mapping_may_give_up_on_a_schema(server, mapping):
    text = '[[source]]\ntopic = "t"\nformat = "avro"\nquery = { vertex = "@" }\n'
    registry = Registry(server.url)
    record = SourceRecord(b"\0\0\0\0\7\2a")
    with pytest.raises(RegistryDown, match=r"add reject_schemas = \[7\]"):
        patiently(registry, Mapper(mapping(text).sources, registry).map, record)
    mapper = Mapper(mapping(text + "reject_schemas = [7]").sources, registry)
    assert "schema 7 is in the mapping's reject_schemas" in mapper.map(record).fault


@pytest.mark.parametrize("listening", [False, True])
def test_a_registry_that_is_gone_or_silent_is_down(monkeypatch, listening):
    monkeypatch.setattr(registry_module, "_TIMEOUT_SECONDS", 0.1)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        with pytest.raises(RegistryDown):
            decoded(Registry(f"http://127.0.0.1:{held.getsockname()[1]}"), 1)


def test_tls_and_the_login_are_checked(tmp_path):
    with LocalRegistry(tmp_path, "ann:open sesame") as server:
        number = server.register("s", {"schema": '"long"'})
        trusted = ssl.create_default_context(cafile=server.certificate)
        with pytest.raises(RegistryDown, match="certificate is not trusted"):
            decoded(Registry(server.url, None, ("ann", "open sesame")), number)
        with pytest.raises(RegistryDown, match="refused access"):
            decoded(Registry(server.url, trusted, ("ann", "wrong")), number)
        registry = Registry(server.url, trusted, ("ann", "open sesame"))
        assert decoded(registry, number, b"\x0e") == 7


def mapped(server, mapping, record, *lines):
    text = "\n".join(["[[source]]", 'topic = "t"', 'format = "avro"', *lines])
    return Mapper(mapping(text).sources, Registry(server.url)).fetch_and_map(record)


def framed(number, body):
    return b"\0" + number.to_bytes(4) + body


def test_a_union_of_references_gives_each_record_with_its_name(server, mapping):
    def reference(name):
        return {"name": name, "subject": name, "version": 1}

    register(server, "bank.Party", record_type("bank.Party", id="string"))
    names = ["bank.Paid", "bank.Closed"]
    for name in names:
        schema = json.dumps(record_type(name, party="Party"))
        server.register(name, {"schema": schema, "references": [reference("bank.Party")]})
    union = {"schema": json.dumps(names), "references": list(map(reference, names))}
    number = server.register("t-value", union)
    rule = 'label = { vertex = "party.id", label = "record_name()" }'
    for branch, name in zip((b"\0", b"\2"), names, strict=True):
        [event] = mapped(
            server, mapping, SourceRecord(framed(number, branch + b"\2a")), rule
        ).events
        assert (event.vertex, event.label) == ("a", name)


@pytest.mark.parametrize(
    ("kind", "odd"),
    [
        ({"type": "long", "logicalType": "timestamp-millis"}, b"\xfe" * 8 + b"\1"),
        ({"type": "int", "logicalType": "date"}, b"\xfe\xff\xff\xff\x0f"),
        ({"type": "int", "logicalType": "time-millis"}, b"\x80\xf0\xb2\x52"),
        ({"type": "string", "logicalType": "uuid"}, b"\0"),
        ({"type": "enum", "name": "E", "symbols": ["a"]}, b"\4"),
        ({"type": "bytes", "logicalType": "decimal", "precision": 9}, b"\xd8\4" + bytes(300)),
        ("string", b"\2\xff"),
    ],
    ids=range(7),
)
def test_an_odd_value_rejects_a_record_only_if_the_mapping_reads_it(server, mapping, kind, odd):
    number = register(server, "t-value", record_type("R", odd=kind, id="string"))
    record = SourceRecord(framed(number, odd + b"\2a"))
    [event] = mapped(server, mapping, record, 'query = { vertex = "id" }').events
    assert event.vertex == "a"
    for features in ("{a: odd}", "@", "{a: to_string(odd)}"):
        rule = f'features = {{ vertex = "id", features = "{features}" }}'
        fault = mapped(server, mapping, record, rule).fault
        assert "does not fit its type" in fault or "not UTF-8" in fault


def test_one_id_is_another_schema_in_each_context(server, mapping):
    register(server, "other-value", "long")
    register(server, ":.east:t-value", "string")
    register(server, ":.west:Party", record_type("Party", id="string"))
    register(server, "Party", record_type("Party", wrong="long"))
    references = [{"name": "Party", "subject": "Party", "version": 1}]
    union = server.register(":.west:Any", {"schema": '["Party"]', "references": references})
    text = '[[source]]\ntopic = "{}"\nformat = "avro"\nquery = {{ vertex = "id || @" }}\n{}'
    registry = Registry(server.url)
    for topic, context, value, vertex in [
        ("other", "", framed(1, b"\x0e"), "7"),
        ("t", "", framed(1, b"\2a"), "a"),
        ("t", 'schema_context = ".west"', framed(1, b"\2b"), "b"),
        ("t", 'schema_context = "west"', framed(union, b"\0\2c"), "c"),
    ]:
        mapper = Mapper(mapping(text.format(topic, context)).sources, registry)
        assert mapper.fetch_and_map(SourceRecord(value)).events[0].vertex == vertex


def test_a_schema_may_be_named_in_a_header_and_is_waited_for(server, mapping):
    settings = {
        "subject.name.strategy": topic_subject_name_strategy,
        "schema.id.serializer": header_schema_id_serializer,
    }
    client = SchemaRegistryClient({"url": server.url})
    headers = []
    key, value = (
        AvroSerializer(client, json.dumps(record_type(part, id="long")), conf=settings)(
            {"id": number}, SerializationContext("t", part, headers)
        )
        for part, number in ((MessageField.KEY, 0), (MessageField.VALUE, 7))
    )
    record = SourceRecord(value, key, headers)
    rule = 'edge = { source = "key().id", target = "id" }'
    [event] = mapped(server, mapping, record, rule).events
    assert (event.source, event.target) == ("0", "7")
    server.hidden = {"t-value"}
    with pytest.raises(RegistryDown) as waiting:
        mapped(server, mapping, record, rule)
    advice = str(waiting.value).partition(" add ")[2].removesuffix(" to the source")
    assert "in the mapping's reject_schemas" in mapped(server, mapping, record, rule, advice).fault


def test_a_long_key_that_looks_framed_needs_its_format(server, mapping):
    number = register(server, "t-value", "string")
    record = SourceRecord(framed(number, b"\2a"), (20_000_000).to_bytes(8))
    rule = 'query = { vertex = "key()" }'
    assert "set key_format" in mapped(server, mapping, record, rule).fault
    [event] = mapped(server, mapping, record, rule, 'key_format = "integer"').events
    assert event.vertex == "20000000"
