"""Describes HCCL's batched and uneven calls, which are methods of the backend itself."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from weir_torch._collectives import backend_calls, handles
from weir_torch._collectives.interception import Invocation, Steps, surround
from weir_torch._collectives.operations import Operation, operands, tensors_in
from weir_torch._collectives.recorder import CollectiveRecorder


def install(native: Any) -> None:
    backend = getattr(getattr(native, "_distributed_c10d", None), "ProcessGroupHCCL", None)
    for name, describe in (
        ("batch_isend_irecv", _describe_batch),
        ("all_gather_into_tensor_uneven", _describe_all_gather),
        ("reduce_scatter_tensor_uneven", _describe_reduce_scatter),
    ):
        surround(backend, name, functools.partial(_call_method, describe))
        surround(backend, name, handles.link_result)


def _call_method(
    describe: Callable[[Invocation], list[Operation]],
    recorder: CollectiveRecorder,
    invocation: Invocation,
) -> Steps:
    found = recorder.groups.find_by_backend(invocation.args[0])
    tensors: list[torch.Tensor] = tensors_in([*invocation.args, *invocation.kwargs.values()])
    if found is not None and tensors:
        operations = describe(invocation)
        yield from backend_calls.call_backend(recorder, invocation, *found, operations, tensors[0])


def _describe_batch(invocation: Invocation) -> list[Operation]:
    names = ("op_type", "tensors", "remote_rank_list")
    lists = (invocation.argument(position, name) for position, name in enumerate(names, 1))
    return [
        Operation("send", "send", peer, fields={"inputs": operands(tensor)})
        if "send" in kind
        else Operation("receive", "recv", peer, fields={"outputs": operands(tensor)})
        for kind, tensor, peer in zip(*lists, strict=False)
    ]


def _describe_all_gather(invocation: Invocation) -> list[Operation]:
    """Only the whole has the same size on every rank."""
    whole = operands(invocation.argument(1, "output"))
    fields = {"inputs": _without_shapes(whole), "outputs": whole}
    return [Operation("all-gather", "all_gather_into_tensor_uneven", fields=fields)]


def _describe_reduce_scatter(invocation: Invocation) -> list[Operation]:
    whole = operands(invocation.argument(2, "input"))
    fields: dict[str, Any] = {"inputs": whole, "outputs": _without_shapes(whole)}
    options = invocation.argument(4, "opts")
    fields["reduce"] = "sum" if options is None else options.reduceOp.op.name.lower()
    return [Operation("reduce-scatter", "reduce_scatter_tensor_uneven", fields=fields)]


def _without_shapes(tensors: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"dtype": each["dtype"]} for each in tensors]
