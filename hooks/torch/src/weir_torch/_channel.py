"""Sends a trace's lines out of the process, to `weir run`'s socket or to a file."""

from __future__ import annotations

import abc
import contextlib
import functools
import json
import os
import socket
import threading
from collections import deque
from pathlib import Path
from typing import Any

from weir_torch import _private_files, _process, _program_errors, _rank

TraceEvent = dict[str, Any]

_CLOSE_TIMEOUT_SECONDS = 30
_SEND_TIMEOUT_SECONDS = 5
_CACHED_SITES = 4096
_SEND_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@functools.lru_cache(_CACHED_SITES)
def site_field(*frames: str) -> str:
    """A call stack as the `site` field of a line, with the comma that precedes it."""
    return f',"site":{_encode(frames)}'


def not_modelled(message: str) -> TraceEvent:
    return {"op": "report", "kind": "not-modelled", "severity": "warning", "message": message}


class Channel(abc.ABC):
    """Buffers trace events and sends them. It is safe for threads, and for reentry by a finalizer.

    A flush never waits for another thread, since that one may hold the lock of PyTorch's allocator.
    """

    def __init__(self) -> None:
        self._pending: deque[TraceEvent | str] = deque()
        self._send_lock = threading.Lock()
        self._opened = False
        self._closed = False
        self._complete = False
        self.complete_from_start = False
        """Whether to send `exit` at the start: for a daemon, whose parent reports any kill."""
        self._rank = 0

    def add(self, event: TraceEvent | str) -> None:
        """Buffers an event, or its encoded line."""
        if not self._closed:
            self._pending.append(event)

    def flush(self) -> None:
        while self._pending and self._send_lock.acquire(False):
            try:
                self._send_pending()
            finally:
                self._send_lock.release()

    def send_now(self, event: TraceEvent) -> None:
        """Sends an event that must arrive even if the process aborts next.

        Unlike `flush`, this waits for a thread that is sending, so no allocator's callback may
        call it.
        """
        if not self._closed:
            self._pending.append(event)
            if self._send_lock.acquire(timeout=_SEND_TIMEOUT_SECONDS):
                try:
                    self._send_pending()
                finally:
                    self._send_lock.release()
                self.flush()

    def mark_complete(self, even_if_empty: bool = False) -> None:
        """Adds the `exit` event, after which the process may end. Events may still follow."""
        if not self._complete and (self._opened or self._pending or even_if_empty):
            self._complete = True
            self.add({"op": "exit"})

    def move_to_rank(self, rank: int) -> None:
        """Lists the trace under `rank`, which a process may learn only after its first event."""
        if self._opened and rank != self._rank:
            self._request_move(rank)
            self._rank = rank

    def close(self, even_if_empty: bool) -> None:
        self.mark_complete(even_if_empty)
        # On a timeout the trace lacks its `exit`, which is better than hanging the program.
        if self._send_lock.acquire(timeout=_CLOSE_TIMEOUT_SECONDS):
            try:
                self._send_pending()
                self.abandon()
            finally:
                self._send_lock.release()

    def abandon(self) -> None:
        """Closes the channel without sending what is buffered."""
        if not self._closed:
            self._closed = True
            self._pending.clear()
            with contextlib.suppress(OSError):  # the program has closed the descriptor
                self._close_descriptor()

    def _send_pending(self) -> None:
        events = []
        while self._pending:
            events.append(self._pending.popleft())
        if self._closed or not events:
            return
        try:
            if not self._opened:
                self._opened = True
                self._rank = _rank.current().rank
                self._open()
                header = {"op": "trace", "version": 1, "source": "weir-torch", "pid": os.getpid()}
                events.insert(0, header | {"rank": self._rank})
                if self.complete_from_start and not self._complete:
                    self._complete = True
                    events.append({"op": "exit"})
            lines = [each if isinstance(each, str) else _encode(each) for each in events]
            self._send(("\n".join(lines) + "\n").encode())
        except Exception as failure:
            self.abandon()  # part of a line may have been sent
            self._report_lost_trace(
                f"tracing stopped, so the rest of this process is not checked: {failure}"
            )
            if _program_errors.is_from_signal_handler(failure):
                raise

    def _report_lost_trace(self, message: str) -> None:
        _process.print_message(message)

    @abc.abstractmethod
    def _request_move(self, rank: int) -> None: ...

    @abc.abstractmethod
    def _open(self) -> None: ...

    @abc.abstractmethod
    def _send(self, lines: bytes) -> None: ...

    @abc.abstractmethod
    def _close_descriptor(self) -> None: ...


class SocketChannel(Channel):
    """Sends to `weir run`. It connects at the first event, so an idle process leaves no trace."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path
        self._run = Path(os.environ.get("WEIR_RUN_DIR", os.devnull))
        self._socket: socket.socket | None = None
        self._folder = self._run

    def _report_lost_trace(self, message: str) -> None:
        """Also writes the warning to the run directory, since Weir may never have been reached."""
        super()._report_lost_trace(message)
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            note = FileChannel(self._folder / f"unreachable-{os.getpid()}.jsonl")
            note.add(not_modelled(message))
            note.close(even_if_empty=True)

    def _request_move(self, rank: int) -> None:
        """Leaves a note beside the trace, which `weir run` reads when the run ends."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / f".rank-of-{os.getpid()}").write_text(str(rank))

    def _open(self) -> None:
        self._folder = self._run / f"rank{self._rank}"
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(None)  # whatever default the program has set
        self._socket.connect(self._path)

    def _send(self, lines: bytes) -> None:
        assert self._socket is not None
        self._socket.sendall(lines, _SEND_FLAGS)

    def _close_descriptor(self) -> None:
        if self._socket is not None:
            self._socket.close()


class FileChannel(Channel):
    """Writes to a file in a run directory."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file
        self._descriptor = -1

    def _request_move(self, rank: int) -> None:
        """Does nothing: the trace stays in the folder that `watch` created."""

    def _open(self) -> None:
        self._descriptor = _private_files.create_file(self._file)

    def _send(self, lines: bytes) -> None:
        _private_files.write_all(self._descriptor, lines)

    def _close_descriptor(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
