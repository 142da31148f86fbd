"""Carries a trace's lines out of the process."""

from __future__ import annotations

import abc
import json
import os
import socket
import threading
from collections import deque
from pathlib import Path
from typing import Any

from weir_torch import _process

Event = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Channel(abc.ABC):
    """Safe for many threads, and for a finalizer that interrupts it.

    No thread waits for another here, since one may hold the lock of PyTorch's allocator.
    """

    def __init__(self) -> None:
        self._waiting: deque[Event | str] = deque()
        self._sending = threading.Lock()
        self._opened = False
        self._closed = False

    def add(self, event: Event | str) -> None:
        """Takes an event, or its line."""
        if not self._closed:
            self._waiting.append(event)

    def flush(self) -> None:
        while self._waiting and self._sending.acquire(blocking=False):
            try:
                self._drain()
            finally:
                self._sending.release()

    def close(self, even_if_empty: bool) -> None:
        if self._opened or even_if_empty:
            self.add({"op": "exit"})
        with self._sending:
            self._drain()
            self.abandon()

    def abandon(self) -> None:
        if not self._closed:
            self._closed = True
            self._waiting.clear()
            self._release()

    def _drain(self) -> None:
        events = []
        while self._waiting:
            events.append(self._waiting.popleft())
        if self._closed or not events:
            return
        try:
            if not self._opened:
                self._opened = True
                self._open()
                header = {"op": "trace", "version": 1, "source": "weir-torch", "pid": os.getpid()}
                events.insert(0, header | {"rank": _process.place()[0]})
            lines = [each if isinstance(each, str) else _encode(each) for each in events]
            self._send(("\n".join(lines) + "\n").encode())
        except OSError as failure:
            _process.say(f"tracing stopped, so the rest of this process is not checked: {failure}")
            self.abandon()

    @abc.abstractmethod
    def _open(self) -> None: ...

    @abc.abstractmethod
    def _send(self, lines: bytes) -> None: ...

    @abc.abstractmethod
    def _release(self) -> None: ...


class SocketChannel(Channel):
    """To `weir run`. It connects at the first event, so a process with none leaves no trace."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path
        self._socket: socket.socket | None = None

    def _open(self) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(None)  # whatever default the program has set
        self._socket.connect(self._path)

    def _send(self, lines: bytes) -> None:
        assert self._socket is not None
        self._socket.sendall(lines, getattr(socket, "MSG_NOSIGNAL", 0))

    def _release(self) -> None:
        if self._socket is not None:
            self._socket.close()


class FileChannel(Channel):
    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file
        self._descriptor = -1

    def _open(self) -> None:
        self._descriptor = _process.create(self._file)

    def _send(self, lines: bytes) -> None:
        _process.write_all(self._descriptor, lines)

    def _release(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
