"""Defers the program's signal handlers while the hook's code is running.

Python can run a handler between any two bytecodes. An exception from one would corrupt the trace,
or be lost in a finalizer or in a callback from PyTorch. So the signal is raised again at the next
line of the calling code, which a `sys.settrace` function detects. In case that code blocks first,
or a debugger owns the trace function, the signal is also resent until it has been handled.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import atexit
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from weir_torch import _thread_dumps
from weir_torch._patching import Function, never_compiled, only_callees_compiled
from weir_torch._program_errors import run_signal_handler

_RESEND_SECONDS = 0.05
_ANY_LINE_AFTER_SECONDS = 0.04
"""After this long without a safe point outside the hook, the handler runs at any line there."""

_MAX_DEFERRAL_SECONDS = 10
"""After this long the hook may be stuck, so the handler runs even inside it."""

_deferring_code: set[CodeType] = set()
_deferred: dict[int, float] = {}
"""The time at which each deferred signal first arrived."""

_resend_lock = threading.RLock()
_real_signal, _real_getsignal = _signal.signal, _signal.getsignal


def defers_signals(function: Function) -> Function:
    """Defers signal handlers while the function is on the stack. Its calls cost nothing extra."""
    _deferring_code.add(function.__code__)
    return function


class _DeferringHandler:
    """Wraps one of the program's handlers, and runs it unless the signal must be deferred."""

    def __init__(self, user_handler: Callable[[int, FrameType | None], object]) -> None:
        self.user_handler = user_handler

    @only_callees_compiled
    def __call__(self, number: int, frame: FrameType | None) -> None:
        _thread_dumps.before_handler_runs(number)
        if not _try_defer(number, frame):
            _deferred.pop(number, None)
            run_signal_handler(self.user_handler, number, frame)


def install() -> None:
    """Wraps all present and future handlers. `signal.getsignal` still returns the program's own."""
    defers_signals(never_compiled(lambda: None))  # covers the wrapper used before PyTorch 2.7
    _signal.signal = _set_handler
    _signal.getsignal = lambda number: _unwrap(_real_getsignal(number))
    if threading.current_thread() is threading.main_thread():
        for number in _signal.valid_signals():
            if callable(_real_getsignal(number)):
                _real_signal(number, _wrap(_real_getsignal(number)))
    os.register_at_fork(after_in_child=_reset_after_fork)
    atexit.register(_deferred.clear)


@only_callees_compiled
def _try_defer(number: int, frame: FrameType | None) -> bool:
    """Defers a signal that has interrupted the hook, and returns whether it did."""
    callers: list[FrameType] | None = None
    while frame is not None:
        if frame.f_code in _deferring_code:
            callers = []
        elif callers is not None:
            callers.append(frame)
        frame = frame.f_back
    now = time.monotonic()
    if callers is None or now - _deferred.setdefault(number, now) > _MAX_DEFERRAL_SECONDS:
        return False
    with contextlib.suppress(RuntimeError):  # the interpreter is shutting down
        _thread.start_new_thread(_resend, (number, threading.get_ident()))
    if sys.gettrace() in (None, _on_call):
        for caller in callers:
            caller.f_trace = _on_line
        sys.settrace(_on_call)
    return True


@only_callees_compiled
def _on_call(*_: object) -> None:
    """The global trace function. It returns None, so frames that start later are not traced."""


@only_callees_compiled
def _on_line(frame: FrameType, event: str, _: object) -> Any:
    """The callers' trace function, which raises the deferred signals at their next line."""
    if event != "line":
        return _on_line
    sys.settrace(None)
    caller: FrameType | None = frame
    while caller is not None:
        caller.f_trace, caller = None, caller.f_back
    for number, since in list(_deferred.items()):
        if time.monotonic() - since > _ANY_LINE_AFTER_SECONDS:
            _run_deferred(number, frame)
    # Not every line is a safe point for an exception, so Python is left to choose the next one. It
    # checks for signals after a call, but not after unpacking, so this must come last.
    _ = [*map(_thread.interrupt_main, list(_deferred))]  # type: ignore[arg-type]
    return None


@only_callees_compiled
def _run_deferred(number: int, frame: FrameType) -> None:
    with _resend_lock:
        pending = _deferred.pop(number, None) is not None
    if pending and isinstance(handler := _real_getsignal(number), _DeferringHandler):
        run_signal_handler(handler.user_handler, number, frame)


def _resend(number: int, thread: int) -> None:
    time.sleep(_RESEND_SECONDS)
    with _resend_lock:
        if number in _deferred:
            _signal.pthread_kill(thread, number)


def _set_handler(number: int, handler: Any) -> Any:
    """Replaces `signal.signal`.

    A deferred signal goes to the old handler first, since under the new one it might be fatal.
    """
    if threading.current_thread() is threading.main_thread():
        _run_deferred(number, sys._getframe())
        _thread_dumps.before_handler_changes(number)
    return _unwrap(_real_signal(number, _wrap(handler)))


def _wrap(handler: Any) -> Any:
    """asyncio's handler is left alone: it raises nothing, and would count a resent signal twice."""
    unchanged = not callable(handler) or getattr(handler, "__name__", "") == "_sighandler_noop"
    if unchanged or isinstance(handler, _DeferringHandler):
        return handler
    return _DeferringHandler(handler)


def _unwrap(handler: Any) -> Any:
    return handler.user_handler if isinstance(handler, _DeferringHandler) else handler


def _reset_after_fork() -> None:
    global _resend_lock
    _resend_lock = threading.RLock()
    _deferred.clear()
