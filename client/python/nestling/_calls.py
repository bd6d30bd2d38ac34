"""The server's requests, for when this process evaluates them or hands them on."""

import contextlib
import queue
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from ._frames import Answer, Request, read_requests
from ._likelihood import Likelihood

_EXCEPTIONS_KEPT = 64


class Calls:
    """One end of a socket pair, which no other process can reach."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.exceptions: list[bytes] = []
        self.after_reply: Callable[[], None] = lambda: None

    def __iter__(self) -> Iterator[Request]:
        with self._connection.makefile("rb") as stream:
            yield from read_requests(stream)

    def queued(self) -> "queue.Queue[Any]":
        """Returns a queue that receives each request, and None at the end."""
        events: queue.Queue[Any] = queue.Queue()  # A SimpleQueue can block for good on a timeout of microseconds.

        def read() -> None:
            for request in self:
                events.put(request)
            events.put(None)

        threading.Thread(target=read, name="nestling requests", daemon=True).start()
        return events

    def reply(self, answer: Answer) -> None:
        if answer.exception and len(self.exceptions) < _EXCEPTIONS_KEPT:
            self.exceptions.append(answer.exception)
        with contextlib.suppress(ConnectionError):  # The run has ended.
            self._connection.sendall(answer.frame())
        self.after_reply()


class Dispatcher(Protocol):
    slots: int

    def serve(self, calls: Calls) -> None:
        """Answers requests until there are no more."""


class InProcess:
    """Calls the likelihood on the caller's own thread."""

    slots = 1

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood

    def serve(self, calls: Calls) -> None:
        for request in calls:
            calls.reply(self._likelihood.answer(request))
