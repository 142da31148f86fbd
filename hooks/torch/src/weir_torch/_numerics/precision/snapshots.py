"""Copies a call's inputs to the host before it runs, and its results afterwards."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import torch
from torch import Tensor

from weir_torch._dump import host_copy
from weir_torch._numerics.operator_kinds import OperatorKind
from weir_torch._numerics.precision.arguments import (
    Arguments,
    NotRecomputableError,
    Results,
    first_tensor,
    map_tensors,
    results_of,
    tensors_in,
)
from weir_torch._numerics.precision.error_model import ErrorModel
from weir_torch._numerics.precision.windows import PREFERRED_ELEMENTS, Window

MAX_ELEMENTS = 1 << 24
"""A call that still has a larger tensor once it is cut is not checked."""

_NOT_DENSE = "a tensor is sparse, nested or quantized"
_MAX_ITEMS = 64
_WORKSPACE = re.compile(r"reserve\w*|workspace|dropout_state")


@dataclass(frozen=True)
class Snapshot:
    """Part of a call: one window of its tensors, or of one item of its lists."""

    live: Arguments
    """The program's own tensors."""
    inputs: Arguments
    """Their copies. A tensor whose values are not read is all zeros, and takes no memory."""
    window: Window
    item: int | None
    kind: OperatorKind

    def live_results(self, returned: object) -> Results:
        """What the operator wrote, where that is the same whatever lies outside the window."""
        if self.item is not None and isinstance(returned, (list, tuple)):
            returned = [returned[self.item]]
        names = [name for _, name in self.kind.written if not _WORKSPACE.fullmatch(name)]
        results = results_of(returned, {name: self.live[name] for name in names})
        return {key: each for key, each in results.items() if self.window.determines(key, each)}

    def read_result(self, key: str, result: Tensor) -> Tensor:
        return _read(self.window.cut(key, result))

    def is_stale(self) -> bool:
        """Whether another stream or thread has changed an input, which the kernel may have seen."""
        written = [each for _, each in tensors_in({n: self.live[n] for _, n in self.kind.written})]
        for (name, live), (_, copy) in zip(
            tensors_in(self.live), tensors_in(self.inputs), strict=False
        ):
            is_written = any(torch._C._is_alias_of(live, each) for each in written)
            if not is_written and _is_read(self.kind, name, live):
                now = _read(self.window.cut(name, live))
                if now.numel() and not torch.equal(_bytes_of(now), _bytes_of(copy)):
                    return True
        return False


def take(kind: OperatorKind, model: ErrorModel, live: Arguments, turn: int) -> list[Snapshot]:
    """`turn` counts the earlier checks of such calls, so that each reaches other elements."""
    if any(each.layout is not torch.strided or each.is_nested for _, each in tensors_in(live)):
        raise NotRecomputableError(_NOT_DENSE)
    if not kind.per_item:
        return [_take_one(kind, model, live, turn, None)]
    count = next(len(each) for each in live.values() if isinstance(each, (list, tuple)))
    snapshots, elements = [], 0
    # Steps of an irrational share of the list reach every part of it in the end.
    first = int(count * (turn * math.sqrt(2) % 1))
    for offset in range(min(count, _MAX_ITEMS)):
        item = (first + offset) % count
        snapshots.append(_take_one(kind, model, _item_of(live, item), turn, item))
        elements += first_tensor(snapshots[-1].inputs).numel()
        if elements >= PREFERRED_ELEMENTS:
            break
    return snapshots


def _item_of(live: Arguments, item: int) -> Arguments:
    return {
        name: value[item : item + 1]
        if isinstance(value, (list, tuple)) or name == "scalars"
        else value
        for name, value in live.items()
    }


def _take_one(
    kind: OperatorKind, model: ErrorModel, live: Arguments, turn: int, item: int | None
) -> Snapshot:
    window = Window(model.axes, {name: live[name] for name in live if name != "out"}, turn)

    def copy(name: str, tensor: Tensor) -> Tensor:
        part = window.cut("0" if name == "out" else name, tensor)
        if _is_read(kind, name, tensor):
            return _read(part)
        return torch.zeros((), dtype=tensor.dtype, device="cpu").expand(part.shape)

    return Snapshot(live, map_tensors(copy, live), window, item, kind)


def _is_read(kind: OperatorKind, name: str, tensor: Tensor) -> bool:
    is_workspace = tensor.dtype is torch.uint8 and _WORKSPACE.fullmatch(name)
    return not is_workspace and any(name == each for _, each in kind.read)


def _read(tensor: Tensor) -> Tensor:
    """The copy waits for the current stream, and undoes an NPU's private format."""
    if tensor.numel() > MAX_ELEMENTS:
        raise NotRecomputableError(f"a tensor has over {MAX_ELEMENTS:,} elements")
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise NotRecomputableError(_NOT_DENSE)
    try:
        host_copy.prepare_device_read(tensor.device)
    except host_copy.UnreadableTensorError as failure:
        raise NotRecomputableError(str(failure)) from None
    copy = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
    return copy.zero_() if tensor._is_zerotensor() else copy.copy_(tensor)


def _bytes_of(tensor: Tensor) -> Tensor:
    return tensor.view(-1).view(torch.uint8)
