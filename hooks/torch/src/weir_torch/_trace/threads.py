"""Gives the dispatch mode to every thread, since PyTorch keeps one for each."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from weir_torch._patching import never_compiled, only_passes_on
from weir_torch._trace import tracer
from weir_torch._trace.mode import Mode
from weir_torch._trace.timeline import this_thread

MODE = Mode()


def watch_this() -> None:
    """The mode is not entered, which would set flags that the whole process goes by.

    It goes under any other, so that those still leave in turn, and it sees what really runs.
    """
    if not this_thread.watched:
        this_thread.watched = True
        above = [torch._C._pop_torch_dispatch_stack(None) for _ in range(_count_users_modes())]
        for mode in [MODE, *reversed(above)]:
            torch._C._push_on_torch_dispatch_stack(mode)


def leave_this() -> None:
    """A thread's state is destroyed when the interpreter may be gone, so it must hold nothing."""
    if _is_on_top():
        torch._C._pop_torch_dispatch_stack(None)
        this_thread.watched = False


def has_mode() -> bool:
    return MODE in _modes()


def without_mode(original: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, whose operators are not traced. Its callbacks still are."""

    @functools.wraps(original)
    @only_passes_on
    def untraced(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling() or not _is_on_top():
            return original(*args, **kwargs)
        torch._C._pop_torch_dispatch_stack(None)
        try:
            return original(*args, **kwargs)
        finally:
            torch._C._push_on_torch_dispatch_stack(MODE)

    return untraced


def watch_all() -> None:
    watch_this()
    _watch_new_threads()
    # A profiler is the one way into a thread that is running. It removes itself at once.
    if sys.version_info >= (3, 12) and threading.active_count() > 1 and sys.getprofile() is None:
        sys._setprofileallthreads(_once)  # type: ignore[attr-defined]


@functools.cache
def _watch_new_threads() -> None:
    start = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    @functools.wraps(start)
    def watched(thread: threading.Thread) -> None:
        if tracer.current is not None:
            watch_this()
        try:
            start(thread)
        finally:
            leave_this()

    threading.Thread._bootstrap_inner = watched  # type: ignore[attr-defined]


def _once(*_: Any) -> None:
    sys.setprofile(None)
    watch_this()


@never_compiled
def _is_on_top() -> bool:
    return _modes()[-1:] == [MODE]


def _modes() -> list[object]:
    count = torch._C._len_torch_dispatch_stack()
    return [torch._C._get_dispatch_stack_at(place) for place in range(count)]


def _count_users_modes() -> int:
    return sum(not hasattr(mode, "_mode_key") for mode in _modes())
