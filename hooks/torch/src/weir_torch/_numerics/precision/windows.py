"""Cuts a large call down to a part that can be recomputed alone, such as some rows of a product."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import Tensor

from weir_torch._numerics.precision.arguments import Arguments, first_tensor, tensors_in

PREFERRED_ELEMENTS = 1 << 22
"""A call with a larger tensor is cut, if its operator allows that."""

Axis = Mapping[str, int]
"""A direction in which the results' elements are independent of one another.

It gives the dimension in each argument and result that has it, and "*" stands for all the others.
"""

Axes = Callable[[Arguments], list[Axis]]

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@dataclass(slots=True)
class _Range:
    axis: Axis
    whole: int
    length: int
    start: int = 0

    def dimension_in(self, name: str, tensor: Tensor) -> int | None:
        """None if the tensor lacks this axis, or is broadcast along it."""
        dimension = _declared_dimension(self.axis, name, tensor)
        return None if dimension is None or tensor.shape[dimension] != self.whole else dimension


class Window:
    """A range along each axis. It starts at the end, where kernels most often go wrong.

    `turn` counts the earlier checks of such calls, and moves the window to other elements.
    """

    def __init__(self, axes: Axes, inputs: Arguments, turn: int) -> None:
        tensors = list(tensors_in(inputs))
        self._ranges = []
        for axis in axes(inputs):
            whole = _length_of(axis, tensors)
            self._ranges.append(_Range(axis, whole, whole))
        while oversized := self._ranges_of_oversized(tensors):
            longest = max(oversized, key=lambda each: each.length)
            longest.length = (longest.length + 1) // 2
        self._ranges = [each for each in self._ranges if each.length < each.whole]
        for number, each in enumerate(self._ranges, 1):
            position = 1 - turn if turn < 2 else (turn * number * _GOLDEN_RATIO) % 1
            each.start = round(position * (each.whole - each.length))

    @property
    def is_partial(self) -> bool:
        return bool(self._ranges)

    def cut(self, name: str, tensor: Tensor) -> Tensor:
        for each in self._ranges:
            if (dimension := each.dimension_in(name, tensor)) is not None:
                tensor = tensor.narrow(dimension, each.start, each.length)
        return tensor

    def determines(self, key: str, result: Tensor) -> bool:
        """False for a result that also depends on what was cut off, as a weight's gradient does."""
        return all(each.dimension_in(key, result) is not None for each in self._ranges)

    def origin_in(self, key: str, result: Tensor) -> list[int]:
        origin = [0] * result.dim()
        for each in self._ranges:
            if (dimension := each.dimension_in(key, result)) is not None:
                origin[dimension] = each.start
        return origin

    def _ranges_of_oversized(self, tensors: list[tuple[str, Tensor]]) -> list[_Range]:
        """The ranges that can shrink a tensor which is still too large, be it input or result."""
        divisible = [each for each in self._ranges if each.length > 1]
        for name, tensor in tensors:
            own = [each for each in self._ranges if each.dimension_in(name, tensor) is not None]
            share = math.prod(each.length / max(each.whole, 1) for each in own)
            own = [each for each in own if each.length > 1]
            if own and tensor.numel() * share > PREFERRED_ELEMENTS:
                return own
        too_many = math.prod(each.length for each in self._ranges) > PREFERRED_ELEMENTS
        return divisible if too_many else []


def _declared_dimension(axis: Axis, name: str, tensor: Tensor) -> int | None:
    dimension = axis.get(name, axis.get("*"))
    return (
        dimension if dimension is not None and -tensor.dim() <= dimension < tensor.dim() else None
    )


def _length_of(axis: Axis, tensors: list[tuple[str, Tensor]]) -> int:
    dimensions = ((each, _declared_dimension(axis, name, each)) for name, each in tensors)
    return max((each.shape[at] for each, at in dimensions if at is not None), default=1)


def no_axes(_: Arguments) -> list[Axis]:
    return []


def fixed_axes(*axes: Axis) -> Axes:
    return lambda _: list(axes)


def broadcast_axes(inputs: Arguments) -> list[Axis]:
    dimensions = max((each.dim() for _, each in tensors_in(inputs)), default=0)
    return [{"*": -1 - each} for each in range(dimensions)]


def product_axes(left: str, right: str, addend: str = "") -> Axes:
    """The matrices of a batch, the rows and the columns."""
    return fixed_axes({"*": -3}, {left: -2, addend: -2, "0": -2}, {right: -1, addend: -1, "0": -1})


def axes_beside_dim(inputs: Arguments) -> list[Axis]:
    """For an operator that works along `dim`, and keeps its input's shape."""
    count = first_tensor(inputs).dim()
    return [{"*": each} for each in range(count) if each != inputs["dim"] % count]


def unreduced_axes(inputs: Arguments) -> list[Axis]:
    count, dim = first_tensor(inputs).dim(), inputs.get("dim")
    dimensions = [dim] if isinstance(dim, int) else dim
    if not dimensions or not count:
        return []
    kept = sorted(set(range(count)) - {each % count for each in dimensions})
    return [
        {"self": each, "*": each if inputs.get("keepdim") else position}
        for position, each in enumerate(kept)
    ]


def layer_norm_axes(inputs: Arguments) -> list[Axis]:
    names = ["input", "grad_out", "mean", "rstd", "0"] + ["1", "2"] * ("grad_out" not in inputs)
    leading = inputs["input"].dim() - len(inputs["normalized_shape"])
    return [dict.fromkeys(names, each) for each in range(leading)]


def attention_axes(inputs: Arguments) -> list[Axis]:
    """The batch, and the heads unless several of them share their keys."""
    query, key = inputs["query"], inputs["key"]
    if query.dim() != 4 or key.dim() != 4:
        return []
    return [
        {"*": each, "attn_mask": each - 4, "attn_bias": each - 4, "cum_seq_q": 4, "cum_seq_k": 4}
        for each in range(2)
        if query.shape[each] == key.shape[each]
    ]
