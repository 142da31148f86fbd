"""Traces HCCL's batched and uneven collectives, which are not operators before torch_npu 26.0."""

from __future__ import annotations

import functools
from typing import Any

import torch

from weir_torch._channel import TraceEvent
from weir_torch._patching import intercept, only_callees_compiled
from weir_torch._trace import collective_calls, schemas, tracer
from weir_torch._trace.emitter import thread_state
from weir_torch._trace.operators import OperatorCall
from weir_torch._trace.schemas import OperatorEffects
from weir_torch._trace.tracer import Tracer, entry_point

_PARAMETERS = {
    "batch_isend_irecv": ("op_type", "tensors", "remote_rank_list"),
    "reduce_scatter_tensor_uneven": ("output", "input"),
    "all_gather_into_tensor_uneven": ("output", "input"),
}


def connect(native: Any) -> None:
    group = getattr(getattr(native, "_distributed_c10d", None), "ProcessGroupHCCL", None)
    for name, parameters in _PARAMETERS.items():
        if hasattr(group, name):
            effects = schemas.effects_of_method(collective_calls.HCCL_NAMESPACE, name, parameters)
            _intercept_method(group, name, effects)
    batched = getattr(torch.distributed, "batch_isend_irecv", None)
    if group is None and getattr(batched, "__module__", "").startswith("torch_npu"):
        message = "this torch_npu's batched sends and receives are not checked"
        warn = entry_point(lambda t, *_, **__: t.emitter.not_modelled(message))
        intercept(torch.distributed, "batch_isend_irecv", before=warn)


def _intercept_method(group: Any, name: str, effects: OperatorEffects) -> None:
    original = getattr(group, name)

    @functools.wraps(original)
    @only_callees_compiled
    def traced(self: object, /, *args: Any, **kwargs: Any) -> Any:
        operators = getattr(torch.ops, collective_calls.HCCL_NAMESPACE)
        if tracer.current is None or hasattr(operators, "wrap_batch_isend_irecv_inner"):
            return original(self, *args, **kwargs)
        inner_events: list[TraceEvent] = []
        call = OperatorCall(effects, args, kwargs, None, inner_events)
        outer, thread_state.inner_events = thread_state.inner_events, inner_events
        returned = False
        try:
            call.result = original(self, *args, **kwargs)
            returned = True
            return call.result
        finally:
            thread_state.inner_events = outer
            _trace_method_call(call, returned)

    setattr(group, name, traced)


@entry_point
def _trace_method_call(tracer: Tracer, call: OperatorCall, returned: bool) -> None:
    try:
        if returned:
            tracer.collectives.trace(call)
    finally:
        if tracer.temporaries.running.temporaries:
            tracer.temporaries.trace(call.effects.name, call.inner_events)
        for event in call.inner_events:
            tracer.emitter.emit(event)
