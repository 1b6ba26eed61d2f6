"""How the engine process shares its one thread between changes and reads.

- A look-up is answered between two events, so it never sees half of one.
- Before a change that may be slow, the process forks. The fork answers look-ups from its copy of
  the state until the change is done.
- A long read, such as a ranking, gets a fork of its own, which answers once and exits.

A fork is cheap, because it shares each page of memory with its parent until either writes to it.
"""

import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Any, NamedTuple

from stream_app.errors import SpinestreamError
from stream_app.web.errors import HttpError
from stream_app.web.host import messages

_MIN_SECONDS_BETWEEN_POLLS = 0.0002
_LONG_READ_NICENESS = 10


class EngineSockets(NamedTuple):
    """One process's ends of the three socket pairs between the server and the engine.

    `changes` and `look_ups` carry calls. For each long read, the server passes a new socket over
    `long_reads`, and makes the call on that.
    """

    changes: socket.socket
    look_ups: socket.socket
    long_reads: socket.socket

    def close(self) -> None:
        for end in self:
            end.close()


class Scheduler:
    """Receives the server's calls, and decides when and in which process each runs."""

    def __init__(self, sockets: EngineSockets) -> None:
        self._sockets = sockets
        self._host: object = None
        self._next_poll_at = 0.0
        self._fork_is_answering = False

    def run(self, host: object) -> None:
        """Call the host's methods for the server, until the server process ends."""
        self._host = host
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that finished forks leave no zombies
        changes = self._sockets.changes
        with suppress(EOFError, ConnectionError):
            while True:
                self._answer_reads_until_readable(changes)
                self._answer_batch(changes)

    def answer_waiting_reads(self) -> None:
        """Call between two events of a change, to answer the reads that have arrived."""
        start = perf_counter()
        if self._fork_is_answering or start < self._next_poll_at:
            return
        self._poll(self._sockets.changes, timeout=0)
        end = perf_counter()
        # Changes then get half as long as the reads took: a third of the time, under a flood.
        self._next_poll_at = end + max(_MIN_SECONDS_BETWEEN_POLLS, (end - start) / 2)

    @contextmanager
    def fork_answers_reads(self) -> Iterator[None]:
        """During the block, a fork answers reads from the state as it was before the block."""
        if self._fork_is_answering:
            yield
            return
        # Each process signals to the other by shutting down its end of this pair.
        parent_end, fork_end = socket.socketpair()

        def answer_until_told_to_stop() -> None:
            parent_end.close()
            try:
                self._answer_reads_until_readable(fork_end)
            finally:
                fork_end.shutdown(socket.SHUT_WR)

        with parent_end:
            with fork_end:
                self._fork(answer_until_told_to_stop)
            self._fork_is_answering = True
            try:
                yield
            finally:
                self._fork_is_answering = False
                parent_end.shutdown(socket.SHUT_WR)
                # Wait until the fork has stopped, so that no old answer follows the change.
                parent_end.recv(1)

    def _answer_reads_until_readable(self, watched: socket.socket) -> None:
        while not self._poll(watched, timeout=None):
            pass

    def _poll(self, watched: socket.socket, timeout: float | None) -> bool:
        """Answer one batch of look-ups and start one long read, where those are waiting.

        Return whether `watched` is readable.
        """
        sockets = self._sockets
        readable, _, _ = select.select(
            [watched, sockets.look_ups, sockets.long_reads], [], [], timeout
        )
        if sockets.look_ups in readable:
            self._answer_batch(sockets.look_ups)
        if sockets.long_reads in readable:
            self._start_long_read()
        return watched in readable

    def _start_long_read(self) -> None:
        _, descriptors, _, _ = socket.recv_fds(self._sockets.long_reads, bufsize=1, maxfds=1)
        if not descriptors:
            raise EOFError
        with socket.socket(fileno=descriptors[0]) as connection:
            self._fork(lambda: self._answer_long_read(connection))

    def _answer_long_read(self, connection: socket.socket) -> None:
        self._sockets.close()
        os.nice(_LONG_READ_NICENESS)
        self._answer_batch(connection)

    def _answer_batch(self, connection: socket.socket) -> None:
        number, calls = messages.receive(connection)
        results = [self._call(method, arguments) for method, arguments in calls]
        connection.sendall(messages.pack((number, results)))

    def _call(self, method: str, arguments: tuple[Any, ...]) -> object:
        """What a method of the host returns, or the exception for the server to raise."""
        try:
            return getattr(self._host, method)(*arguments)
        except HttpError as error:
            return error
        except SpinestreamError as error:
            return HttpError(400, str(error))
        except (EOFError, ConnectionError):
            raise  # the server has gone
        except OSError as error:
            return error
        except Exception:
            traceback.print_exc()
            return HttpError(500, "the engine failed on this; the server's log has the details")

    def _fork(self, work: Callable[[], None]) -> None:
        """Run `work` in a fork.

        If memory is too short to fork, look-ups wait for the change, and a long read fails.
        """
        with suppress(OSError):
            if os.fork() == 0:
                self._sockets.changes.close()
                run_and_exit(work)


def run_and_exit(work: Callable[[], None]) -> None:
    """Do a fork's work and end its process, so that it never returns into its parent's code."""
    try:
        with suppress(EOFError, ConnectionError):
            work()
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(0)
