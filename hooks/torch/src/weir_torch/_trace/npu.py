"""Connects the tracer to torch_npu."""

from __future__ import annotations

import functools
import importlib
import sys
from functools import partial
from typing import Any

import torch

from weir_torch import _call_stack, _npu_environment, _versions, _warnings
from weir_torch._patching import intercept, never_compiled
from weir_torch._trace import backends, device_callbacks, hccl, tracer
from weir_torch._trace.npu_backend import NpuBackend
from weir_torch._trace.tracer import Tracer, entry_point

_STREAM_MODE, _KERNEL_MODE = 0, 1
_KERNEL_CALLBACKS = {"acl_start_execution": "kernel_start", "acl_finish_execution": "kernel_finish"}
_RECORD_CALLBACKS = {"npu_record_stream": "record_stream", "npu_erase_stream": "erase_stream"}
"""Only release 26.1 and later have these callbacks."""


def before_import() -> None:
    if tracer.current is not None:
        _npu_environment.apply()


def connect() -> None:
    """Runs at the start of each trace, or as soon as torch_npu has been imported."""
    if tracer.current is None:
        return
    try:
        npu, unchecked_reason = _register_callbacks()
    except Exception:
        _npu_environment.revert()
        raise
    if unchecked_reason is not None:
        _warnings.warn(unchecked_reason)
    if npu is None:
        _npu_environment.revert()
        return
    if not npu.has_started():
        _npu_environment.apply()
    elif unchecked_reason is None:
        npu.current_handle(npu.current_device())  # probe now, not in the middle of the program
    _npu_environment.announce()
    if _npu_environment.kernel_check_requested() and not _npu_environment.is_blocking():
        _warnings.warn(
            "torch_npu started without ASCEND_LAUNCH_BLOCKING=1, so it names no kernel of its queue"
        )


@functools.cache
def _register_callbacks() -> tuple[NpuBackend | None, str | None]:
    """Returns the backend, or None if it is unsupported, and any reason why races go unchecked."""
    backends.register("is_npu", None)
    torch_npu = sys.modules["torch_npu"]
    version = str(getattr(torch_npu, "__version__", ""))
    unsupported = _versions.too_old_reason("torch_npu", version)
    if unsupported is not None:
        return None, f"{unsupported}, so nothing on the NPU is checked"
    registry = importlib.import_module("torch_npu.utils._npu_trace")
    available = {name.removeprefix("register_callback_for_") for name in dir(registry)}
    npu = NpuBackend(torch_npu._C, has_record_callbacks="npu_record_stream" in available)
    wanted = {
        f"npu_{name}": callback for name, callback in device_callbacks.common_callbacks(npu).items()
    }
    wanted |= {name: partial(_on_kernel_event, op) for name, op in _KERNEL_CALLBACKS.items()}
    wanted["npu_event_record"] = partial(_on_event_record, npu, wanted["npu_event_record"])
    missing = ", ".join(sorted(wanted.keys() - available))
    if missing:
        return None, f"this torch_npu has no callback for {missing}, so nothing on it is checked"
    for name in _RECORD_CALLBACKS.keys() & available:
        wanted[name] = partial(_on_allocator_record, npu, _RECORD_CALLBACKS[name])
    for name, callback in wanted.items():
        getattr(registry, f"register_callback_for_{name}")(callback, f"weir_{name}")
    if hasattr(torch_npu._C, "_npu_init"):
        intercept(torch_npu._C, "_npu_init", before=_before_device_init)
    mode = _choose_trace_mode()
    torch_npu._C._activate_npu_trace(mode)
    if mode == _KERNEL_MODE:
        return npu, "torch_npu reports no streams in its kernel-check mode, so no race is sought"
    _intercept_calls_without_callbacks(npu)
    hccl.connect(torch_npu._C)
    backends.register("is_npu", npu)
    return npu, None


def _choose_trace_mode() -> int:
    """torch_npu keeps the first mode that is set, and its own sanitizer may have set one."""
    npu_sanitizer = getattr(sys.modules.get("torch_npu.npu._sanitizer"), "npu_sanitizer", None)
    if npu_sanitizer is None or not npu_sanitizer.enabled:
        return _KERNEL_MODE if _npu_environment.kernel_check_requested() else _STREAM_MODE
    if npu_sanitizer.mode != _KERNEL_MODE and _npu_environment.kernel_check_requested():
        _warnings.warn("--kernel-check does nothing while TORCH_NPU_SANITIZER checks streams")
    return int(npu_sanitizer.mode)


def _intercept_calls_without_callbacks(npu: NpuBackend) -> None:
    """Also updates the copies that `transfer_to_npu` may already have put in `torch.cuda`."""
    copied = [
        name
        for name in ("set_stream", "empty_cache")
        if getattr(torch.cuda, name) is getattr(npu.api, name)
    ]
    device_callbacks.intercept_calls_without_callbacks(npu, "NPUGraph")
    intercept(
        npu.api, "set_stream", after=entry_point(lambda _, __, stream: npu.remember_current(stream))
    )
    for name in copied:
        setattr(torch.cuda, name, getattr(npu.api, name))


@never_compiled
def _before_device_init() -> None:
    """Sets the variables again, since the script may have changed them after the import."""
    if tracer.current is not None:
        _npu_environment.apply()
        _npu_environment.announce()


@never_compiled
def _on_event_record(
    npu: NpuBackend, trace_record: Any, event: int, stream: int, *_: object
) -> None:
    if not npu.consume_probe(stream):
        trace_record(event, stream)


@entry_point
def _on_allocator_record(
    tracer: Tracer, npu: NpuBackend, op: str, start: int, stream: int, *_: object
) -> None:
    tracer.buffers.on_allocator_record(start, tracer.streams.stream_name(npu, stream), op)


@entry_point
def _on_kernel_event(tracer: Tracer, op: str, name: str, *_: object) -> None:
    tracer.emitter.emit_now({"op": op, "name": name, "site": _call_stack.user_frames()})
