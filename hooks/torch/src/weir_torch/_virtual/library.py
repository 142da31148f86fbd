"""Binds the virtual GPU's library, which `weir run --virtual-gpus` preloads.

Importing this module raises OSError or AttributeError in a process that lacks the library.
"""

from __future__ import annotations

import ctypes
import os
from ctypes import c_char_p, c_int, c_uint, c_uint64, c_void_p
from typing import Any

LAUNCHED = 1
"""A bit of `end_operator`'s result: a kernel was launched, or a copy or a fill was skipped."""

WAITED = 2
"""A bit of `end_operator`'s result: the host then waited for the device."""

TaskCallback = ctypes.CFUNCTYPE(None, c_uint64)
LaunchCallback = ctypes.CFUNCTYPE(None, c_char_p)

# A call that may wait must release the GIL, since another thread may need it to run a task.
_RELEASING_GIL = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
_HOLDING_GIL = ctypes.PyDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)


def _bind(library: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    function = library[name]
    function.restype, function.argtypes = result, parameters
    return function


set_callbacks = _bind(
    _RELEASING_GIL, "vgpu_set_operator_callbacks", None, TaskCallback, TaskCallback, LaunchCallback
)
begin_operator = _bind(_HOLDING_GIL, "vgpu_begin_operator", None, c_int, c_int)
end_operator = _bind(_HOLDING_GIL, "vgpu_end_operator", c_uint)
enqueue_operator = _bind(_RELEASING_GIL, "vgpu_enqueue_operator", c_int, c_void_p, c_int, c_uint64)
fail_assertion = _bind(_RELEASING_GIL, "vgpu_fail_assertion", None, c_int)
memory_end = _bind(_RELEASING_GIL, "vgpu_memory_end", c_uint64, c_void_p)
finish_operators = _bind(_RELEASING_GIL, "vgpu_finish_operators", None)

synchronize_stream = _bind(_RELEASING_GIL, "cudaStreamSynchronize", c_int, c_void_p)
create_event = _bind(_RELEASING_GIL, "cudaEventCreate", c_int, c_void_p)
destroy_event = _bind(_RELEASING_GIL, "cudaEventDestroy", c_int, c_void_p)
record_event = _bind(_RELEASING_GIL, "cudaEventRecord", c_int, c_void_p, c_void_p)
wait_for_event = _bind(_RELEASING_GIL, "cudaStreamWaitEvent", c_int, c_void_p, c_void_p, c_uint)
