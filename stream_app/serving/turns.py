"""How the engine's process shares its one thread between changes and look-ups.

A look-up is answered between two events, so it never sees half of one. Before a change that may be long, the process
forks a stand-in, which answers from its frozen copy until the change is done. Long reading, such as a ranking, is done
aside by a fork that answers once. A fork shares its memory with the process until either writes to it.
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
from stream_app.monitor.listener import Refusal
from stream_app.serving.frames import framed, receive

_SLICE_SECONDS = 0.0002  # of changes, between two checks for look-ups

Call = tuple[str, tuple[Any, ...]]  # the name of a method, and its arguments


class Fault(Refusal):
    """The engine raised an error of its own, which is in the log."""


class Links(NamedTuple):
    """One end of each link between the processes. Over `asides` comes a socket of its own for each long reading."""

    changes: socket.socket
    look_ups: socket.socket
    asides: socket.socket


class Turns:
    """Calls the methods of an object for the server."""

    def __init__(self, links: Links) -> None:
        self._links = links
        self._target: object = None
        self._due = 0.0
        self._covered = False

    def run(self, target: object) -> None:
        """Go on until the server's process ends."""
        self._target = target
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no one waits for the forks
        with suppress(EOFError, ConnectionError):
            while True:
                if self._answer(self._links.changes, None):
                    self._reply(self._links.changes)

    def give_way(self) -> None:
        """Between two events: answer the look-ups that wait. Under a flood, changes keep a third of the time."""
        if not self._covered and (start := perf_counter()) >= self._due:
            self._answer(self._links.changes, 0)
            now = perf_counter()
            self._due = now + max(_SLICE_SECONDS, (now - start) / 2)

    @contextmanager
    def covered(self) -> Iterator[None]:
        """Have a stand-in answer look-ups meanwhile, from the state as it is now."""
        if self._covered:
            yield
            return
        ours, theirs = socket.socketpair()

        def stand_in() -> None:
            ours.close()
            try:
                while not self._answer(theirs, None):
                    pass
            finally:
                theirs.shutdown(socket.SHUT_WR)

        with ours:
            with theirs:
                self._fork(stand_in)
            self._covered = True
            try:
                yield
            finally:
                self._covered = False
                ours.shutdown(socket.SHUT_WR)
                ours.recv(1)  # once it has let go, no answer is older than the change

    def _answer(self, other: socket.socket, timeout: float | None) -> bool:
        """Take one turn at the look-ups and the asides, and return whether something has come over `other`."""
        _, look_ups, asides = self._links
        ready = select.select([other, look_ups, asides], [], [], timeout)[0]
        if look_ups in ready:
            self._reply(look_ups)
        if asides in ready:
            if not (descriptors := socket.recv_fds(asides, 1, 1)[1]):
                raise EOFError
            with socket.socket(fileno=descriptors[0]) as link:
                self._fork(lambda: self._aside(link))
        return other in ready

    def _aside(self, link: socket.socket) -> None:
        for other in self._links:
            other.close()
        os.nice(10)
        self._reply(link)

    def _reply(self, link: socket.socket) -> None:
        number, calls = receive(link)
        link.sendall(framed((number, [self._result(*call) for call in calls])))

    def _result(self, method: str, arguments: tuple[Any, ...]) -> object:
        try:
            return getattr(self._target, method)(*arguments)
        except Refusal as refusal:
            return refusal
        except SpinestreamError as error:
            return Refusal(400, str(error))
        except (EOFError, ConnectionError):
            raise
        except OSError as error:
            return error
        except Exception:
            traceback.print_exc()
            return Fault(500, "the engine failed on this; the server's log has the details")

    def _fork(self, work: Callable[[], None]) -> None:
        """Without the memory to fork, look-ups wait for a change, and an aside fails."""
        with suppress(OSError):
            if os.fork() == 0:
                self._links.changes.close()
                run_and_exit(work)


def run_and_exit(work: Callable[[], None]) -> None:
    """Be a fork, which must not return into its parent's code."""
    try:
        with suppress(EOFError, ConnectionError):
            work()
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(0)
