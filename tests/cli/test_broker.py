import argparse
import socket

import pytest

from stream_app.cli.broker import PASSWORD, add_broker_arguments, connection
from stream_app.kafka import connection as connection_module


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
@pytest.mark.parametrize(("listening", "message"), [(False, "nothing listens there"), (True, "no answer in")])
def test_an_unreachable_broker_is_explained(cli, monkeypatch, command, listening, message):
    monkeypatch.setattr(connection_module, "CHECK_SECONDS", 0.2 if listening else 30)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        address = f"127.0.0.1:{held.getsockname()[1]}"
        done = cli(*command, "--broker", address)
    assert done.status == 2
    assert f"cannot connect to Kafka at {address}: {message}" in done.err
