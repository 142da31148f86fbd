"""The dispatch mode, through which every operator passes."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from weir_torch import _npu_settings, _process, _signals, _warnings
from weir_torch._patching import never_compiled, surround
from weir_torch._trace import collectives, extent, keys, shortcut, tracer
from weir_torch._trace.channel import Event
from weir_torch._trace.operators import Call
from weir_torch._trace.schemas import plan_of
from weir_torch._trace.switches import switches
from weir_torch._trace.timeline import this_thread
from weir_torch._trace.tracer import Tracer, entry, report

_FAILED = object()


class Mode(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise torch.compile would fall back to eager operators, and other numbers."""
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """PyTorch's own way imports Dynamo, which takes seconds, and slows every call."""
        return False

    @never_compiled
    @_signals.uninterrupted
    def __torch_dispatch__(
        self,
        func: Any,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        run, kwargs = keys.restored(func), kwargs or {}
        if tracer.current is None or this_thread.muted:
            return run(*args, **kwargs)
        if types and not all(map(extent.is_plain, types)):
            # A wrapper, such as DTensor, goes first, and its own operators come back here.
            if torch._C._len_torch_dispatch_stack() == 0 and FakeTensor not in types:
                return NotImplemented
            return run(*args, **kwargs)
        held: list[Event] = []
        outer, this_thread.held = this_thread.held, held
        result = _FAILED
        try:
            result = run(*args, **kwargs)
            return result
        finally:
            this_thread.held = outer
            _ran(func, args, kwargs, result, held)


def accept_higher_order_operators() -> None:
    """Before PyTorch 2.9, each of them refuses a mode for which it has no rule of its own."""
    if not hasattr(TorchDispatchMode, "supports_higher_order_operators"):
        surround(torch._ops.HigherOrderOperator, "dispatch", before=_add_rule)


@never_compiled
def _add_rule(operator: Any, /, *_: object, **__: object) -> None:
    rules = getattr(operator, "python_key_table", None)
    rules = operator.python_key_mode_table if rules is None else rules  # its name in 2.4
    if Mode not in rules:
        rules[Mode] = lambda mode, /, *args, **kwargs: mode.__torch_dispatch__(
            operator, (), args, kwargs
        )


def _warn_of_kernel_check() -> None:
    on_npu = "torch_npu" in sys.modules
    if _npu_settings.checks_kernels() and not on_npu and not _process.loads_data():
        _warnings.warn(
            "--kernel-check does nothing for PyTorch on CUDA or the CPU; on CUDA, "
            "CUDA_LAUNCH_BLOCKING=1 makes a kernel's error appear at its own line"
        )


@entry
def _ran(
    tracer: Tracer,
    func: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    result: object,
    held: list[Event],
) -> None:
    if not tracer.saw_operators:
        tracer.saw_operators = True
        _warn_of_kernel_check()
    tracer.collectives.just_made.work = None
    switched = switches.in_operator
    if switched:
        switches.in_operator = False
    try:
        if result is _FAILED:
            return
        plan = plan_of(func)
        if plan is None:
            tracer.views.opaque(func.name(), tree_leaves((args, kwargs)), "reads")
            tracer.views.opaque(func.name(), tree_leaves(result), "writes")
        elif plan.namespace in collectives.NAMESPACES:
            tracer.collectives.describe(Call(plan, args, kwargs, result, held))
        elif not plan.inert:
            try:
                usual = plan.usual and not held and not switched
                if not usual or not shortcut.describe(tracer, plan, args, kwargs, result):
                    tracer.operators.describe(Call(plan, args, kwargs, result, held, switched))
            except Exception as fault:
                report(fault, f"so `{plan.name}` is not checked")
    finally:
        for event in held:
            tracer.timeline.enqueue(event)
