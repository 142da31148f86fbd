"""Connects the tracer to torch_npu."""

from __future__ import annotations

import functools
import importlib
import sys
from functools import partial
from typing import Any

import torch

from weir_torch import _npu_settings, _sites, _versions, _warnings
from weir_torch._patching import never_compiled, surround
from weir_torch._trace import backend, callbacks, hccl, tracer
from weir_torch._trace.npu_backend import NpuBackend
from weir_torch._trace.tracer import Tracer, entry

_STREAM_MODE, _KERNEL_MODE = 0, 1
_KERNEL_CALLBACKS = {"acl_start_execution": "kernel_start", "acl_finish_execution": "kernel_finish"}
_RECORD_CALLBACKS = {"npu_record_stream": "record_stream", "npu_erase_stream": "erase_stream"}
"""Only release 26.1 and later have these."""


def before_import() -> None:
    if tracer.current is not None:
        _npu_settings.apply()


def listen() -> None:
    """For the start of each trace, once torch_npu is imported."""
    if tracer.current is None:
        return
    try:
        npu, unchecked = _connect()
    except Exception:
        _npu_settings.revert()
        raise
    if unchecked is not None:
        _warnings.warn(unchecked)
    if npu is None:
        _npu_settings.revert()
        return
    if not npu.has_started():
        _npu_settings.apply()
    elif unchecked is None:
        npu.current_handle(npu.current_device())  # now, and not in the midst of the program
    _npu_settings.announce()
    if _npu_settings.checks_kernels() and not _npu_settings.is_blocking():
        _warnings.warn(
            "torch_npu started without ASCEND_LAUNCH_BLOCKING=1, so it names no kernel of its queue"
        )


@functools.cache
def _connect() -> tuple[NpuBackend | None, str | None]:
    """The backend, unless it is unsupported; and why no race is sought, if none is."""
    backend.claim("is_npu", None)
    torch_npu = sys.modules["torch_npu"]
    version = str(getattr(torch_npu, "__version__", ""))
    too_old = _versions.too_old("torch_npu", version)
    if too_old is not None:
        return None, f"{too_old}, so nothing on the NPU is checked"
    registry = importlib.import_module("torch_npu.utils._npu_trace")
    offered = {name.removeprefix("register_callback_for_") for name in dir(registry)}
    npu = NpuBackend(torch_npu._C, tells_of_records="npu_record_stream" in offered)
    wanted = {f"npu_{name}": callback for name, callback in callbacks.shared(npu).items()}
    wanted |= {name: partial(_kernel, op) for name, op in _KERNEL_CALLBACKS.items()}
    wanted["npu_event_record"] = partial(_event_recorded, npu, wanted["npu_event_record"])
    lacking = ", ".join(sorted(wanted.keys() - offered))
    if lacking:
        return None, f"this torch_npu has no callback for {lacking}, so nothing on it is checked"
    for name in _RECORD_CALLBACKS.keys() & offered:
        wanted[name] = partial(_stream_recorded, npu, _RECORD_CALLBACKS[name])
    for name, callback in wanted.items():
        getattr(registry, f"register_callback_for_{name}")(callback, f"weir_{name}")
    if hasattr(torch_npu._C, "_npu_init"):
        surround(torch_npu._C, "_npu_init", before=_starting)
    mode = _mode()
    torch_npu._C._activate_npu_trace(mode)
    if mode == _KERNEL_MODE:
        return npu, "torch_npu tells of no streams in its kernel-check mode, so no race is sought"
    _surround_silent_calls(npu)
    hccl.listen(torch_npu._C)
    backend.claim("is_npu", npu)
    return npu, None


def _mode() -> int:
    """The first to choose a mode decides, and that may be torch_npu's own sanitizer."""
    stock = getattr(sys.modules.get("torch_npu.npu._sanitizer"), "npu_sanitizer", None)
    if stock is None or not stock.enabled:
        return _KERNEL_MODE if _npu_settings.checks_kernels() else _STREAM_MODE
    if stock.mode != _KERNEL_MODE and _npu_settings.checks_kernels():
        _warnings.warn("--kernel-check does nothing while TORCH_NPU_SANITIZER checks streams")
    return int(stock.mode)


def _surround_silent_calls(npu: NpuBackend) -> None:
    """`transfer_to_npu` may have copied the functions into `torch.cuda` already."""
    copied = [
        name
        for name in ("set_stream", "empty_cache")
        if getattr(torch.cuda, name) is getattr(npu.api, name)
    ]
    callbacks.surround_silent_calls(npu, "NPUGraph")
    surround(npu.api, "set_stream", after=entry(lambda _, __, stream: npu.note_current(stream)))
    for name in copied:
        setattr(torch.cuda, name, getattr(npu.api, name))


@never_compiled
def _starting() -> None:
    """The script may have set the variables itself since it imported torch_npu."""
    if tracer.current is not None:
        _npu_settings.apply()
        _npu_settings.announce()


@never_compiled
def _event_recorded(npu: NpuBackend, describe: Any, event: int, stream: int, *_: object) -> None:
    if not npu.answers_probe(stream):
        describe(event, stream)


@entry
def _stream_recorded(
    tracer: Tracer, npu: NpuBackend, op: str, start: int, stream: int, *_: object
) -> None:
    tracer.memory.record_block(start, tracer.order.stream(npu, stream), op)


@entry
def _kernel(tracer: Tracer, op: str, name: str, *_: object) -> None:
    tracer.timeline.state({"op": op, "name": name, "site": _sites.here()})
