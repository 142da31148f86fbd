"""Connects the step recorder to PyTorch's modules, autograd and optimizers."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.nn import Module
from torch.optim import Optimizer
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from weir_torch import _call_stack, _naming, _process, _program_errors
from weir_torch._dump.recorder import ForwardCall, StepRecorder
from weir_torch._dump.writer import DumpWriter
from weir_torch._patching import intercept, never_compiled, only_callees_compiled
from weir_torch._signals import defers_signals

_current: StepRecorder | None = None


def start(writer: DumpWriter, started_late: bool) -> None:
    """Starts dumping. With `started_late`, the program may already have created its optimizer."""
    global _current
    _install()
    _current = StepRecorder(writer, _recorder_entry_point)
    _current.has_optimizer = started_late and bool(_naming.live_instances(Optimizer))


def stop() -> None:
    global _current
    ended, _current = _current, None
    if ended is not None:
        ended.writer.close()


def move_to_rank() -> None:
    if _current is not None:
        _current.writer.move_to_rank()


def abandon() -> None:
    global _current
    ended, _current = _current, None
    if ended is not None:
        ended.writer.abandon()


def add(name: str, tensor: torch.Tensor) -> None:
    if not isinstance(name, str) or name in ("", "__metadata__"):
        raise ValueError(f"{name!r} cannot be the name of a dumped tensor")
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"`{name}` is a {type(tensor).__name__}, and only tensors are dumped")
    _add(name, tensor)


def _recorder_entry_point(record: Callable[..., object]) -> Callable[..., None]:
    """Wraps a function for PyTorch to call.

    The wrapper passes the current recorder as the first argument. An exception from the hook stops
    the dump, and does not reach the program.
    """

    @never_compiled
    @defers_signals
    def guarded_call(*args: Any, **kwargs: Any) -> None:
        if is_dynamo_compiling():
            return
        recorder = _current
        if recorder is None:
            return
        try:
            with torch._C.DisableTorchFunction():
                record(recorder, *args, **kwargs)
        except Exception as failure:
            if _program_errors.belongs_to_program(failure):
                recorder.writer.mark_incomplete(
                    f"the program's {type(failure).__name__} interrupted a dump"
                )
                raise
            if recorder.writer.has_steps_left() and not _process.is_dataloader_worker():
                recorder.writer.stop(f"dumping stopped, since Weir's hook failed: {failure!r:.300}")

    return guarded_call


_add = _recorder_entry_point(StepRecorder.add)
_before_forward = _recorder_entry_point(StepRecorder.before_forward)
_after_forward = _recorder_entry_point(StepRecorder.after_forward)
end_step = _recorder_entry_point(StepRecorder.end_step_manually)
manual_steps = _recorder_entry_point(lambda recorder: setattr(recorder, "manual_steps", True))


@functools.cache
def _install() -> None:
    _intercept_module_calls()
    intercept(torch.autograd, "backward", before=_before_backward, after=_after_backward)
    on_optimizer_created = _recorder_entry_point(
        lambda recorder, *_, **__: setattr(recorder, "has_optimizer", True)
    )
    intercept(Optimizer, "add_param_group", before=on_optimizer_created)
    on_parameter_registered = _recorder_entry_point(
        lambda recorder, *_: setattr(recorder, "has_parameters", True)
    )
    torch.nn.modules.module.register_module_parameter_registration_hook(on_parameter_registered)
    register_optimizer_step_pre_hook(_before_optimizer_step)
    register_optimizer_step_post_hook(_after_optimizer_step)


def _intercept_module_calls() -> None:
    """Wraps `_call_impl`: a global forward hook would miss what the module's own hooks change."""
    call = Module._call_impl

    @functools.wraps(call)
    @only_callees_compiled
    def call_and_dump(self: Module, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return call(self, *args, **kwargs)
        stack = _forward_stack_for(self)
        if stack is None:
            return call(self, *args, **kwargs)
        forward = _push_call(stack)
        try:
            _before_forward(forward, self, args, kwargs)
            result = call(self, *args, **kwargs)
        finally:
            stack.pop()
        _after_forward(forward, self, result)
        return result

    Module._call_impl = call_and_dump


@never_compiled
def _forward_stack_for(module: Module) -> list[ForwardCall] | None:
    """This thread's forward stack, or None for a recomputation, a compiler's trace or a replica."""
    recorder = _current
    ignored = (
        _call_stack.in_backward()
        or torch._C._get_tracing_state()
        or torch.compiler.is_compiling()
        or torch._guards.TracingContext.try_get() is not None  # older releases set only this
        or "_is_replica" in vars(module)
        or (isinstance(module, torch.fx.GraphModule) and _in_functorch_transform())
    )
    return None if recorder is None or ignored else recorder.forward_stack.calls


def _in_functorch_transform() -> bool:
    """`flex_attention` runs a graph module of its own under `vmap`."""
    return torch._C._functorch.peek_interpreter_stack() is not None


@never_compiled
def _push_call(stack: list[ForwardCall]) -> ForwardCall:
    stack.append(ForwardCall())
    return stack[-1]


@_recorder_entry_point
def _before_backward(recorder: StepRecorder, tensors: object, *_: object, **__: object) -> None:
    if not _call_stack.in_backward():
        recorder.before_backward(tensors)


@_recorder_entry_point
def _after_backward(recorder: StepRecorder, *_: object, **__: object) -> None:
    if not _call_stack.in_backward():
        recorder.after_backward()


@_recorder_entry_point
def _before_optimizer_step(
    recorder: StepRecorder,
    optimizer: Optimizer,
    args: tuple[object, ...],
    kwargs: dict[str, object],
) -> None:
    if _is_outermost_step():
        has_closure = any(map(callable, (*args[1:], kwargs.get("closure"))))
        recorder.before_optimizer_step(optimizer, has_closure)


@_recorder_entry_point
def _after_optimizer_step(recorder: StepRecorder, optimizer: Optimizer, *_: object) -> None:
    if _is_outermost_step():
        recorder.after_optimizer_step(optimizer)


def _is_outermost_step() -> bool:
    """False while one optimizer steps another, as ZeRO's does."""
    step = Optimizer.profile_hook_step(len).__code__
    depth = 0
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        depth += frame.f_code is step
        frame = frame.f_back
    return depth <= 1
