"""A command whose reader has left ends quietly, with the status that a shell gives for SIGPIPE."""

import os
import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "closed"),
    [
        (["schema"], "stdout"),
        (["--help"], "stdout"),
        (["sources", "--sources", "missing.toml"], "stderr"),
        (["sources", "--sources", "sources.toml"], "stderr"),
    ],
    ids=["output", "help", "error", "advice"],
)
def test_a_closed_pipe_ends_a_command_quietly(arguments, closed, tmp_path):
    (tmp_path / "sources.toml").write_text('[[source]]\ntopic = "t"\nquery = { vertex = "v" }')
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: pipe}
        command = [sys.executable, "-m", "stream_app", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=buffered, timeout=60, **streams)
    assert done.returncode == 128 + signal.SIGPIPE
    assert not (done.stdout or done.stderr)
