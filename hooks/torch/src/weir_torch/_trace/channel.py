"""Carries a trace's lines out of the process."""

from __future__ import annotations

import abc
import contextlib
import json
import os
import socket
import threading
from collections import deque
from pathlib import Path
from typing import Any

from weir_torch import _process, _program_errors, _rank

Event = dict[str, Any]

_PATIENCE_SECONDS = 30

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def not_modelled(message: str) -> Event:
    return {"op": "report", "kind": "not-modelled", "severity": "warning", "message": message}


class Channel(abc.ABC):
    """Safe for many threads, and for a finalizer that interrupts it.

    No thread waits for another here, since one may hold the lock of PyTorch's allocator.
    """

    def __init__(self) -> None:
        self._waiting: deque[Event | str] = deque()
        self._sending = threading.Lock()
        self._opened = False
        self._closed = False
        self._complete = False
        self.complete_at_once = False
        """Whether the process may end at any time, and another will tell if that was a kill."""
        self._rank = 0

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

    def mark_complete(self, even_if_empty: bool = False) -> None:
        """Says that the process may end from here on. Events may still follow."""
        if not self._complete and (self._opened or self._waiting or even_if_empty):
            self._complete = True
            self.add({"op": "exit"})

    def refile(self, rank: int) -> None:
        """For a process that may have learned its rank only after its first event."""
        if self._opened and rank != self._rank:
            self._ask_to_move(rank)
            self._rank = rank

    def close(self, even_if_empty: bool) -> None:
        self.mark_complete(even_if_empty)
        # A trace that cannot be ended lacks its exit, which is better than a program that hangs.
        if self._sending.acquire(timeout=_PATIENCE_SECONDS):
            try:
                self._drain()
                self.abandon()
            finally:
                self._sending.release()

    def abandon(self) -> None:
        if not self._closed:
            self._closed = True
            self._waiting.clear()
            with contextlib.suppress(OSError):  # the program has closed the descriptor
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
                self._rank = _rank.place().rank
                self._open()
                header = {"op": "trace", "version": 1, "source": "weir-torch", "pid": os.getpid()}
                events.insert(0, header | {"rank": self._rank})
                if self.complete_at_once and not self._complete:
                    self._complete = True
                    events.append({"op": "exit"})
            lines = [each if isinstance(each, str) else _encode(each) for each in events]
            self._send(("\n".join(lines) + "\n").encode())
        except Exception as failure:
            self.abandon()  # a line may be torn
            self._lost(f"tracing stopped, so the rest of this process is not checked: {failure}")
            if _program_errors.is_from_signal_handler(failure):
                raise

    def _lost(self, message: str) -> None:
        _process.say(message)

    @abc.abstractmethod
    def _ask_to_move(self, rank: int) -> None: ...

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
        self._run = Path(os.environ.get("WEIR_RUN_DIR", os.devnull))
        self._socket: socket.socket | None = None
        self._folder = self._run

    def _lost(self, message: str) -> None:
        """Weir may never have heard of this process, so the warning is left in the run."""
        super()._lost(message)
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            note = FileChannel(self._folder / f"unreachable-{os.getpid()}.jsonl")
            note.add(not_modelled(message))
            note.close(even_if_empty=True)

    def _ask_to_move(self, rank: int) -> None:
        """`weir run` finds this note beside the trace when the run ends."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / f".rank-of-{os.getpid()}").write_text(str(rank))

    def _open(self) -> None:
        self._folder = self._run / f"rank{self._rank}"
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

    def _ask_to_move(self, rank: int) -> None:
        """It stays in the folder that `watch` has taken."""

    def _open(self) -> None:
        self._descriptor = _process.create(self._file)

    def _send(self, lines: bytes) -> None:
        _process.write_all(self._descriptor, lines)

    def _release(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
