"""Serialise in a child process, which sees this one's memory as it was at the fork.

The kernel copies a page only when one of the two writes to it. The other threads do not live on in
the child, so its work must not need anything that they may have been changing.
"""

import asyncio
import ctypes
import fcntl
import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NoReturn

from numba.core.compiler_lock import global_compiler_lock

from stream_app.kafka.protocol.checkpoints import Serialiser

CAN_FORK = sys.platform == "linux"
SILENT_SECONDS = 300  # a child that sends nothing for so long is taken to hang
_NICENESS = 10  # so that on busy cores the answers come first
_PIPE_BYTES = 1 << 20  # the reader needs the GIL again for each pipeful
_POLL_SECONDS = 0.01
_PR_SET_PDEATHSIG = 1
_STANDARD_STREAMS = 0, 1, 2

# The child may have to load a kernel, so no other thread may be inside numba at the fork.
_COMPILER_LOCK = global_compiler_lock._lock


class ChildFailure(Exception):
    """The child could not start, or did not finish. The parent is unharmed."""


def is_compiling() -> bool:
    """Whether another thread is compiling, which a fork would have to wait for."""
    if not _COMPILER_LOCK.acquire(blocking=False):
        return True
    _COMPILER_LOCK.release()
    return False


async def in_child(serialise: Serialiser, on_forked: Callable[[], None]) -> dict[bytes, bytes]:
    """Return the records that a serialiser emits in a child. Raises `ChildFailure`.

    Once `on_forked` is called, changes to the state no longer reach the child.
    """
    while not _COMPILER_LOCK.acquire(blocking=False):
        await asyncio.sleep(_POLL_SECONDS)
    try:
        child, receiver = _fork(serialise)
    except OSError as error:
        raise ChildFailure(f"it could not start: {error.strerror}") from error
    finally:
        _COMPILER_LOCK.release()
    on_forked()
    try:
        return await asyncio.to_thread(_receive, receiver)
    finally:
        os.kill(child, signal.SIGKILL)  # its id stays taken until it is waited for
        await asyncio.to_thread(os.waitpid, child, 0)


def _fork(serialise: Serialiser) -> tuple[int, Connection]:
    """Start the child. Return its id, and the pipe on which it sends."""
    receiver, sender = Pipe(duplex=False)
    with sender:
        with suppress(OSError):
            fcntl.fcntl(sender.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        parent = os.getpid()
        child = os.fork()
        if child == 0:
            _run_child(serialise, sender, parent)
    return child, receiver


def _run_child(serialise: Serialiser, sender: Connection, parent: int) -> NoReturn:
    """Send each record, and then None if all went well, or else the error's traceback."""
    try:
        os.nice(_NICENESS)
        _detach(parent, keep=sender.fileno())
        serialise(lambda key, value: sender.send((key, value)))
        sender.send(None)
    except Exception:
        sender.send(traceback.format_exc())
    finally:
        os._exit(0)


def _detach(parent: int, keep: int) -> None:
    """Give up all that belongs to the parent but its memory, and die when it does."""
    gc.disable()  # a collection writes to every object, which would copy its page
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(0)

    # These may be sent to the whole process group, and the parent then waits for this checkpoint.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.set_wakeup_fd(-1)

    # A socket stays open for as long as any process holds it.
    for entry in list(Path("/proc/self/fd").iterdir()):
        descriptor = int(entry.name)
        if descriptor not in (*_STANDARD_STREAMS, keep):
            with suppress(OSError):  # the listing had a descriptor of its own
                os.close(descriptor)

    # If memory runs out, the kernel is to kill this process first.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _receive(receiver: Connection) -> dict[bytes, bytes]:
    records: dict[bytes, bytes] = {}
    with receiver:
        while receiver.poll(SILENT_SECONDS):
            try:
                message = receiver.recv()
            except (EOFError, OSError) as error:
                raise ChildFailure("it was killed, perhaps for want of memory") from error
            if message is None:
                return records
            if isinstance(message, str):
                raise ChildFailure(message)
            key, value = message
            records[key] = value
    raise ChildFailure(f"it sent nothing for {SILENT_SECONDS} s")
