"""Describes a call of a `c10d` operator by the fields that its ranks must agree on."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch.distributed import ReduceOp, distributed_c10d

from weir_torch._channel import TraceEvent

_DEFAULT_TIMEOUT_MILLISECONDS = 30 * 60 * 1000
"""`monitored_barrier` passes this when the program gives no timeout."""

_API_SEARCH_DEPTH = 20
_REDUCTIONS = {int(each): name.lower() for name, each in ReduceOp.RedOpType.__members__.items()}


class Signature(NamedTuple):
    """An operator's kind and public name, and the positions of its tensors."""

    kind: str
    name: str
    inputs: int | None = None
    outputs: int | None = None


SIGNATURES = {
    "allreduce_": Signature("all-reduce", "all_reduce", 0, 0),
    "allreduce_coalesced_": Signature("all-reduce", "all_reduce_coalesced", 0, 0),
    "broadcast_": Signature("broadcast", "broadcast", 0, 0),
    "reduce_": Signature("reduce", "reduce", 0, 0),
    "allgather_": Signature("all-gather", "all_gather", 1, 0),
    "_allgather_base_": Signature("all-gather", "all_gather_into_tensor", 1, 0),
    "allgather_coalesced_": Signature("all-gather", "all_gather_coalesced", 1, 0),
    "allgather_into_tensor_coalesced_": Signature("all-gather", "all_gather_into_tensor", 1, 0),
    "reduce_scatter_": Signature("reduce-scatter", "reduce_scatter", 1, 0),
    "_reduce_scatter_base_": Signature("reduce-scatter", "reduce_scatter_tensor", 1, 0),
    "reduce_scatter_tensor_coalesced_": Signature("reduce-scatter", "reduce_scatter_tensor", 1, 0),
    "gather_": Signature("gather", "gather", 1, 0),
    "scatter_": Signature("scatter", "scatter", 1, 0),
    "alltoall_": Signature("all-to-all", "all_to_all", 1, 0),
    "alltoall_base_": Signature("all-to-all", "all_to_all_single", 1, 0),
    "barrier": Signature("barrier", "barrier"),
    "monitored_barrier_": Signature("other", "monitored_barrier"),
    "send": Signature("send", "send", inputs=0),
    "recv_": Signature("receive", "recv", outputs=0),
    "recv_any_source_": Signature("receive", "recv", outputs=0),
}


@dataclass(slots=True)
class Operation:
    """One collective, send or receive. It holds no tensor, so a captured graph can keep it."""

    kind: str
    name: str
    peer: int | None = None
    """The root or the other end, as a rank in the group."""
    tag: int = 0
    fields: TraceEvent = field(default_factory=dict)
    is_synchronous: bool = False
    """Whether the caller asked for no Work. NCCL then runs the call on the current stream."""
    is_timed: bool = False

    @property
    def is_point_to_point(self) -> bool:
        return self.kind in ("send", "receive")


def describe(
    signature: Signature, arguments: Mapping[str, Any], size: int, outer: Sequence[Any]
) -> Operation:
    """`arguments` is in the schema's order. `outer` has those of the function that called it."""
    operation = Operation(signature.kind, signature.name, tag=arguments.get("tag", 0))
    if not operation.is_point_to_point:
        operation.name = _api_function() or signature.name
    operation.peer = arguments.get("root_rank", arguments.get("dst", arguments.get("src")))
    operation.is_synchronous = arguments.get("async_op") is False
    operation.is_timed = 0 < arguments.get("timeout", 0) < _DEFAULT_TIMEOUT_MILLISECONDS
    values, fields = list(arguments.values()), operation.fields
    if "reduce_op" in arguments and (reduction := _reduction(arguments["reduce_op"], outer)):
        fields["reduce"] = reduction
    if signature.inputs is not None:
        fields["inputs"] = operands(values[signature.inputs])
    if signature.outputs is not None:
        in_place = signature.outputs == signature.inputs
        fields["outputs"] = fields["inputs"] if in_place else operands(values[signature.outputs])
    if signature.kind == "all-to-all":
        _add_splits(fields, arguments, size)
    return operation


def tensors_in(value: object) -> list[torch.Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in tensors_in(each)]
    return [value] if isinstance(value, torch.Tensor) else []


def operands(value: object) -> list[TraceEvent]:
    return [{"dtype": _type_name(each.dtype), "shape": each.shape} for each in tensors_in(value)]


@functools.cache
def _type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _add_splits(fields: TraceEvent, arguments: Mapping[str, Any], size: int) -> None:
    """Splits that cannot be right are left out, since the backend is about to reject them."""
    if "input_tensors" in arguments:
        sends = [each.numel() for each in arguments["input_tensors"]]
        receives = [each.numel() for each in arguments["output_tensors"]]
    elif arguments["input_split_sizes"] or arguments["output_split_sizes"]:
        sends = _split(arguments["input"], arguments["input_split_sizes"], size)
        receives = _split(arguments["output"], arguments["output_split_sizes"], size)
    else:
        return
    if len(sends) == len(receives) == size and min(sends + receives) >= 0:
        fields["sends"], fields["receives"] = sends, receives


def _split(tensor: torch.Tensor, rows: Sequence[int], size: int) -> list[int]:
    row = math.prod(tensor.shape[1:])
    return [each * row for each in rows] or [tensor.numel() // size] * size


def _reduction(boxed: Any, outer: Sequence[Any]) -> str | None:
    """Older releases cannot read a boxed `ReduceOp`, so there only a Python caller's is known."""
    if _can_read_boxed_reduction():
        return _REDUCTIONS.get(boxed.op())
    for each in outer:
        value = getattr(each, "reduceOp", each)
        if isinstance(value, str):
            return value
        if isinstance(value, ReduceOp.RedOpType) or type(value) is ReduceOp:
            return _REDUCTIONS.get(int(getattr(value, "op", value)))
    return None


@functools.cache
def _can_read_boxed_reduction() -> bool:
    return bool(torch.classes.c10d.ReduceOp()._has_method("op"))


def _api_function() -> str | None:
    """The function of `torch.distributed` that was called, such as `all_gather_object`."""
    api, name = vars(distributed_c10d), None
    frame: FrameType | None = sys._getframe(3)
    for _ in range(_API_SEARCH_DEPTH):
        if frame is None:
            break
        if frame.f_globals is api and not frame.f_code.co_name.startswith(("_", "<")):
            name = frame.f_code.co_name
        frame = frame.f_back
    return name
