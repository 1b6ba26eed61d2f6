"""A child sees the memory of the moment of the fork, and neither harms nor outlives its parent."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from local_worker import until
from stream_app.kafka.worker import forking
from stream_app.kafka.worker.forking import ChildFailure, in_child

pytestmark = pytest.mark.skipif(not forking.CAN_FORK, reason="only Linux forks")

HANGING_PARENT = """
import asyncio, os, signal
from stream_app.kafka.worker.forking import in_child

def hang(emit):
    print(os.getpid(), flush=True)
    signal.pause()

asyncio.run(in_child(hang, lambda: None))
"""


def nothing():
    """Stands in for `on_forked`."""


def hang(emit):
    signal.pause()


def children():
    return set(Path(f"/proc/self/task/{threading.get_native_id()}/children").read_text().split())


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


async def test_changes_after_the_fork_do_not_reach_the_child():
    values = np.zeros(3 << 20, np.uint8)

    def serialise(emit):
        emit(b"first", values.tobytes())  # more than the pipe holds, so the parent runs meanwhile
        emit(b"second", values.tobytes())

    records = await in_child(serialise, lambda: values.fill(1))
    assert records == dict.fromkeys((b"first", b"second"), bytes(len(values)))
    assert values.all()


async def test_the_child_holds_no_socket_and_outlasts_the_signals_that_stop_a_worker():
    def serialise(emit):
        os.kill(os.getpid(), signal.SIGTERM)
        os.kill(os.getpid(), signal.SIGINT)
        emit(b"is open", bytes([Path(f"/proc/self/fd/{held.fileno()}").exists()]))

    with socket.socket() as held:
        assert await in_child(serialise, nothing) == {b"is open": b"\0"}


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "it was killed"),
        (signal.pause, "it sent nothing"),
    ],
)
async def test_a_child_that_does_not_finish_is_a_failure_and_is_cleared_away(
    ending, message, monkeypatch
):
    def serialise(emit):
        emit(b"key", b"value")
        ending()

    if ending is signal.pause:
        monkeypatch.setattr(forking, "SILENT_SECONDS", 0.1)
    before = children()
    with pytest.raises(ChildFailure, match=message):
        await in_child(serialise, nothing)
    assert children() == before


async def test_a_fork_that_the_system_refuses_is_a_failure(monkeypatch):
    def refuse():
        raise OSError(12, "Cannot allocate memory")

    monkeypatch.setattr(os, "fork", refuse)
    with pytest.raises(ChildFailure, match="Cannot allocate memory"):
        await in_child(hang, nothing)


async def test_cancelling_ends_the_child():
    before = children()
    forked = asyncio.Event()
    task = asyncio.create_task(in_child(hang, forked.set))
    await forked.wait()
    assert children() != before
    task.cancel()
    await asyncio.wait([task])
    assert children() == before


async def test_the_fork_waits_until_no_thread_compiles_and_the_child_may_then_compile():
    holding = threading.Event()
    done = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            holding.set()
            done.wait()

    def serialise(emit):
        with global_compiler_lock:
            emit(b"waited", bytes([done.is_set()]))

    threading.Thread(target=compile_slowly, daemon=True).start()
    holding.wait()
    assert forking.is_compiling()
    task = asyncio.create_task(in_child(serialise, nothing))
    await asyncio.sleep(0)
    done.set()
    assert await task == {b"waited": b"\1"}
    assert not forking.is_compiling()


def test_the_child_dies_with_its_parent():
    with subprocess.Popen([sys.executable, "-c", HANGING_PARENT], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        assert is_running(child)
        parent.kill()
    until(lambda: not is_running(child), 30)
