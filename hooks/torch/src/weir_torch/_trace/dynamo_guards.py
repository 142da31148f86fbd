"""Stops torch.compile from recompiling at every call, in releases whose guards see the mode.

Dynamo removes all dispatch modes while it compiles. A tensor's guard then records the thread's
dispatch keys without a mode, and always fails once the mode is back.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

import torch

from weir_torch._trace import thread_modes
from weir_torch._trace.emitter import muted


class _Compilation(threading.local):
    removed_mode = False


_compilation = _Compilation()


def build_guards_under_mode() -> None:
    convert_frame: Any = sys.modules["torch._dynamo.convert_frame"]
    disable_modes = convert_frame._disable_current_modes
    build_guards = convert_frame.CheckFunctionManager.__init__

    @contextlib.contextmanager
    def disable_modes_and_remember() -> Iterator[Any]:
        outer, _compilation.removed_mode = _compilation.removed_mode, thread_modes.is_mode_active()
        try:
            with disable_modes() as modes:
                yield modes
        finally:
            _compilation.removed_mode = outer

    @functools.wraps(build_guards)
    def build_guards_with_mode(*args: Any, **kwargs: Any) -> None:
        with contextlib.ExitStack() as undo:
            if _compilation.removed_mode:
                undo.enter_context(muted())
                torch._C._push_on_torch_dispatch_stack(thread_modes.MODE)
                undo.callback(torch._C._pop_torch_dispatch_stack, None)
            build_guards(*args, **kwargs)

    convert_frame._disable_current_modes = disable_modes_and_remember
    convert_frame.CheckFunctionManager.__init__ = build_guards_with_mode
