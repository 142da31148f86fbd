"""Reads a collective's operation, group and tensors from the arguments of its operator."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import torch

from weir_torch._trace import byte_ranges
from weir_torch._trace.operators import OperatorCall

FUNCTIONAL_NAMESPACE = "_c10d_functional"

HCCL_NAMESPACE = "npu_custom_dist"
"""The operator namespace of torch_npu's batched and uneven collectives."""

# The first of these that occurs in an operator's name, once its underscores are removed.
_KINDS = {
    "allreduce": "all-reduce",
    "allgather": "all-gather",
    "reducescatter": "reduce-scatter",
    "alltoall": "all-to-all",
    "broadcast": "broadcast",
    "reduce": "reduce",
    "gather": "gather",
    "scatter": "scatter",
    "send": "send",
    "recv": "receive",
    "barrier": "barrier",
}
_PEER_ARGUMENTS = ("root_rank", "dst", "src")
_IN_PLACE_KINDS = ("all-reduce", "broadcast", "reduce")


@dataclass(frozen=True, slots=True)
class Group:
    """The process group of a call. torch_npu's own operators reveal only the backend."""

    backend: str
    name: str | None = None
    rank: int | None = None


@dataclass(frozen=True, slots=True)
class Operation:
    """One collective, send or receive. `peer` is the root or the other end, within the group."""

    kind: str
    peer: int | None
    inputs: list[torch.Tensor]
    outputs: list[torch.Tensor]


def is_collective(call: OperatorCall) -> bool:
    effects = call.effects
    has_group = "process_group" in effects.positions or "group_name" in effects.positions
    return has_group or effects.namespace == HCCL_NAMESPACE


def group_of(call: OperatorCall, device: torch.device) -> Group:
    if call.effects.namespace == HCCL_NAMESPACE:
        return Group("hccl")
    group = call.value("process_group")
    if group is None:
        group = call.value("group_name")
    if isinstance(group, str):
        group = torch._C._distributed_c10d._resolve_process_group(group)
    elif isinstance(group, torch.ScriptObject):
        group = torch.distributed.ProcessGroup.unbox(group)
    return Group(_backend_of(group, device), _name_of(group), group.rank())


def _backend_of(group: Any, device: torch.device) -> str:
    """A group may have a backend for each type of device. One written in Python has none."""
    try:
        backend = group._get_backend(device)
        # TORCH_DISTRIBUTED_DEBUG=DETAIL puts a wrapper around it.
        return str(getattr(backend, "wrapped_pg", backend).name())
    except RuntimeError:  # on PyTorch 2.4, the fake backend has no name either
        return str(group.name())


def _name_of(group: Any) -> str | None:
    try:
        return str(group.group_name)
    except RuntimeError:  # it was not made by `torch.distributed`
        return None


def operations_of(call: OperatorCall) -> list[Operation]:
    """The call's one operation, or one for each send and receive of a batch."""
    for kinds, peers in (("op_type", "remote_rank_list"), ("op_list", "peer_list")):
        if kinds in call.effects.positions:
            batch = zip(call.value(kinds), call.value(peers), call.value("tensors"), strict=True)
            return [_operation(_kind_of(name), peer, [tensor], []) for name, peer, tensor in batch]
    kind = _kind_of(call.effects.name.rpartition(".")[2])
    peer = next((call.value(n) for n in _PEER_ARGUMENTS if n in call.effects.positions), None)
    inputs: list[torch.Tensor] = []
    outputs: list[torch.Tensor] = []
    for name, *_ in call.effects.arguments:
        byte_ranges.strided_tensors(call.value(name), outputs if name.startswith("out") else inputs)
    if call.effects.namespace == FUNCTIONAL_NAMESPACE and kind not in ("send", "receive"):
        outputs = byte_ranges.strided_tensors(call.result, [])
        inputs = outputs if kind in _IN_PLACE_KINDS else inputs
    return [_operation(kind, peer, inputs, outputs)]


def copied_inputs(call: OperatorCall, operation: Operation) -> list[torch.Tensor]:
    """The arguments that a functional collective clones, to work on the clones in place."""
    if call.effects.namespace != FUNCTIONAL_NAMESPACE or operation.kind not in _IN_PLACE_KINDS:
        return []
    accesses = call.effects.accesses(call.args, call.kwargs)
    return [access.tensor for access in accesses if not access.write]


def _operation(
    kind: str, peer: int | None, tensors: list[torch.Tensor], outputs: list[torch.Tensor]
) -> Operation:
    """Gives their role to `tensors`, the arguments that are not named as outputs."""
    if kind == "barrier":  # its tensor only selects the backend
        return Operation(kind, peer, [], [])
    if kind == "receive":
        return Operation(kind, peer, [], tensors)
    in_place = kind in (*_IN_PLACE_KINDS, "other") and not outputs
    return Operation(kind, peer, tensors, tensors if in_place else outputs)


@functools.cache
def _kind_of(operator: str) -> str:
    name = operator.replace("_", "")
    return next((kind for word, kind in _KINDS.items() if word in name), "other")
