"""Patches the tracer into PyTorch. The patches stay in place, and do nothing between traces."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from itertools import islice
from typing import Any

import torch

from weir_torch import _call_stack, _program_errors, _versions, _warnings
from weir_torch._import_hooks import after_import, before_import, is_importing
from weir_torch._patching import intercept, only_callees_compiled
from weir_torch._trace import (
    device_callbacks,
    dispatch_mode,
    dynamo_guards,
    gpu_trace,
    inductor,
    local_collectives,
    neutral_api,
    npu,
    pointer_comparisons,
    safe_release,
    thread_modes,
    tracer,
    work_handles,
)
from weir_torch._trace.emitter import thread_state
from weir_torch._trace.tracer import Tracer, entry_point
from weir_torch._trace.triton_kernels import launchers

_install_failures: list[str] = []
"""The warning for each patch that could not be installed. Every later trace repeats them."""


def enable() -> None:
    """Installs the patches if need be, and turns on the callbacks and the dispatch mode."""
    for message in _install_failures:
        _warn_install_failure(message)
    _install_once()
    _run_or_warn(gpu_trace.turn_on)
    enable_mode()
    if "torch_npu" in sys.modules and not is_importing("torch_npu"):
        _run_or_warn(npu.connect)


def enable_mode() -> None:
    """Turns on the dispatch mode alone, which the observers of values need without a trace too."""
    _prepare_for_mode()
    _run_or_warn(thread_modes.add_to_all_threads)


def disable_mode() -> None:
    """Turns off this thread's dispatch mode, which would keep slowing it, unless it is tracing."""
    if tracer.current is None:
        thread_modes.for_new_threads = False
        thread_modes.remove_from_current_thread()


def after_fork() -> None:
    """Enables tracing in a child, which inherits the patches but only the thread that forked."""
    if _install_failures and tracer.current is not None:
        tracer.current.emitter.report_lost_order()
    _run_or_warn(thread_modes.add_to_current_thread)


def disable() -> None:
    """Turns off the callbacks and the dispatch mode, once the trace has ended."""
    gpu_trace.turn_off()
    disable_mode()


@functools.cache
def _prepare_for_mode() -> None:
    _run_or_warn(dispatch_mode.accept_higher_order_operators)
    _run_or_warn(_allow_subclasses)
    if _versions.major_minor(torch.__version__) < (2, 13):
        after_import(
            "torch._dynamo.convert_frame",
            lambda: _run_or_warn(dynamo_guards.build_guards_under_mode),
        )


@functools.cache
def _install_once() -> None:
    _run_or_warn(safe_release.install)
    _run_or_warn(device_callbacks.connect_cuda)
    _run_or_warn(neutral_api.connect)
    _run_or_warn(_intercept_tensor_methods)
    _run_or_warn(_intercept_training)
    _run_or_warn(local_collectives.connect)
    if torch.distributed.is_available():
        _run_or_warn(work_handles.connect)
    before_import("torch_npu", npu.before_import)
    if "torch_npu" not in sys.modules or is_importing("torch_npu"):
        after_import("torch_npu", lambda: _run_or_warn(npu.connect))
    after_import(launchers.TRITON_MODULE, lambda: _run_or_warn(launchers.intercept_triton))
    after_import(launchers.INDUCTOR_MODULE, lambda: _run_or_warn(launchers.intercept_inductor))
    after_import(inductor.GRAPH_MODULE, lambda: _run_or_warn(inductor.intercept_graphs))
    _run_or_warn(inductor.intercept_aot_models)


def _run_or_warn(action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as failure:
        if _program_errors.belongs_to_program(failure):
            raise
        consequence = "so it may miss races, and those that it finds are only warnings"
        _install_failures.append(_warnings.format_failure(failure, consequence))
        _warn_install_failure(_install_failures[-1])


def _warn_install_failure(message: str) -> None:
    if tracer.current is not None:
        tracer.current.emitter.report_lost_order()
        tracer.current.warn(message)
    else:
        _warnings.warn(message)


def _intercept_tensor_methods() -> None:
    intercept(torch.Tensor, "tolist", before=functools.partial(_before_host_read, "tolist"))
    intercept(torch.Tensor, "__reduce_ex__", before=_before_pickle)
    for name in ("__float__", "__index__", "__complex__"):
        intercept(torch.Tensor, name, before=_before_scalar_conversion)
    intercept(torch.Tensor, "__repr__", before=_before_repr)
    intercept(torch.Tensor, "record_stream", after=_after_record_stream)
    after_numpy = entry_point(
        lambda t, array, tensor, **_: t.undispatched.on_numpy_view(tensor, array)
    )
    intercept(torch.Tensor, "numpy", after=after_numpy)
    for name in ("data_ptr", "__dlpack__"):
        intercept(torch.Tensor, name, before=_before_raw_pointer)


def _allow_subclasses() -> None:
    """Builds tensor subclasses without the mode: PyTorch cannot retype a mode's result."""
    construct = torch.Tensor.__new__
    untraced = thread_modes.without_mode(construct)

    @functools.wraps(construct)
    @only_callees_compiled
    def new(kind: type, /, *args: Any, **kwargs: Any) -> Any:
        return (construct if kind is torch.Tensor else untraced)(kind, *args, **kwargs)

    torch.Tensor.__new__ = staticmethod(new)
    if _versions.major_minor(torch.__version__) < (2, 7):
        torch.Tensor.as_subclass = thread_modes.without_mode(torch.Tensor.as_subclass)


def _intercept_training() -> None:
    """Global hooks on modules or optimizers would change what torch.compile traces."""
    intercept(torch.nn.Module, "_call_impl", before=_before_forward, after=_after_forward)
    after_backward = entry_point(lambda t, /, *_, **__: t.names.after_backward())
    intercept(torch.autograd, "backward", after=after_backward)
    add_optimizer = entry_point(lambda t, optimizer, /, *_, **__: t.names.add_optimizer(optimizer))
    intercept(torch.optim.Optimizer, "add_param_group", before=add_optimizer)


@entry_point
def _before_host_read(tracer: Tracer, name: str, tensor: torch.Tensor, *_: Any, **__: Any) -> None:
    tracer.undispatched.on_host_read(name, tensor)


@entry_point
def _before_pickle(tracer: Tracer, tensor: torch.Tensor, *_: Any) -> None:
    """Traces a pickle as a host read, except under `copy.copy`, which reads no element."""
    nearest = islice(_call_stack.caller_frames(), 1)
    if not any(frame.f_globals.get("__name__") == "copy" for frame in nearest):
        tracer.undispatched.on_host_read("save", tensor)


@entry_point
def _before_repr(tracer: Tracer, tensor: torch.Tensor, **_: Any) -> None:
    if _has_memory(tensor):
        tracer.undispatched.on_print(tensor)


@entry_point
def _before_scalar_conversion(tracer: Tracer, tensor: torch.Tensor) -> None:
    """Traces the reads by which `torch.tensor` converts a list of tensors, with dispatch off."""
    bypasses_mode = (
        _python_dispatch_is_off() and thread_state.inner_events is None and not thread_state.muted
    )
    if bypasses_mode and _has_memory(tensor) and tensor.numel() == 1:
        tracer.undispatched.on_blocking_read("item", tensor)


def _has_memory(tensor: torch.Tensor) -> bool:
    """False for a transform's wrapper, which forwards the call to the tensor that it wraps."""
    return bool(torch._C._has_storage(tensor) and not torch._is_functional_tensor(tensor))


@entry_point
def _after_record_stream(tracer: Tracer, _: None, tensor: torch.Tensor, s: Any) -> None:
    """Traces a `record_stream` that bypasses the mode, as FSDP's does with dispatch off.

    The stream parameter has PyTorch's own name, since a caller may pass it by keyword.
    """
    if _python_dispatch_is_off():
        tracer.operators.record_stream(tensor, s)


def _python_dispatch_is_off() -> bool:
    excluded = torch._C._dispatch_tls_is_dispatch_key_excluded(torch._C.DispatchKey.Python)
    return bool(excluded or not torch._C._len_torch_dispatch_stack())


@entry_point
def _before_raw_pointer(tracer: Tracer, tensor: torch.Tensor, **_: Any) -> None:
    """Ignores PyTorch's own calls, which only compare pointers, unless they serve CuPy or Numba."""
    caller = next(_call_stack.caller_frames(), None) or sys._getframe()
    package = caller.f_globals.get("__name__", "").partition(".")[0]
    if launchers.is_launching(caller):
        return
    exports_pointer = caller.f_code.co_name == "__cuda_array_interface__"
    if not exports_pointer and package in ("torch", "torch_npu", "safetensors"):
        return
    if not pointer_comparisons.is_only_compared(caller.f_code, caller.f_lasti):
        tracer.undispatched.on_raw_pointer(tensor)


@entry_point
def _before_forward(tracer: Tracer, module: torch.nn.Module, /, *_: Any, **__: Any) -> None:
    tracer.names.before_forward(module)


@entry_point
def _after_forward(
    tracer: Tracer, result: object, module: torch.nn.Module, /, *args: Any, **kwargs: Any
) -> None:
    tracer.names.after_forward(module, (*args, *kwargs.values()), result)
