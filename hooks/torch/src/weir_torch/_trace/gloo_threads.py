"""Recognizes the threads on which gloo runs the collectives of CUDA tensors.

They wait and record whenever a collective happens to finish. In the trace, that would hide a race
or order the wrong things, so they are muted. Most releases of PyTorch give them no name.
"""

from __future__ import annotations

import sys
import threading
from pathlib import Path

from weir_torch import _call_stack

_CALLBACK_MODULE = "torch._utils"
"""It fires the callbacks, and so has the only Python frames of a C++ thread that makes one."""


def is_current() -> bool:
    """Whether this is a C++ thread, other than autograd's, in a process that has such a group."""
    distributed = sys.modules.get("torch.distributed.distributed_c10d")
    if distributed is None:
        return False
    configurations = list(distributed._world.pg_backend_config.values())
    return (
        any("cuda:gloo" in each for each in configurations)
        and {f.f_globals.get("__name__") for f in _call_stack.caller_frames()} == {_CALLBACK_MODULE}
        and not _call_stack.in_backward()
        and not _native_name().startswith("pt_autograd")
    )


def _native_name() -> str:
    try:
        return Path(f"/proc/self/task/{threading.get_native_id()}/comm").read_text(errors="replace")
    except OSError:
        return ""
