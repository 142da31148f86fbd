"""Connects the recorder to PyTorch's modules, autograd and optimizers."""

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

from weir_torch import _process, _program_errors, _sites
from weir_torch._dump import names
from weir_torch._dump.recorder import Forward, Recorder
from weir_torch._dump.store import Store
from weir_torch._patching import never_compiled, only_passes_on, surround
from weir_torch._signals import uninterrupted

_current: Recorder | None = None


def start(store: Store, late: bool) -> None:
    """`late` says that the program may have made its optimizer already."""
    global _current
    _install()
    _current = Recorder(store, _entry)
    _current.has_optimizer = late and bool(names.all_alive(Optimizer))


def stop() -> None:
    global _current
    ended, _current = _current, None
    if ended is not None:
        ended.store.close()


def refile() -> None:
    if _current is not None:
        _current.store.refile()


def abandon() -> None:
    global _current
    ended, _current = _current, None
    if ended is not None:
        ended.store.abandon()


def add(name: str, tensor: torch.Tensor) -> None:
    if not isinstance(name, str) or name in ("", "__metadata__"):
        raise ValueError(f"{name!r} cannot be the name of a dumped tensor")
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"`{name}` is a {type(tensor).__name__}, and only tensors are dumped")
    _add(name, tensor)


def _entry(record: Callable[..., object]) -> Callable[..., None]:
    """Makes a way in from PyTorch, which gives `record` the recorder and raises no fault of it."""

    @never_compiled
    @uninterrupted
    def entered(*args: Any, **kwargs: Any) -> None:
        if is_dynamo_compiling():
            return
        recorder = _current
        if recorder is None:
            return
        try:
            with torch._C.DisableTorchFunction():
                record(recorder, *args, **kwargs)
        except Exception as fault:
            if _program_errors.is_programs(fault):
                recorder.store.mark_incomplete(
                    f"the program's {type(fault).__name__} interrupted a dump"
                )
                raise
            if recorder.store.has_steps_left() and not _process.loads_data():
                recorder.store.stop(f"dumping stopped, since Weir's hook failed: {fault!r:.300}")

    return entered


_add = _entry(Recorder.add)
_entering = _entry(Recorder.entering)
_left = _entry(Recorder.left)
end_step = _entry(Recorder.end_by_hand)
manual_steps = _entry(lambda recorder: setattr(recorder, "manual", True))


@functools.cache
def _install() -> None:
    _surround_modules()
    surround(torch.autograd, "backward", before=_backward_begins, after=_backward_ended)
    made = _entry(lambda recorder, *_, **__: setattr(recorder, "has_optimizer", True))
    surround(Optimizer, "add_param_group", before=made)
    owned = _entry(lambda recorder, *_: setattr(recorder, "has_parameters", True))
    torch.nn.modules.module.register_module_parameter_registration_hook(owned)
    register_optimizer_step_pre_hook(_step_begins)
    register_optimizer_step_post_hook(_step_ended)


def _surround_modules() -> None:
    """A global forward hook would run before the module's own, and miss what they change."""
    call = Module._call_impl

    @functools.wraps(call)
    @only_passes_on
    def dumped(self: Module, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return call(self, *args, **kwargs)
        open_calls = _open_calls(self)
        if open_calls is None:
            return call(self, *args, **kwargs)
        forward = _push(open_calls)
        try:
            _entering(forward, self, args, kwargs)
            result = call(self, *args, **kwargs)
        finally:
            open_calls.pop()
        _left(forward, self, result)
        return result

    Module._call_impl = dumped


@never_compiled
def _open_calls(module: Module) -> list[Forward] | None:
    """None for a call that is no part of a forward: a recomputation, a trace or a replica."""
    recorder = _current
    aside = (
        _sites.in_backward()
        or torch._C._get_tracing_state()
        or torch.compiler.is_compiling()
        or torch._guards.TracingContext.try_get() is not None  # all that older releases set
        or "_is_replica" in vars(module)
        or (isinstance(module, torch.fx.GraphModule) and _is_in_a_transform())
    )
    return None if recorder is None or aside else recorder.calls.open


def _is_in_a_transform() -> bool:
    """`flex_attention` runs a graph of its own making under `vmap`."""
    return torch._C._functorch.peek_interpreter_stack() is not None


@never_compiled
def _push(open_calls: list[Forward]) -> Forward:
    open_calls.append(Forward())
    return open_calls[-1]


@_entry
def _backward_begins(recorder: Recorder, tensors: object, *_: object, **__: object) -> None:
    if not _sites.in_backward():
        recorder.backward_begins(tensors)


@_entry
def _backward_ended(recorder: Recorder, *_: object, **__: object) -> None:
    if not _sites.in_backward():
        recorder.backward_ended()


@_entry
def _step_begins(
    recorder: Recorder, optimizer: Optimizer, args: tuple[object, ...], kwargs: dict[str, object]
) -> None:
    if _is_outermost_step():
        recorder.optimizing(optimizer, any(map(callable, (*args[1:], kwargs.get("closure")))))


@_entry
def _step_ended(recorder: Recorder, optimizer: Optimizer, *_: object) -> None:
    if _is_outermost_step():
        recorder.optimized(optimizer)


def _is_outermost_step() -> bool:
    """One optimizer may step another, as ZeRO's does."""
    step = Optimizer.profile_hook_step(len).__code__
    depth = 0
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        depth += frame.f_code is step
        frame = frame.f_back
    return depth <= 1
