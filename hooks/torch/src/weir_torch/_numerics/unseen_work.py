"""Shows work that bypasses the dispatcher as one opaque operator for each launch.

That is a region that Inductor has compiled, a Triton kernel, or the replay of a graph. The
operators that a region does call are hidden, because it reuses their buffers unseen.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from weir_torch._import_hooks import after_import
from weir_torch._numerics.monitor import Monitor
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import (
    COMPILED_REGION,
    GRAPH_REPLAY,
    TRITON_KERNEL,
    OperatorKind,
)
from weir_torch._patching import only_callees_compiled
from weir_torch._trace import dispatch_mode, inductor
from weir_torch._trace.emitter import thread_state

_TRITON_MODULE = "triton.runtime.jit"
_AUTOTUNER_MODULE = "triton.runtime.autotuner"

EntryPoint = Callable[[Callable[..., object]], Callable[..., None]]
Describe = Callable[..., Sequence[Any] | None]
"""Takes a method's arguments, and gives the opaque operator's, or None to show nothing."""


def install(entry_point: EntryPoint) -> None:
    def on_import(module: str, path: str, method: str, kind: OperatorKind, args: Describe) -> None:
        def patch() -> None:
            owner: Any = sys.modules[module]
            for name in path.split("."):
                owner = getattr(owner, name, None)
            if hasattr(owner, method):
                setattr(owner, method, _observed(getattr(owner, method), kind, args, entry_point))

        after_import(module, patch)

    on_import(inductor.GRAPH_MODULE, "CompiledFxGraph", "__call__", COMPILED_REGION, _region_inputs)
    on_import(_TRITON_MODULE, "JITFunction", "run", TRITON_KERNEL, _kernel_arguments)
    on_import("torch.cuda", "CUDAGraph", "replay", GRAPH_REPLAY, lambda _: ())
    on_import("torch_npu", "npu.NPUGraph", "replay", GRAPH_REPLAY, lambda _: ())
    # Its trial launches, and its writes that flush the cache, are no part of the program.
    on_import(_AUTOTUNER_MODULE, "Autotuner", "_bench", TRITON_KERNEL, lambda *_, **__: None)


def _observed(
    launch: Callable[..., Any], kind: OperatorKind, describe: Describe, entry_point: EntryPoint
) -> Callable[..., Any]:
    @entry_point
    def begin(monitor: Monitor, calls: list[OperatorCall], args: Any, kwargs: Any) -> None:
        # The tracer mutes a replay, to hide the operators that set the generator's state.
        if thread_state.muted and kind is not GRAPH_REPLAY:
            return
        arguments = describe(*args, **kwargs)
        call = None if arguments is None else monitor.begin_call(None, kind, arguments, {})
        if call is not None:
            calls.append(call)

    end = entry_point(Monitor.end_call)

    @functools.wraps(launch)
    @only_callees_compiled
    def launch_and_observe(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling() or dispatch_mode.observe is None or thread_state.unobserved:
            return launch(*args, **kwargs)
        calls: list[OperatorCall] = []
        begin(calls, args, kwargs)
        thread_state.unobserved = True
        try:
            result = launch(*args, **kwargs)
        finally:
            thread_state.unobserved = False
        for call in calls:
            end(call, result if kind is COMPILED_REGION else None)
        return result

    return launch_and_observe


def _region_inputs(graph: Any, inputs: list[Any]) -> Sequence[Any]:
    """Copies the list of inputs, which the region empties."""
    mutated = [inputs[index] for index in graph.mutated_input_idxs if index < len(inputs)]
    return list(inputs), mutated


def _kernel_arguments(kernel: Any, /, *args: Any, **kwargs: Any) -> Sequence[Any] | None:
    """Inside an operator the mode is off the stack, and that operator stands for its kernels."""
    if kwargs.get("warmup") or not torch._C._len_torch_dispatch_stack():
        return None
    return kernel.fn.__name__, [*args, *kwargs.values()]
