"""Connects the tracer to PyTorch. What is put in stays, and does nothing between traces."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from itertools import islice
from typing import Any

import torch

from weir_torch import _program_errors, _sites, _versions, _warnings
from weir_torch._imports import before_import, is_importing, when_imported
from weir_torch._patching import only_passes_on, surround
from weir_torch._trace import (
    callbacks,
    dynamo_guards,
    gpu_trace,
    mode,
    npu,
    threads,
    tracer,
)
from weir_torch._trace.timeline import this_thread
from weir_torch._trace.tracer import Tracer, entry

_COMPILED = "a compiled region"
_INDUCTOR = "torch._inductor." + (
    "output_code" if _versions.release(torch.__version__) >= (2, 6) else "codecache"
)

_faults: list[str] = []
"""What could not be put in, which every trace lacks."""


def everything() -> None:
    for fault in _faults:
        _warn(fault)
    _once()
    _attempt(gpu_trace.turn_on)
    _attempt(threads.watch_all)
    if "torch_npu" in sys.modules and not is_importing("torch_npu"):
        _attempt(npu.listen)


def after_fork() -> None:
    """The child has all that was put in, and only the thread that forked."""
    if _faults and tracer.current is not None:
        tracer.current.timeline.lost_order = True
    _attempt(threads.watch_this)


def withdraw() -> None:
    """Takes out what would go on slowing this thread."""
    gpu_trace.turn_off()
    threads.leave_this()


@functools.cache
def _once() -> None:
    _attempt(callbacks.listen_to_cuda)
    _attempt(_listen_to_tensors)
    if torch.distributed.is_available():
        _attempt(_listen_to_works)
    _attempt(mode.accept_higher_order_operators)
    _attempt(_allow_subclasses)
    if _versions.release(torch.__version__) < (2, 13):
        when_imported(
            "torch._dynamo.convert_frame", lambda: _attempt(dynamo_guards.build_under_the_mode)
        )
    before_import("torch_npu", npu.before_import)
    if "torch_npu" not in sys.modules or is_importing("torch_npu"):
        when_imported("torch_npu", lambda: _attempt(npu.listen))
    when_imported(_INDUCTOR, lambda: _attempt(_listen_to_inductor))


def _attempt(part: Callable[[], None]) -> None:
    try:
        part()
    except Exception as fault:
        if _program_errors.is_programs(fault):
            raise
        consequence = "so it may miss races, and those that it finds are only warnings"
        _faults.append(_warnings.of_fault(fault, consequence))
        _warn(_faults[-1])


def _warn(fault: str) -> None:
    if tracer.current is not None:
        tracer.current.timeline.lost_order = True
        tracer.current.warn(fault)


def _listen_to_tensors() -> None:
    surround(torch.Tensor, "tolist", before=functools.partial(_read, "tolist"))
    surround(torch.Tensor, "__reduce_ex__", before=_pickled)
    for name in ("__float__", "__index__", "__complex__"):
        surround(torch.Tensor, name, before=_converted)
    surround(torch.Tensor, "__repr__", before=_printed)
    surround(torch.Tensor, "record_stream", after=_stream_recorded)
    shared = entry(lambda t, array, tensor, **_: t.views.shared_with_numpy(tensor, array))
    surround(torch.Tensor, "numpy", after=shared)
    for name in ("data_ptr", "__dlpack__"):
        surround(torch.Tensor, name, before=_pointer_taken)


def _allow_subclasses() -> None:
    """PyTorch refuses to give another class to a tensor that has just passed through a mode."""
    construct = torch.Tensor.__new__
    untraced = threads.without_mode(construct)

    @functools.wraps(construct)
    @only_passes_on
    def new(kind: type, /, *args: Any, **kwargs: Any) -> Any:
        return (construct if kind is torch.Tensor else untraced)(kind, *args, **kwargs)

    torch.Tensor.__new__ = staticmethod(new)
    if _versions.release(torch.__version__) < (2, 7):
        torch.Tensor.as_subclass = threads.without_mode(torch.Tensor.as_subclass)


def _listen_to_works() -> None:
    work = torch.distributed.Work
    # Gloo copies some results inside the wait, which is part of the collective's own writing.
    work.wait = threads.without_mode(work.wait)
    # What is chained to a future cannot be followed, so taking one counts as the wait.
    waited = entry(lambda t, _, work, *__, **___: t.collectives.waited(work))
    for name in ("wait", "synchronize", "block_current_stream", "get_future", "get_future_result"):
        if hasattr(work, name):
            surround(work, name, after=waited)
    surround(work, "is_completed", after=_work_queried)


def _listen_to_inductor() -> None:
    surround(
        sys.modules[_INDUCTOR].CompiledFxGraph,
        "__call__",
        before=entry(lambda t, _, inputs: t.views.opaque(_COMPILED, inputs, "reads")),
        after=entry(lambda t, results, *_: t.views.opaque(_COMPILED, results, "writes")),
    )


@entry
def _read(tracer: Tracer, name: str, tensor: torch.Tensor, *_: Any, **__: Any) -> None:
    tracer.views.read_by_host(name, tensor)


@entry
def _pickled(tracer: Tracer, tensor: torch.Tensor, *_: Any) -> None:
    """`copy.copy` comes this way too, and reads no element."""
    if not any(f.f_globals.get("__name__") == "copy" for f in islice(_sites.callers(), 1)):
        tracer.views.read_by_host("save", tensor)


@entry
def _printed(tracer: Tracer, tensor: torch.Tensor, **_: Any) -> None:
    if _has_memory(tensor):
        tracer.views.printed(tensor)


@entry
def _converted(tracer: Tracer, tensor: torch.Tensor) -> None:
    """`torch.tensor` reads the tensors in a list so, with dispatch off."""
    unseen = _python_dispatch_is_off() and this_thread.held is None and not this_thread.muted
    if unseen and _has_memory(tensor) and tensor.numel() == 1:
        tracer.views.fetched("item", tensor)


def _has_memory(tensor: torch.Tensor) -> bool:
    """A transform's wrapper has none, and passes on to what it wraps."""
    return bool(torch._C._has_storage(tensor) and not torch._is_functional_tensor(tensor))


@entry
def _stream_recorded(tracer: Tracer, _: None, tensor: torch.Tensor, s: Any) -> None:
    """FSDP calls it with dispatch off, so the mode is not told."""
    if _python_dispatch_is_off():
        tracer.operators.record_stream(tensor, s)


def _python_dispatch_is_off() -> bool:
    excluded = torch._C._dispatch_tls_is_dispatch_key_excluded(torch._C.DispatchKey.Python)
    return bool(excluded or not torch._C._len_torch_dispatch_stack())


@entry
def _pointer_taken(tracer: Tracer, tensor: torch.Tensor, **_: Any) -> None:
    """PyTorch itself takes pointers only to compare them, or to hand them to CuPy or Numba."""
    caller = next(_sites.callers(), None) or sys._getframe()
    package = caller.f_globals.get("__name__", "").partition(".")[0]
    hands_on = caller.f_code.co_name == "__cuda_array_interface__"
    if hands_on or package not in ("torch", "torch_npu", "safetensors"):
        tracer.views.pointer_taken(tensor)


@entry
def _work_queried(tracer: Tracer, complete: bool, work: object) -> None:
    if complete:
        tracer.collectives.seen_complete(work)
