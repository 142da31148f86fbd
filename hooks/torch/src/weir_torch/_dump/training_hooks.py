"""Starts a process's dump, and passes it the calls that come from outside the monitor."""

from __future__ import annotations

from collections.abc import Callable

import torch

from weir_torch._dump.recorder import StepRecorder
from weir_torch._dump.writer import DumpWriter
from weir_torch._numerics import program_hooks
from weir_torch._numerics.monitor import Monitor
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.program_hooks import end_step, manual_steps
from weir_torch._numerics.steps import StepTracker

__all__ = ["add", "end_step", "manual_steps", "move_to_rank", "start", "stop"]

_current: StepRecorder | None = None


def start(writer: DumpWriter, steps: StepTracker) -> list[Observer]:
    """Returns the observers that make the dump."""
    global _current
    _current = StepRecorder(writer, steps, _recorder_entry_point)
    return [_current]


def stop() -> None:
    global _current
    _current = None


def move_to_rank() -> None:
    if _current is not None:
        _current.writer.move_to_rank()


def add(name: str, tensor: torch.Tensor) -> None:
    if not isinstance(name, str) or name in ("", "__metadata__"):
        raise ValueError(f"{name!r} cannot be the name of a dumped tensor")
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"`{name}` is a {type(tensor).__name__}, and only tensors are dumped")
    _add(name, tensor)


def _recorder_entry_point(record: Callable[..., object]) -> Callable[..., None]:
    """Wraps a method of the recorder for PyTorch or the program to call."""

    def call_recorder(monitor: Monitor, *args: object, **kwargs: object) -> None:
        recorder = _current
        if recorder is not None:
            try:
                record(recorder, *args, **kwargs)
            except Exception as failure:
                monitor.handle_failure(failure, [recorder])

    return program_hooks.entry_point(call_recorder)


_add = _recorder_entry_point(StepRecorder.add)
