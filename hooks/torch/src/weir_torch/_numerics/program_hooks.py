"""Connects the monitor to PyTorch's modules, autograd and optimizers."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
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

from weir_torch import _call_stack, _naming
from weir_torch._numerics import unseen_work
from weir_torch._numerics.module_calls import ModuleCall
from weir_torch._numerics.monitor import Monitor, has_compiled
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.steps import StepTracker
from weir_torch._patching import intercept, never_compiled, only_callees_compiled
from weir_torch._signals import defers_signals
from weir_torch._trace import installer

_current: Monitor | None = None


def start(observers: Sequence[Observer], steps: StepTracker, started_late: bool) -> None:
    """Starts observing. With `started_late`, the program may already have created its optimizer."""
    global _current
    _install()
    steps.has_optimizer = started_late and bool(_naming.live_instances(Optimizer))
    _current = Monitor(observers, steps)
    if _current.needs_mode():
        installer.enable_mode()


def stop() -> None:
    global _current
    ended, _current = _current, None
    if ended is not None:
        ended.close()
        installer.disable_mode()


def abandon() -> None:
    global _current
    ended, _current = _current, None
    if ended is not None:
        ended.abandon()


def entry_point(handler: Callable[..., object]) -> Callable[..., None]:
    """Wraps a function for PyTorch or the program to call.

    The wrapper passes the current monitor as the first argument. An exception from the hook stops
    the observers, and does not reach the program.
    """

    @never_compiled
    @defers_signals
    def guarded_call(*args: Any, **kwargs: Any) -> None:
        if is_dynamo_compiling():
            return
        monitor = _current
        if monitor is None:
            return
        try:
            with torch._C.DisableTorchFunction():
                handler(monitor, *args, **kwargs)
        except Exception as failure:
            monitor.handle_failure(failure)

    return guarded_call


@entry_point
def end_step(monitor: Monitor) -> None:
    if monitor.steps.ends_manually():
        monitor.end_step()


def _flag_setter(flag: str) -> Callable[..., None]:
    return entry_point(lambda monitor, *_, **__: setattr(monitor.steps, flag, True))


manual_steps = _flag_setter("manual_steps")
_on_module_call = entry_point(Monitor.on_module_call)
_notify = entry_point(Monitor.notify)


@functools.cache
def _install() -> None:
    _intercept_module_calls()
    unseen_work.install(entry_point)
    intercept(torch.autograd, "backward", before=_before_backward, after=_after_backward)
    intercept(torch.autograd, "_engine_run_backward", before=_before_graph_task)
    intercept(Optimizer, "add_param_group", before=_flag_setter("has_optimizer"))
    torch.nn.modules.module.register_module_parameter_registration_hook(
        _flag_setter("has_parameters")
    )
    register_optimizer_step_pre_hook(_before_optimizer_step)
    register_optimizer_step_post_hook(_after_optimizer_step)


def _intercept_module_calls() -> None:
    """Wraps `_call_impl`: a global forward hook would miss what the module's own hooks change."""
    call_module = Module._call_impl

    @functools.wraps(call_module)
    @only_callees_compiled
    def call_and_observe(self: Module, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return call_module(self, *args, **kwargs)
        stack = _push_call(self)
        if stack is None:
            return call_module(self, *args, **kwargs)
        call = stack[-1]
        try:
            _on_module_call(call, args, kwargs)
            result = call_module(self, *args, **kwargs)
        finally:
            stack.pop()
        if call.reported:
            _notify("after_forward", call, result)
        return result

    Module._call_impl = call_and_observe


@never_compiled
def _push_call(module: Module) -> list[ModuleCall] | None:
    """Returns this thread's stack, or None for a compiler's trace or graph, or a replica."""
    monitor = _current
    if (
        monitor is None
        or torch._C._get_tracing_state()
        or torch.compiler.is_compiling()
        or torch._guards.TracingContext.try_get() is not None  # older releases set only this
        or "_is_replica" in vars(module)
        or (isinstance(module, torch.fx.GraphModule) and _is_generated(module, monitor))
    ):
        return None
    stack = monitor.steps.modules.thread.calls
    stack.append(ModuleCall(module, recomputed=_call_stack.in_backward()))
    return stack


def _is_generated(graph: torch.fx.GraphModule, monitor: Monitor) -> bool:
    """Whether it is a graph that torch.compile made, or that `flex_attention` runs under `vmap`."""
    return torch._C._functorch.peek_interpreter_stack() is not None or (
        has_compiled()
        and not monitor.steps.modules.names.has_path(graph)
        and not _naming.has_parameters(graph)
        # A compiler notes each node's value, and the program's own `symbolic_trace` does not.
        and any("val" in node.meta or "example_value" in node.meta for node in graph.graph.nodes)
    )


@entry_point
def _before_backward(monitor: Monitor, tensors: object, *_: object, **__: object) -> None:
    if not _call_stack.in_backward():
        monitor.before_backward(tensors)


@entry_point
def _after_backward(monitor: Monitor, *_: object, **__: object) -> None:
    if not _call_stack.in_backward():
        monitor.after_backward()


@entry_point
def _before_graph_task(monitor: Monitor, *args: object, **kwargs: object) -> None:
    """Both `backward` and `grad` pass the outputs, their gradients, and then two flags."""
    if not _call_stack.in_backward():
        monitor.steps.origins.backward_calls += 1
        creates_graph = args[3] if len(args) > 3 else kwargs.get("create_graph")
        monitor.steps.backward_creates_graph = bool(creates_graph)


@entry_point
def _before_optimizer_step(
    monitor: Monitor, optimizer: Optimizer, args: tuple[object, ...], kwargs: dict[str, object]
) -> None:
    if _is_outermost_step():
        has_closure = any(map(callable, (*args[1:], kwargs.get("closure"))))
        monitor.before_optimizer_step(optimizer, has_closure)


@entry_point
def _after_optimizer_step(monitor: Monitor, optimizer: Optimizer, *_: object) -> None:
    if _is_outermost_step():
        monitor.after_optimizer_step(optimizer)


def _is_outermost_step() -> bool:
    """False while one optimizer steps another, as ZeRO's does."""
    step = Optimizer.profile_hook_step(len).__code__
    depth = 0
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        depth += frame.f_code is step
        frame = frame.f_back
    return depth <= 1
