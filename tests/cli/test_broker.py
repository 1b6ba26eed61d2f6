"""The flags that say how to reach Kafka."""

import argparse
import socket

import pytest

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.kafka.client import connection as connection_module
from stream_app.kafka.client.credentials import PASSWORD


def parsed(*flags):
    parser = argparse.ArgumentParser()
    add_broker_arguments(parser)
    return connection(parser.parse_args(flags))


def test_a_flag_wins_over_the_environment(monkeypatch):
    monkeypatch.setenv("SPINESTREAM_BROKER", "127.0.0.1:1, [::1]")
    monkeypatch.setenv("SPINESTREAM_PREFIX", "environment")
    monkeypatch.setenv("SPINESTREAM_TLS", "1")
    found = parsed("--prefix", "flag")
    assert (found.broker, found.prefix) == ("127.0.0.1:1,[::1]:9092", "flag")
    assert found.client_options()["security_protocol"] == "SSL"


def test_a_password_file_may_end_in_a_newline_and_the_password_is_never_shown(tmp_path):
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbf open sesame\r\n")
    found = parsed("--sasl-username", "u", "--sasl-password-file", str(tmp_path / "password"))
    assert found.sasl_password == " open sesame"
    assert "sesame" not in repr(found)


async def test_a_token_file_is_read_again_for_each_connection(tmp_path):
    file = tmp_path / "token"
    found = parsed("--sasl-token-file", str(file), "--sasl-extensions", "pool=a=b, zone=c")
    assert found.sasl_mechanism == "OAUTHBEARER"
    assert found.tokens.extensions() == {"pool": "a=b", "zone": "c"}
    for token in ("first", "second"):
        file.write_text(f"{token}\n")
        assert await found.tokens.token() == token


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--broker", "http://127.0.0.1:9092"], "is not HOST:PORT"),
        (["--broker", "127.0.0.1:99999"], "is not HOST:PORT"),
        (["--broker", "user:sesame@127.0.0.1:9092"], "takes no login"),
        (["--prefix", "a b"], "cannot begin a topic's name"),
        (["--sasl-password", "sesame"], "shows in the process list"),
        (["--sasl-username", "u"], PASSWORD),
        (["--sasl-username", "u", "--sasl-mechanism", "GSSAPI"], "is not one of PLAIN"),
        (["--sasl-username", "u", "--sasl-password-file", "absent"], "absent: No such file"),
        (["--tls-ca", "absent.pem"], "--tls-ca absent.pem"),
        (["--tls-cert", __file__], "cannot read a PEM certificate"),
        (["--tls-key", "key.pem"], "needs --tls-cert"),
        (["--sasl-mechanism", "OAUTHBEARER"], "takes one of --sasl-token-url"),
        (["--sasl-mechanism", "PLAIN", "--sasl-token-file", "token"], "and nothing else"),
        (["--sasl-token-url", "http://127.0.0.1/token"], "a login needs --sasl-username"),
        (["--sasl-token-file", "token", "--sasl-extensions", "a"], "takes pairs with commas"),
        (["--sasl-token-provider", "absent.py:token"], "cannot be loaded"),
        (["--sasl-token-provider", "math:pi"], "is not a function"),
    ],
)
def test_bad_settings_are_named(cli, flags, message):
    done = cli("topics", *flags)
    assert done.status == 2
    assert message in done.err
    assert "sesame" not in done.err


@pytest.mark.parametrize(
    "command",
    [
        ["topics", "--check"],
        ["watch"],
        ["send", "--events", __file__],
        ["replay", "--events", __file__],
        ["journal", "--out", "-"],
    ],
    ids=lambda command: command[0],
)
@pytest.mark.parametrize(
    ("listening", "message"), [(False, "nothing listens there"), (True, "no answer in")]
)
def test_an_unreachable_broker_is_explained(cli, monkeypatch, command, listening, message):
    monkeypatch.setattr(connection_module, "CHECK_SECONDS", 0.2 if listening else 30)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        done = cli(*command, "--broker", address)
    assert done.status == 2
    assert f"cannot connect to Kafka at {address}: {message}" in done.err
