"""Lets `weir run` learn where this process's threads are, when a job hangs, fails or is stopped.

The process keeps three files in a folder of Weir's, each named for its pid:

- `.json` describes the process, and names the signal by which Weir may ask for a dump.
- `.threads` gets `faulthandler`'s dump at that signal, and at a SIGTERM that kills the process.
  The handler is in C, so it works even while a thread is blocked with the GIL.
- `.unwound` has the stacks that were about to be lost: at the program's own handler for SIGINT or
  SIGTERM, or at an uncaught exception.

Only signals that have their default action are taken, and each is given up when the program wants
it.
"""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import fcntl
import functools
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from weir_torch import _private_files, _rank
from weir_torch._patching import intercept, never_compiled, only_callees_compiled

_REQUEST_OFFSET = 19
"""The request signal's distance from SIGRTMIN. Libraries take those at either end of the range."""

_FIRST_DESCRIPTOR = 700
"""A program that closes all descriptors must not get this number back for a file of its own."""

_UNWINDING_SECONDS = 10
"""For this long after a signal, the stacks show its effects and not where the program was."""

_register, _unregister = faulthandler.register, faulthandler.unregister
_native_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(
    ("PyOS_getsig", ctypes.pythonapi)
)


class _DumpFiles:
    """The files of one process, and the signals that it has taken for them."""

    def __init__(self, folder: str) -> None:
        self._stem = Path(folder, f"python-{os.getpid()}")
        self._is_member = False
        self._unwound_at = -float("inf")
        self._handlers: dict[int, int | None] = {}
        self._request = signal.SIGRTMIN + _REQUEST_OFFSET
        self._stem.with_suffix(".unwound").unlink(missing_ok=True)
        with self._replacing(".threads") as opened:
            self._descriptor = _duplicate_high(opened)
        self._take(self._request, then_die=False)
        self._take(signal.SIGTERM, then_die=True)

    def yield_to_program(self, number: int) -> None:
        self._release(number)
        if number == self._request:
            self.describe()

    def close(self) -> None:
        for number in list(self._handlers):
            self._release(number)
        os.close(self._descriptor)

    def describe(self, is_member: bool = False) -> None:
        self._is_member |= is_member
        stated = _rank.stated()
        description = {
            "parent": os.getppid(),
            "rank": None if stated is None else stated.rank,
            "member": self._is_member,
            "signal": self._request if self._request in self._handlers else None,
            "descriptor": self._descriptor,
            "main_thread": f"{threading.main_thread().ident:#018x}",
            "stdlib": os.path.dirname(os.__file__),
            "framework": [os.path.dirname(torch.__file__), os.path.dirname(sys.executable or "?")],
            "hook": os.path.dirname(__file__),
        }
        with self._replacing(".json") as file:
            _private_files.write_all(file, json.dumps(description).encode())

    def save_before_unwinding(self, failure: BaseException | None = None) -> None:
        if time.monotonic() - self._unwound_at < _UNWINDING_SECONDS:
            return
        self._unwound_at = time.monotonic()
        with self._replacing(".unwound") as file:
            if failure is None:
                faulthandler.dump_traceback(file, all_threads=True)
            else:
                _private_files.write_all(file, _as_thread_dump(failure))

    def _take(self, number: int, then_die: bool) -> None:
        if _native_handler(number) is None:
            _register(number, self._descriptor, all_threads=True, chain=then_die)
            self._handlers[number] = _native_handler(number)

    def _release(self, number: int) -> None:
        """Gives a signal back its default action, unless native code has taken it meanwhile."""
        if number in self._handlers and self._handlers.pop(number) == _native_handler(number):
            _unregister(number)

    @contextlib.contextmanager
    def _replacing(self, suffix: str) -> Iterator[int]:
        """Opens a file that takes the place of the one with this suffix once it is written."""
        draft = self._stem.with_suffix(suffix + "-draft")
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)
        draft.replace(self._stem.with_suffix(suffix))


_files: _DumpFiles | None = None


def install() -> None:
    """Prepares this process. A child, such as a DataLoader's worker, waits until it is a rank."""
    if not os.environ.get("WEIR_TORCH_STACKS") or sys.platform != "linux":
        return
    os.register_at_fork(after_in_child=_forget_parent)
    for name in ("register", "unregister"):
        intercept(faulthandler, name, before=before_handler_changes)
    spawn = vars(sys.modules["torch.multiprocessing.spawn"])
    spawn["_wrap"] = _as_spawned_rank(spawn["_wrap"])
    if torch.distributed.is_available():
        intercept(torch.distributed.distributed_c10d, "_update_default_pg", after=_become_member)
    if "--multiprocessing-fork" not in sys.orig_argv:
        _describe(is_member=False)


@never_compiled
def before_handler_changes(signum: int = 0, *_: object, **__: object) -> None:
    """Gives up a signal, since the program is about to set its handler."""
    if _files is not None:
        with contextlib.suppress(OSError):
            _files.yield_to_program(signum)


@never_compiled
def before_handler_runs(number: int) -> None:
    """Saves the stacks, if the program's handler for this signal is likely to end it."""
    if _files is not None and number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(OSError):
            _files.save_before_unwinding()


def at_exit() -> None:
    """Saves the stack of the exception that has ended the program, if one has."""
    _save_failure(getattr(sys, "last_value", None))


def _as_spawned_rank(run: Callable[..., None]) -> Callable[..., None]:
    """Wraps the function in which `mp.spawn` runs a rank. That turns an exception into an exit."""

    @functools.wraps(run)
    @only_callees_compiled
    def run_rank(*args: object, **kwargs: object) -> None:
        _become_member()
        try:
            run(*args, **kwargs)
        except SystemExit as ending:
            _save_failure(ending.__context__)
            raise

    return run_rank


def _save_failure(failure: BaseException | None) -> None:
    if _files is not None and failure is not None:
        with contextlib.suppress(OSError):
            _files.save_before_unwinding(failure)


@never_compiled
def _become_member(*_: object, **__: object) -> None:
    _describe(is_member=True)


def _describe(is_member: bool) -> None:
    global _files
    with contextlib.suppress(OSError):  # the summary then lacks this process's stack
        _files = _files or _DumpFiles(os.environ.get("WEIR_TORCH_STACKS", os.devnull))
        _files.describe(is_member)


def _forget_parent() -> None:
    global _files
    inherited, _files = _files, None
    if inherited is not None:
        with contextlib.suppress(OSError):  # the program has closed the descriptor
            inherited.close()


def _duplicate_high(descriptor: int) -> int:
    lowest = min(_FIRST_DESCRIPTOR, os.sysconf("SC_OPEN_MAX") * 3 // 4)
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, lowest)


def _as_thread_dump(failure: BaseException) -> bytes:
    """An exception's traceback, as `faulthandler` would have written the main thread's stack."""
    frames = [
        f'  File "{frame.f_code.co_filename}", line {line} in {frame.f_code.co_name}\n'
        for frame, line in traceback.walk_tb(failure.__traceback__)
    ]
    heading = f"Thread {threading.main_thread().ident:#018x} (most recent call first):\n"
    return "".join([heading, *reversed(frames)]).encode("ascii", "backslashreplace")
