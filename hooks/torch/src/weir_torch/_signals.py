"""Keeps the program's signal handlers from running inside the hook.

Python runs a handler between any two of its steps. An exception from one would tear the trace, or
be lost in a finalizer or in a callback from PyTorch. So such a signal is raised again at the next
line of the calling code, which a trace function catches. In case that code blocks first, or a
debugger has the trace function, the signal is also sent again until it has been handled.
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
from typing import Any, TypeVar

from weir_torch._patching import never_compiled, only_passes_on
from weir_torch._program_errors import run_signal_handler

Function = TypeVar("Function", bound=Callable[..., Any])

_RESEND_SECONDS = 0.05
_RAISING_SECONDS = 0.04
"""After so long the program seems to reach no safe place outside the hook, and any line will do."""

_PATIENCE_SECONDS = 10
"""After so long the hook may be stuck, and the handler runs wherever that is."""

_guarded: set[CodeType] = set()
_deferred: dict[int, float] = {}
"""When each signal that is still to be handled first came."""

_resending = threading.RLock()
_install, _installed = _signal.signal, _signal.getsignal


def uninterrupted(function: Function) -> Function:
    """No handler runs while it is on the stack. This costs its calls nothing."""
    _guarded.add(function.__code__)
    return function


class Handler:
    def __init__(self, own: Callable[[int, FrameType | None], object]) -> None:
        self.own = own

    @only_passes_on
    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not _defer(number, frame):
            _deferred.pop(number, None)
            run_signal_handler(self.own, number, frame)


def defer_handlers() -> None:
    """The program still sets and gets its own handlers."""
    uninterrupted(never_compiled(lambda: None))  # on an older PyTorch, a wrapper that all share
    _signal.signal = _set_handler
    _signal.getsignal = lambda number: _unwrapped(_installed(number))
    if threading.current_thread() is threading.main_thread():
        for number in _signal.valid_signals():
            if callable(_installed(number)):
                _install(number, _wrapped(_installed(number)))
    os.register_at_fork(after_in_child=_forked)
    atexit.register(_deferred.clear)


@only_passes_on
def _defer(number: int, frame: FrameType | None) -> bool:
    callers: list[FrameType] | None = None
    while frame is not None:
        if frame.f_code in _guarded:
            callers = []
        elif callers is not None:
            callers.append(frame)
        frame = frame.f_back
    now = time.monotonic()
    if callers is None or now - _deferred.setdefault(number, now) > _PATIENCE_SECONDS:
        return False
    with contextlib.suppress(RuntimeError):  # the interpreter is going
        _thread.start_new_thread(_resend, (number, threading.get_ident()))
    if sys.gettrace() in (None, _on_call):
        for caller in callers:
            caller.f_trace = _on_line
        sys.settrace(_on_call)
    return True


@only_passes_on
def _on_call(*_: object) -> None:
    """Frames that start later are not traced."""


@only_passes_on
def _on_line(frame: FrameType, event: str, _: object) -> Any:
    if event != "line":
        return _on_line
    sys.settrace(None)
    caller: FrameType | None = frame
    while caller is not None:
        caller.f_trace, caller = None, caller.f_back
    for number, since in list(_deferred.items()):
        if time.monotonic() - since > _RAISING_SECONDS:
            _run_deferred(number, frame)
    # Not every line is a safe place for an exception, so Python is left to choose the next that is.
    # It looks for signals after a call, and not after unpacking, so this must come last.
    _ = [*map(_thread.interrupt_main, list(_deferred))]  # type: ignore[arg-type]
    return None


@only_passes_on
def _run_deferred(number: int, frame: FrameType) -> None:
    with _resending:
        pending = _deferred.pop(number, None) is not None
    if pending and isinstance(handler := _installed(number), Handler):
        run_signal_handler(handler.own, number, frame)


def _resend(number: int, thread: int) -> None:
    time.sleep(_RESEND_SECONDS)
    with _resending:
        if number in _deferred:
            _signal.pthread_kill(thread, number)


def _set_handler(number: int, handler: Any) -> Any:
    """A signal that is deferred is the old handler's; under the new one it might be fatal."""
    if threading.current_thread() is threading.main_thread():
        _run_deferred(number, sys._getframe())
    return _unwrapped(_install(number, _wrapped(handler)))


def _wrapped(handler: Any) -> Any:
    """asyncio's handlers raise nothing, and it would count a signal that is sent again."""
    plain = not callable(handler) or getattr(handler, "__name__", "") == "_sighandler_noop"
    return handler if plain or isinstance(handler, Handler) else Handler(handler)


def _unwrapped(handler: Any) -> Any:
    return handler.own if isinstance(handler, Handler) else handler


def _forked() -> None:
    global _resending
    _resending = threading.RLock()
    _deferred.clear()
