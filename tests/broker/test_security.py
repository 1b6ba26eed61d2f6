"""Every command on the TLS and SASL listeners, with only the rights that are listed for it."""

import json
import os
from functools import partial
from pathlib import Path

import pytest
from confluent_kafka.admin import AdminClient

import local_rights
from local_kafka import USER
from local_worker import until
from stream_app.kafka.client.credentials import PASSWORD
from stream_app.kafka.client.topics import Topics


@pytest.fixture
def grant(broker, prefix):
    return partial(local_rights.grant, AdminClient({"bootstrap.servers": broker}), Topics(prefix))


@pytest.fixture
def login_flags(kafka, monkeypatch):
    """Call with a listener and a SASL mechanism.

    Returns the flags; the password goes into the environment.
    """

    def flags(listener, mechanism=None):
        words = ["--broker", kafka.addresses[listener]]
        if "SSL" in listener:
            words += ["--tls-ca", kafka.certificate]
        if mechanism:
            monkeypatch.setenv(PASSWORD, kafka.password)
            return [*words, "--sasl-username", USER, "--sasl-mechanism", mechanism]
        return [*words, "--tls-cert", kafka.certificate, "--tls-key", kafka.key]

    return flags


@pytest.fixture
def events(tmp_path):
    (tmp_path / "events.jsonl").write_text(
        '{"type": "graph_update", "add_edges": [["a", "b"]]}\n'
        '{"type": "label", "vertex": "a", "label": "x"}\n'
        '{"type": "query", "vertex": "b"}\n'
    )
    return "--events", tmp_path / "events.jsonl"


@pytest.mark.parametrize(
    "way",
    [
        ("SSL",),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-512"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
    ],
    ids="-".join,
)
def test_every_command_works_with_the_listed_rights(
    way, login_flags, grant, on_kafka, start_worker, events, kafka, other_client
):
    flags = login_flags(*way)
    grant("topics --create")
    assert on_kafka("topics", *flags, "--create").status == 0
    grant("topics --check")
    assert on_kafka("topics", *flags, "--check").status == 0
    grant("send")
    assert on_kafka("send", *flags, *events).status == 0

    grant("worker")
    worker = start_worker(*flags, "--learner", "spine")
    assert kafka.password.encode() not in Path(f"/proc/{worker.pid}/cmdline").read_bytes()
    until(lambda: other_client.read("predictions"))
    worker.terminate()
    assert worker.wait(120) == 0
    assert kafka.password not in worker.log.read_text()

    grant("watch")
    assert '"vertex":"b","label":"x"' in on_kafka("watch", *flags, "--once").out
    grant("journal")
    assert '"vertex":"b"' in on_kafka("journal", *flags, "--out", "-").out


def test_a_replay_works_with_the_listed_rights(login_flags, grant, on_kafka, start_worker, events):
    start_worker("--learner", "spine")
    flags = [*login_flags("SASL_SSL", "SCRAM-SHA-256"), *events, "--learner", "spine", "--json"]
    refused = on_kafka("replay", *flags)
    assert refused.status == 2
    assert "`spinestream topics` lists the rights needed" in refused.err
    grant("replay --broker")
    assert json.loads(on_kafka("replay", *flags).out)["learners"]["spine"]["trials"] == 1


@pytest.mark.parametrize(
    ("has", "command", "message"),
    [
        ((), ["topics", "--create"], "may not create topics"),
        ((), ["watch", "--once"], "hidden from this user"),
        (("topics --check",), ["watch", "--once"], "refused access"),
        (("topics --check",), ["send"], "refused access"),
        (("watch", "send"), ["topics", "--check"], "grant this user DescribeConfigs"),
    ],
)
def test_a_missing_right_is_explained(
    login_flags, grant, on_kafka, other_client, events, has, command, message
):
    on_kafka("topics", "--create")
    other_client.write("rejected", [{"type": "rejected", "reason": "r", "where": "w"}])
    grant(*has)
    files = events if command == ["send"] else ()
    done = on_kafka(*command, *login_flags("SASL_PLAINTEXT", "PLAIN"), *files)
    assert done.status == 2
    assert message in done.err


def test_a_worker_that_may_not_join_its_group_says_so_and_ends(
    login_flags, grant, on_kafka, start_worker, prefix
):
    on_kafka("topics", "--create")
    grant("worker", without=Topics(prefix).group)
    worker = start_worker(*login_flags("SASL_PLAINTEXT", "PLAIN"), wait=False)
    assert worker.wait(120) == 2
    assert "refused access" in worker.log.read_text()


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_named_and_not_shown(login_flags, spawn, mechanism):
    flags = login_flags("SASL_SSL", mechanism)
    process = spawn("topics", "--check", *flags, env=os.environ | {PASSWORD: "open sesame"})
    out, err = process.communicate(timeout=120)
    assert (process.returncode, out, err.count("\n")) == (2, "", 1)
    assert f"refused the password of user {USER}" in err
    assert "sesame" not in err


@pytest.mark.parametrize(
    ("listener", "tls", "login", "message"),
    [
        ("SASL_SSL", "system", True, "its certificate is not trusted"),
        ("SASL_SSL", None, True, "may need TLS (--tls)"),
        ("SASL_SSL", "trusted", False, "a login (--sasl-username)"),
        ("SSL", "trusted", False, "a client certificate (--tls-cert)"),
        ("PLAINTEXT", "trusted", False, "may not use TLS"),
        ("PLAINTEXT", None, True, "does not use SASL"),
    ],
)
def test_flags_that_do_not_fit_the_listener_are_explained(
    on_kafka, kafka, monkeypatch, listener, tls, login, message
):
    flags = {None: [], "system": ["--tls"], "trusted": ["--tls-ca", kafka.certificate]}[tls]
    if login:
        monkeypatch.setenv("SPINESTREAM_SASL_USERNAME", USER)
        monkeypatch.setenv(PASSWORD, kafka.password)
    done = on_kafka("topics", "--check", "--broker", kafka.addresses[listener], *flags)
    assert done.status == 2
    assert message in done.err


PROVIDER = f"""
import base64, json, pathlib, time

def encoded(part):
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")

def token():
    with pathlib.Path("asked").open("a") as asked:
        asked.write(".")
    claims = {{"sub": "{USER}", "iat": time.time(), "exp": time.time() + 4}}
    unsigned_jwt = encoded({{"alg": "none"}}) + "." + encoded(claims) + "."
    return unsigned_jwt, claims["exp"] * 1000
"""


def test_a_worker_outlives_its_tokens(grant, on_kafka, start_worker, kafka, ask, tmp_path):
    on_kafka("topics", "--create")
    grant("worker")
    (tmp_path / "provider.py").write_text(PROVIDER)
    flags = "--broker", kafka.addresses["SASL_SSL"], "--tls-ca", kafka.certificate
    worker = start_worker(*flags, "--sasl-token-provider", f"{tmp_path}/provider.py:token")
    asked = worker.log.with_name("asked")
    before = len(asked.read_text())
    until(lambda: ask("a") and len(asked.read_text()) >= before + 3)
    assert ask("b")["vertex"] == "b"
