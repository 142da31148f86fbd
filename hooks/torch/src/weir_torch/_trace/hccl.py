"""Follows HCCL's batched and uneven calls, which before torch_npu 26.0 are no operators."""

from __future__ import annotations

import functools
from typing import Any

import torch

from weir_torch._patching import only_passes_on, surround
from weir_torch._trace import collectives, schemas, tracer
from weir_torch._trace.channel import Event
from weir_torch._trace.operators import Call
from weir_torch._trace.schemas import Plan
from weir_torch._trace.timeline import this_thread
from weir_torch._trace.tracer import Tracer, entry

_PARAMETERS = {
    "batch_isend_irecv": ("op_type", "tensors"),
    "reduce_scatter_tensor_uneven": ("output", "input"),
    "all_gather_into_tensor_uneven": ("output", "input"),
}


def listen(native: Any) -> None:
    group = getattr(getattr(native, "_distributed_c10d", None), "ProcessGroupHCCL", None)
    for name, parameters in _PARAMETERS.items():
        if hasattr(group, name):
            _follow(group, name, schemas.plan_of_method(collectives.HCCL, name, parameters))
    batched = getattr(torch.distributed, "batch_isend_irecv", None)
    if group is None and getattr(batched, "__module__", "").startswith("torch_npu"):
        unseen = "this torch_npu's batched sends and receives are not checked"
        warn = entry(lambda t, *_, **__: t.timeline.not_modelled(unseen))
        surround(torch.distributed, "batch_isend_irecv", before=warn)


def _follow(group: Any, name: str, plan: Plan) -> None:
    original = getattr(group, name)

    @functools.wraps(original)
    @only_passes_on
    def followed(self: object, /, *args: Any, **kwargs: Any) -> Any:
        operators = getattr(torch.ops, collectives.HCCL)
        if tracer.current is None or hasattr(operators, "wrap_batch_isend_irecv_inner"):
            return original(self, *args, **kwargs)
        held: list[Event] = []
        call = Call(plan, args, kwargs, None, held)
        outer, this_thread.held = this_thread.held, held
        returned = False
        try:
            call.result = original(self, *args, **kwargs)
            returned = True
            return call.result
        finally:
            this_thread.held = outer
            _ran(call, returned)

    setattr(group, name, followed)


@entry
def _ran(tracer: Tracer, call: Call, returned: bool) -> None:
    try:
        if returned:
            tracer.collectives.describe(call)
    finally:
        for event in call.held:
            tracer.timeline.enqueue(event)
