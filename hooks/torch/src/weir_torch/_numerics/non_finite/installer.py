"""Tells the checker of the uses that are not operators: reads by the host, and loss scalers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from weir_torch._numerics.monitor import Monitor
from weir_torch._numerics.non_finite.checker import NonFiniteChecker
from weir_torch._numerics.program_hooks import entry_point
from weir_torch._numerics.steps import StepTracker
from weir_torch._patching import intercept, never_compiled
from weir_torch._trace import thread_modes
from weir_torch._trace.emitter import thread_state

_checker: NonFiniteChecker | None = None


def start(steps: StepTracker) -> NonFiniteChecker:
    global _checker
    _install()
    _checker = NonFiniteChecker(steps)
    return _checker


def _handler(action: Callable[..., None]) -> Callable[..., None]:
    """Wraps a function that takes the checker, and then the intercepted call's arguments."""

    def call(monitor: Monitor, /, *args: Any, **kwargs: Any) -> None:
        checker = _checker
        # PyTorch turns modes off for its own reads, as it does while it prints.
        is_program = not thread_state.muted and thread_modes.is_mode_active()
        if checker is not None and checker.is_working and is_program:
            try:
                action(checker, *args, **kwargs)
            except Exception as failure:
                monitor.handle_failure(failure, [checker])

    return entry_point(call)


@functools.cache
def _install() -> None:
    for method in ("tolist", "numpy", "__repr__"):
        intercept(torch.Tensor, method, before=functools.partial(_before_host_read, method))
    _intercept_scaler(torch.amp.GradScaler)
    intercept(torch.amp.GradScaler, "__init__", before=_before_new_scaler)


@_handler
def _before_host_read(checker: NonFiniteChecker, method: str, tensor: Any, **_: Any) -> None:
    checker.on_host_read(method.strip("_"), tensor)


@never_compiled
def _before_new_scaler(scaler: object, /, *_: object, **__: object) -> None:
    """A subclass, such as FSDP's or torch_npu's, may replace a method without calling it."""
    for scaler_class in type(scaler).__mro__:
        if issubclass(scaler_class, torch.amp.GradScaler):
            _intercept_scaler(scaler_class)


@functools.cache
def _intercept_scaler(scaler_class: type) -> None:
    if "scale" in vars(scaler_class):
        intercept(scaler_class, "scale", before=_before_scale, after=_after_scale)
    if "step" in vars(scaler_class):
        intercept(scaler_class, "step", before=_before_step)
    if "update" in vars(scaler_class):
        intercept(scaler_class, "update", before=_before_update)


@_handler
def _before_scale(checker: NonFiniteChecker, scaler: Any, *args: Any, **kwargs: Any) -> None:
    if scaler.is_enabled():
        checker.before_scaling([*args, *kwargs.values()])


@_handler
def _after_scale(checker: NonFiniteChecker, *_: Any, **__: Any) -> None:
    checker.after_scaling()


@_handler
def _before_step(checker: NonFiniteChecker, scaler: Any, *args: Any, **kwargs: Any) -> None:
    optimizer = args[0] if args else kwargs.get("optimizer")
    if scaler.is_enabled() and hasattr(optimizer, "param_groups"):
        checker.before_scaled_step(optimizer)


@_handler
def _before_update(checker: NonFiniteChecker, scaler: Any, *_: Any, **__: Any) -> None:
    # `get_scale` would wait for the device.
    checker.before_scaler_update(getattr(scaler, "_scale", None))
