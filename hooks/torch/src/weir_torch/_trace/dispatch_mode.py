"""The dispatch mode, which sees every operator and passes it to the code that watches it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from weir_torch import _npu_environment, _process, _shake, _signals, _warnings
from weir_torch._channel import TraceEvent
from weir_torch._patching import intercept, never_compiled
from weir_torch._trace import (
    byte_ranges,
    collectives,
    dispatch_keys,
    fast_path,
    safe_release,
    tracer,
    wrapped_numbers,
)
from weir_torch._trace.emitter import thread_state
from weir_torch._trace.operators import OperatorCall
from weir_torch._trace.schemas import OperatorEffects, effects_of
from weir_torch._trace.stream_switches import switch_tracker
from weir_torch._trace.tracer import Tracer, entry_point, report_failure

_FAILED = object()

observe: Callable[..., Any] | None = None
"""While values are observed, this runs each operator, through the function that it is given."""


class TracingMode(TorchDispatchMode):  # type: ignore[misc]
    """Runs each operator unchanged, and shows it to the tracer and to the observers of values."""

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Without this, torch.compile would fall back to eager operators and give other results."""
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """PyTorch's default imports Dynamo, which takes seconds, and slows every call."""
        return False

    @never_compiled
    @_signals.defers_signals
    def __torch_dispatch__(
        self,
        func: Any,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        observer = observe
        if (
            observer is None
            or thread_state.muted
            or thread_state.unobserved
            or torch._C._len_torch_dispatch_stack()  # a compiler's mode, which computes nothing
            or (types and _has_wrapper(types))
        ):
            return _run_and_trace(func, types, args, kwargs or {})
        return observer(_run_and_trace, func, types, args, kwargs or {})


def _has_wrapper(types: Sequence[type]) -> bool:
    return not all(map(byte_ranges.is_plain_tensor_class, types))


@_shake.scope
def _run_and_trace(
    func: Any, types: Sequence[type], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    run = dispatch_keys.with_restored_keys(func)
    if safe_release.dropped_storages:
        safe_release.dropped_storages.clear()
    if thread_state.muted:
        if thread_state.in_gloo_callback:
            _warn_of_gloo_callback(func, args, kwargs)
        return run(*args, **kwargs)
    if types and _has_wrapper(types):
        # A wrapper subclass, such as DTensor, runs first. Its inner operators come back here.
        if torch._C._len_torch_dispatch_stack() == 0 and FakeTensor not in types:
            return NotImplemented
        return run(*args, **kwargs)
    inner_events: list[TraceEvent] = []
    outer, thread_state.inner_events = thread_state.inner_events, inner_events
    result = _FAILED
    try:
        result = run(*args, **kwargs)
        return result
    except RuntimeError:
        # Looking for these only after a failure costs the other calls nothing.
        with_tensors = wrapped_numbers.restored(func, args)
        if with_tensors is None:
            raise
        args = with_tensors
        result = run(*args, **kwargs)
        return result
    finally:
        thread_state.inner_events = outer
        current = tracer.current
        if current is not None:
            # This is `entry_point` without its extra frame, which every operator would pay for.
            try:
                with torch._C.DisableTorchFunction():
                    _trace_operator(current, func, args, kwargs, result, inner_events)
            except Exception as failure:
                current.handle_failure(failure)
            current.emitter.channel.flush()


def accept_higher_order_operators() -> None:
    """Before PyTorch 2.9, a higher-order operator rejects a mode for which it has no rule."""
    if not hasattr(TorchDispatchMode, "supports_higher_order_operators"):
        intercept(torch._ops.HigherOrderOperator, "dispatch", before=_add_mode_rule)


@never_compiled
def _add_mode_rule(operator: Any, /, *_: object, **__: object) -> None:
    rules = getattr(operator, "python_key_table", None)
    rules = operator.python_key_mode_table if rules is None else rules  # its name in 2.4
    if TracingMode not in rules:
        rules[TracingMode] = lambda mode, /, *args, **kwargs: mode.__torch_dispatch__(
            operator, (), args, kwargs
        )


def _warn_if_kernel_check_ignored() -> None:
    on_npu = "torch_npu" in sys.modules
    if (
        _npu_environment.kernel_check_requested()
        and not on_npu
        and not _process.is_dataloader_worker()
    ):
        _warnings.warn(
            "--kernel-check does nothing for PyTorch on CUDA or the CPU; on CUDA, "
            "CUDA_LAUNCH_BLOCKING=1 makes a kernel's error appear at its own line"
        )


@entry_point
def _warn_of_gloo_callback(
    tracer: Tracer, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> None:
    effects = effects_of(func)
    if effects is None or not effects.accesses_no_data:
        tracer.undispatched.on_use_in_gloo_callback(tree_leaves((args, kwargs)))


def _trace_operator(
    tracer: Tracer,
    func: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    result: object,
    inner_events: list[TraceEvent],
) -> None:
    """Traces an operator that has run, together with the events that it fired."""
    if not tracer.saw_operators:
        tracer.saw_operators = True
        _warn_if_kernel_check_ignored()
    tracer.collectives.latest.work = None
    switched_streams = switch_tracker.switched_in_operator
    if switched_streams:
        switch_tracker.switched_in_operator = False
    # `torch.jit.trace` would record the hook's reads of sizes, and warn of them.
    jit_trace = torch._C._get_tracing_state() if torch._C._is_tracing() else None
    try:
        if jit_trace is not None:
            dispatch_keys.set_jit_trace(None)
        if result is _FAILED:
            return
        effects = effects_of(func)
        if effects is None:
            tracer.undispatched.trace_opaque(func.name(), tree_leaves((args, kwargs)), "reads")
            tracer.undispatched.trace_opaque(func.name(), tree_leaves(result), "writes")
        elif effects.namespace in collectives.NAMESPACES:
            tracer.collectives.trace(OperatorCall(effects, args, kwargs, result, inner_events))
        elif effects.name == "lift_fresh":
            tracer.undispatched.on_constructed(args[0])
        elif not effects.accesses_no_data:
            try:
                try_fast_path = (
                    effects.allows_fast_path
                    and not switched_streams
                    and tracer.emitter.graph_capture is None
                    and thread_state.inner_events is None
                    and (not inner_events or _only_syncs_at_its_end(effects, inner_events))
                )
                if not try_fast_path or not fast_path.trace(
                    tracer, effects, args, kwargs, result, inner_events
                ):
                    tracer.operators.trace(
                        OperatorCall(effects, args, kwargs, result, inner_events, switched_streams)
                    )
            except Exception as failure:
                report_failure(failure, f"so `{effects.name}` is not checked")
    finally:
        if jit_trace is not None:
            dispatch_keys.set_jit_trace(jit_trace)
        if tracer.temporaries.running.temporaries:
            effects = effects_of(func)
            tracer.temporaries.trace(effects.name if effects else func.name(), inner_events)
        for event in inner_events:
            tracer.emitter.emit(event)


def _only_syncs_at_its_end(effects: OperatorEffects, inner_events: list[TraceEvent]) -> bool:
    """Whether it waited once, for a stream, after its work. `item` and a blocking copy do."""
    is_one_sync = len(inner_events) == 1 and inner_events[0]["op"] == "stream_sync"
    return is_one_sync and not effects.waits_midway
