"""Shows each region that Inductor has compiled as one operator, since its kernels are unseen.

The operators that a region does call are hidden, because it reuses their buffers unseen.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from weir_torch._import_hooks import after_import
from weir_torch._numerics.monitor import Monitor
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import COMPILED_REGION
from weir_torch._patching import only_callees_compiled
from weir_torch._trace import dispatch_mode, inductor
from weir_torch._trace.emitter import thread_state

EntryPoint = Callable[[Callable[..., object]], Callable[..., None]]


def install(entry_point: EntryPoint) -> None:
    after_import(inductor.GRAPH_MODULE, lambda: _intercept_graphs(entry_point))


def _intercept_graphs(entry_point: EntryPoint) -> None:
    graph_class = sys.modules[inductor.GRAPH_MODULE].CompiledFxGraph
    run = graph_class.__call__
    begin, end = entry_point(_begin), entry_point(Monitor.end_call)

    @functools.wraps(run)
    @only_callees_compiled
    def run_and_observe(graph: Any, inputs: list[Any]) -> Any:
        if dispatch_mode.observe is None or thread_state.muted or thread_state.unobserved:
            return run(graph, inputs)
        calls: list[OperatorCall] = []
        begin(graph, inputs, calls)
        thread_state.unobserved = True
        try:
            results = run(graph, inputs)
        finally:
            thread_state.unobserved = False
        for call in calls:
            end(call, results)
        return results

    graph_class.__call__ = run_and_observe


def _begin(monitor: Monitor, graph: Any, inputs: list[Any], calls: list[OperatorCall]) -> None:
    """Copies the list of inputs, which the region empties."""
    mutated = [inputs[index] for index in graph.mutated_input_idxs if index < len(inputs)]
    call = monitor.begin_call(None, COMPILED_REGION, (list(inputs), mutated), {})
    if call is not None:
        calls.append(call)
