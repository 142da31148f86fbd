"""Keeps torch.compile from compiling again at every call, in releases whose guards see the mode.

Dynamo takes all modes off the stack to compile. A tensor's guard then remembers the thread's
dispatch keys as they are with no mode, and never holds once the mode is back.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

import torch

from weir_torch._trace import threads
from weir_torch._trace.timeline import muted


class _Compilation(threading.local):
    removed_the_mode = False


_compilation = _Compilation()


def build_under_the_mode() -> None:
    frames: Any = sys.modules["torch._dynamo.convert_frame"]
    disable_modes = frames._disable_current_modes
    build_guards = frames.CheckFunctionManager.__init__

    @contextlib.contextmanager
    def compiling() -> Iterator[Any]:
        outer, _compilation.removed_the_mode = _compilation.removed_the_mode, threads.has_mode()
        try:
            with disable_modes() as modes:
                yield modes
        finally:
            _compilation.removed_the_mode = outer

    @functools.wraps(build_guards)
    def building(*args: Any, **kwargs: Any) -> None:
        with contextlib.ExitStack() as undo:
            if _compilation.removed_the_mode:
                undo.enter_context(muted())
                torch._C._push_on_torch_dispatch_stack(threads.MODE)
                undo.callback(torch._C._pop_torch_dispatch_stack, None)
            build_guards(*args, **kwargs)

    frames._disable_current_modes = compiling
    frames.CheckFunctionManager.__init__ = building
