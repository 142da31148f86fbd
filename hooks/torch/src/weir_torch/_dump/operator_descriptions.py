"""Says which of an operator's results are worth comparing, and describes its other arguments."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import TRITON_KERNEL

# How many leading results are values. The others are workspaces, seeds or statistics for backward,
# which some kernels leave partly unwritten.
_VALUE_COUNTS = {
    r"(?!.*(backward|grad)).*attention.*": 1,
    r"_embedding_bag(_forward_only)?|_(cudnn_)?ctc_loss": 1,
    r"log_sigmoid_forward|nll_loss(2d)?_forward": 1,
    r"(cudnn|miopen)_batch_norm|_batch_norm_(impl_index|with_update|no_update)": 1,
    r"_cudnn_rnn|miopen_rnn|mkldnn_rnn_layer": 3,
    r"_thnn_fused_gru_cell": 1,
    r"_thnn_fused_lstm_cell": 2,
}
_WORKSPACE_ARGUMENTS = frozenset({"reserve", "noise"})

# These differ between devices and builds that compute the same values.
_PLACEMENT_ARGUMENTS = frozenset(
    {"device", "layout", "pin_memory", "memory_format", "non_blocking", "generator"}
)
_PLAIN_TYPES = (bool, int, float, complex, str)
_MAX_ARGUMENTS_LENGTH = 400


def names_of(call: OperatorCall) -> tuple[str, str]:
    """The operator's name in a tensor's name, such as `aten::mul`, and its exact name."""
    if call.kind is TRITON_KERNEL:
        return f"triton::{call.args[0]}", f"triton.{call.args[0]}"
    namespace = call.kind.name.partition(".")[0]
    return f"{namespace}::{call.kind.short_name.removeprefix('_foreach_')}", call.kind.name


def named_results(
    call: OperatorCall, result: object, writes: Sequence[Tensor]
) -> Iterator[tuple[str, Tensor]]:
    """Those of a flow's written tensors that hold values, each with the suffix of its name."""
    if isinstance(result, Tensor) and len(writes) == 1:
        if writes[0] is result or call.kind.written:
            yield "", writes[0]
        return
    if call.kind.per_item or call.kind is TRITON_KERNEL:
        for index, tensor in enumerate(writes):
            yield (f".{index}" if len(writes) > 1 else ""), tensor
        return
    unnamed = set(map(id, writes))
    for suffix, tensor in (*_returned(call, result), *_changed(call)):
        if id(tensor) in unnamed:
            unnamed.remove(id(tensor))
            yield suffix, tensor


def is_unfinished_copy(call: OperatorCall, tensor: Tensor) -> bool:
    """Whether the host may not read this result yet, since a device is still copying to it."""
    return tensor.is_cpu and bool(_argument(call, "non_blocking")) and _reads_device(call)


def describe_arguments(call: OperatorCall, item: int) -> str:
    """The arguments that are not tensors, as in `other=0.5`. `item` indexes a list operator."""
    effects = call.kind.effects
    if effects is None:
        return ""
    described = []
    for name, value in (*zip(effects.positions, call.args, strict=False), *call.kwargs.items()):
        if call.kind.per_item and isinstance(value, (list, tuple)):
            value = value[item] if item < len(value) else None
        text = None if name in _PLACEMENT_ARGUMENTS else _describe(value)
        if text is not None:
            described.append(f"{name}={text}")
    return ", ".join(described)[:_MAX_ARGUMENTS_LENGTH]


def _describe(value: object) -> str | None:
    if type(value) in _PLAIN_TYPES:
        return repr(value)
    if isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    if isinstance(value, (list, tuple)) and all(type(each) in _PLAIN_TYPES for each in value):
        return repr(list(value))
    return None


def _returned(call: OperatorCall, result: object) -> Iterator[tuple[str, Tensor]]:
    """A gradient that `output_mask` does not ask for may be unwritten."""
    if not isinstance(result, (tuple, list)):
        yield from _numbered("", result)
        return
    wanted = _argument(call, "output_mask") or _argument(call, "grad_input_mask")
    mask = wanted if isinstance(wanted, (list, tuple)) else ()
    for index, part in enumerate(result[: _value_count(call.kind.short_name)]):
        if index >= len(mask) or mask[index]:
            yield from _numbered(f".{index}", part)


def _changed(call: OperatorCall) -> Iterator[tuple[str, Tensor]]:
    for _, name in call.kind.written:
        if name not in _WORKSPACE_ARGUMENTS:
            yield from _numbered(f".{name}", _argument(call, name))


def _numbered(suffix: str, value: object) -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield suffix, value
    elif isinstance(value, (tuple, list)):
        for index, item in enumerate(value):
            yield from _numbered(f"{suffix}.{index}", item)


def _argument(call: OperatorCall, name: str) -> object:
    effects = call.kind.effects
    return None if effects is None else effects.value(name, call.args, call.kwargs)


def _reads_device(call: OperatorCall) -> bool:
    return any(not each.is_cpu for each in call.reads())


@functools.cache
def _value_count(operator: str) -> int | None:
    return next((n for names, n in _VALUE_COUNTS.items() if re.fullmatch(names, operator)), None)
