"""Puts the dispatch mode on every thread, since PyTorch keeps a mode stack for each thread."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from weir_torch._patching import never_compiled, only_callees_compiled
from weir_torch._trace.dispatch_mode import TracingMode
from weir_torch._trace.emitter import thread_state

MODE = TracingMode()

for_new_threads = False
"""Whether a thread that starts now gets the mode."""


def add_to_current_thread() -> None:
    """Pushes the mode directly, since entering it would set flags for the whole process.

    It goes below the program's modes, so that they exit in order and it sees what really runs.
    """
    if not thread_state.has_mode:
        thread_state.has_mode = True
        above = [torch._C._pop_torch_dispatch_stack(None) for _ in range(_count_user_modes())]
        for mode in [MODE, *reversed(above)]:
            torch._C._push_on_torch_dispatch_stack(mode)


def remove_from_current_thread() -> None:
    """Pops the mode, since a thread's stack may be destroyed after the interpreter has gone."""
    if _is_on_top():
        torch._C._pop_torch_dispatch_stack(None)
        thread_state.has_mode = False


def is_mode_active() -> bool:
    return MODE in _modes()


@contextlib.contextmanager
def with_mode() -> Iterator[None]:
    """Lets the mode see a block's operators, even on a C++ thread."""
    if is_mode_active():
        yield
        return
    torch._C._push_on_torch_dispatch_stack(MODE)
    try:
        yield
    finally:
        torch._C._pop_torch_dispatch_stack(None)


def without_mode(original: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a function so that its operators are not traced. Its callbacks still are."""

    @functools.wraps(original)
    @only_callees_compiled
    def untraced(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling() or not _is_on_top():
            return original(*args, **kwargs)
        torch._C._pop_torch_dispatch_stack(None)
        try:
            return original(*args, **kwargs)
        finally:
            torch._C._push_on_torch_dispatch_stack(MODE)

    return untraced


def add_to_all_threads() -> None:
    global for_new_threads
    for_new_threads = True
    add_to_current_thread()
    _add_to_new_threads()
    # A profile function is the only way to run code on a running thread. It removes itself at once.
    if sys.version_info >= (3, 12) and threading.active_count() > 1 and sys.getprofile() is None:
        sys._setprofileallthreads(_add_from_profiler)  # type: ignore[attr-defined]


@functools.cache
def _add_to_new_threads() -> None:
    start = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    @functools.wraps(start)
    def bootstrap_with_mode(thread: threading.Thread) -> None:
        if for_new_threads:
            add_to_current_thread()
        try:
            start(thread)
        finally:
            remove_from_current_thread()

    threading.Thread._bootstrap_inner = bootstrap_with_mode  # type: ignore[attr-defined]


def _add_from_profiler(*_: Any) -> None:
    sys.setprofile(None)
    add_to_current_thread()


@never_compiled
def _is_on_top() -> bool:
    return _modes()[-1:] == [MODE]


def _modes() -> list[object]:
    count = torch._C._len_torch_dispatch_stack()
    return [torch._C._get_dispatch_stack_at(position) for position in range(count)]


def _count_user_modes() -> int:
    return sum(not hasattr(mode, "_mode_key") for mode in _modes())
