"""Starts a process's dump, and passes it the calls that come from outside the monitor."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache, partial

import torch

from weir_torch._dump.lineage_tracker import LineageTracker
from weir_torch._dump.loss_inputs import LossInputRecorder
from weir_torch._dump.operator_recorder import OperatorRecorder
from weir_torch._dump.parallel import async_results, ddp, fsdp, pipelines
from weir_torch._dump.recorder import StepRecorder
from weir_torch._dump.setup.recorder import SetupRecorder
from weir_torch._dump.tensor_dumper import TensorDumper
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
    # Lineage needs the dispatch mode, under which PyTorch rounds a few formulas differently.
    with_lineage = writer.settings.operators or os.environ.get("WEIR_TORCH_NO_LINEAGE") != "1"
    lineage = LineageTracker(writer, steps, with_lineage)
    dumper = TensorDumper(writer, lineage)
    recorder = _current = StepRecorder(dumper, steps, lambda hook: _guard(recorder, hook))
    _watch_parallelism()
    observers: list[Observer] = [recorder, SetupRecorder(recorder, steps)]
    if with_lineage:
        observers += [lineage, LossInputRecorder(dumper, lineage, steps)]
    if writer.settings.operators:
        observers.append(OperatorRecorder(recorder, lineage, steps))
    return observers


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


@program_hooks.entry_point
def _add(monitor: Monitor, name: str, tensor: torch.Tensor) -> None:
    if _current is not None:
        calls = monitor.steps.modules.thread.calls
        module = calls[-1].path if calls else None
        _call_for(monitor, _current, _current.dumper.add, name, tensor, None, module)


@cache
def _watch_parallelism() -> None:
    ddp.watch(_in_dumped_steps(StepRecorder.before_replicated_forward))
    fsdp.watch(_in_dumped_steps(_after_gather), _in_dumped_steps(_before_reduce))
    async_results.watch(_in_dumped_steps(_after_wait))
    pipelines.watch()


def _after_gather(recorder: StepRecorder, _: None, state: object, *__: object) -> None:
    for parameter, copy in fsdp.gathered_copies(state) or ():
        recorder.after_gather(parameter, copy)


def _before_reduce(recorder: StepRecorder, unit: object, *_: object) -> None:
    recorder.gathered.before_reduce(unit)


def _after_wait(recorder: StepRecorder, _: object, result: torch.Tensor) -> None:
    recorder.dumper.async_results.on_wait(result)


def _in_dumped_steps(handler: Callable[..., None]) -> Callable[..., None]:
    """Wraps a function for PyTorch to call, and passes it the current recorder first."""

    @program_hooks.entry_point
    def call(monitor: Monitor, /, *args: object, **_: object) -> None:
        if _current is not None and _current.writer.step_selected:
            _call_for(monitor, _current, handler, _current, *args)

    return call


def _guard(recorder: StepRecorder, hook: Callable[..., None]) -> Callable[..., None]:
    return partial(_call_from_autograd, recorder, hook)


def _call_for(
    monitor: Monitor, recorder: StepRecorder, function: Callable[..., object], *args: object
) -> None:
    """Calls a function of a recorder, unless it has ended. A failure stops only that recorder."""
    if recorder is _current:
        try:
            function(*args)
        except Exception as failure:
            monitor.handle_failure(failure, [recorder])


_call_from_autograd = program_hooks.entry_point(_call_for)
