"""Tells shake's scheduler which traced launch each command of a virtual GPU belongs to.

The device reports its commands by itself, but knows nothing of operators. So the hook marks a
*scope* around each call that enqueues and traces work, and sends the scheduler a copy of the trace.
Except under `weir shake --virtual-gpus`, nothing here has any effect or cost.
"""

from __future__ import annotations

import ctypes
import functools
import json
import os
from typing import Any, cast

from torch.compiler import is_dynamo_compiling

from weir_torch._channel import SocketChannel, TraceEvent
from weir_torch._patching import Function, only_callees_compiled
from weir_torch._signals import defers_signals

_LABEL = "captured_in_scope"

_library = ctypes.CDLL(None)
_library_with_gil = ctypes.PyDLL(None)
"""For calls that never wait, and that the allocator's callbacks may make."""

ACTIVE = "WEIR_VIRTUAL_GPU_HOLD" in os.environ and hasattr(_library, "vgpu_begin_scope")

if ACTIVE:
    _library_with_gil.vgpu_current_scope.restype = ctypes.c_uint64
    _library_with_gil.vgpu_describe.argtypes = ctypes.c_char_p, ctypes.c_uint64


def scope(function: Function) -> Function:
    """Marks a function that enqueues work, and then traces it. That work runs when it returns."""
    if not ACTIVE:
        return function

    @functools.wraps(function)
    @only_callees_compiled
    @defers_signals
    def scoped(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return function(*args, **kwargs)
        _library_with_gil.vgpu_begin_scope()
        try:
            return function(*args, **kwargs)
        finally:
            _library.vgpu_end_scope()

    return cast(Function, scoped)


def label_captured(event: TraceEvent) -> None:
    """Links an event that a graph captures to the nodes that the device has just captured."""
    if ACTIVE:
        event[_LABEL] = _library_with_gil.vgpu_current_scope()


def drain() -> None:
    """Runs the work that is still held, while Python can still compute it."""
    if ACTIVE:
        _library.vgpu_drain()


class ShakenChannel(SocketChannel):
    """Also sends each event to the scheduler, in order with the device's commands."""

    def add(self, event: TraceEvent | str) -> None:
        if isinstance(event, str):
            _library_with_gil.vgpu_describe(f"{event}\n".encode(), 0)
        elif event["op"] != "exit":
            label = event.pop(_LABEL, 0)
            _library_with_gil.vgpu_describe(f"{json.dumps(event)}\n".encode(), label)
        super().add(event)


class SnapshotRequest(ctypes.Structure):
    """A copy of memory that waits for no command and delays none. Keep it until it is taken."""

    _fields_ = (
        ("to", ctypes.c_void_p),
        ("source", ctypes.c_void_p),
        ("bytes", ctypes.c_size_t),
        ("taken", ctypes.c_bool),
    )

    def send(self) -> None:
        _library.vgpu_request_snapshot(ctypes.byref(self))
