"""Adds to Triton's typed operations those that take a function: reductions and scans."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from triton.language.semantic import TritonSemantic
from triton.runtime.interpreter import TensorHandle

from weir_torch._virtual.triton_kernels import elements
from weir_torch._virtual.triton_kernels.builder import CombineRegion, DivergenceError
from weir_torch._virtual.triton_kernels.elements import Array

RegionBuilder = Callable[[CombineRegion], None]


class KernelSemantic(TritonSemantic):  # type: ignore[misc]
    """A combining function is written for two scalars, but is run on arrays of such pairs.

    So a block of n elements takes log n calls, where Triton's interpreter would make n.
    """

    def scalar_value(self, scalar: Any) -> int:
        data = scalar.handle.data
        if data.size > 1 and (data != data.flat[0]).any():
            raise DivergenceError
        return int((elements.unsigned(data) if scalar.dtype.is_int_unsigned() else data).flat[0])

    def multiple_of(self, x: Any, values: object) -> Any:
        return x

    max_contiguous = max_constancy = multiple_of

    def reduction(
        self, inputs: Sequence[Any], axis: int | None, build: RegionBuilder
    ) -> tuple[Any, ...]:
        arrays = list(map(_block_data, inputs))
        arrays = [each.ravel() if axis is None else np.moveaxis(each, axis, 0) for each in arrays]
        # A block's sizes are powers of two. Neighbours are combined, which keeps their order.
        while len(arrays[0]) > 1:
            evens, odds = [each[0::2] for each in arrays], [each[1::2] for each in arrays]
            arrays = self._combine(inputs, evens, odds, build)
        return self._wrap(inputs, [each[0] for each in arrays])

    def associative_scan(
        self, inputs: Sequence[Any], axis: int, build: RegionBuilder, reverse: bool
    ) -> tuple[Any, ...]:
        order = slice(None, None, -1 if reverse else 1)
        arrays = [np.moveaxis(_block_data(each), axis, 0)[order].copy() for each in inputs]
        distance = 1
        while distance < len(arrays[0]):
            earlier = [each[:-distance].copy() for each in arrays]
            later = [each[distance:].copy() for each in arrays]
            for array, combined in zip(
                arrays, self._combine(inputs, earlier, later, build), strict=True
            ):
                array[distance:] = combined
            distance *= 2
        return self._wrap(inputs, [np.moveaxis(each[order], 0, axis) for each in arrays])

    def _combine(
        self, inputs: Sequence[Any], left: list[Array], right: list[Array], build: RegionBuilder
    ) -> list[Array]:
        types = [each.handle.dtype for each in inputs] * 2
        operands = [each.ravel() for each in left + right]

        def run(arrays: Sequence[Array]) -> list[Array]:
            region = CombineRegion(list(map(TensorHandle, arrays, types)))
            build(region)
            return [np.broadcast_to(each.data, arrays[0].shape) for each in self.builder.combined]

        try:
            results = run(operands)
        except DivergenceError:
            pairs = [run([each[n : n + 1] for each in operands]) for n in range(left[0].size)]
            results = [np.concatenate(column) for column in zip(*pairs, strict=True)]
        return [each.reshape(left[0].shape) for each in results]

    def _wrap(self, inputs: Sequence[Any], arrays: Sequence[Array]) -> tuple[Any, ...]:
        return tuple(
            self.wrap_tensor(
                TensorHandle(np.atleast_1d(array), each.handle.dtype), each.dtype, list(array.shape)
            )
            for each, array in zip(inputs, arrays, strict=True)
        )


def _block_data(block: Any) -> Array:
    if block.handle.data.size != block.type.numel:
        raise DivergenceError
    return block.handle.data
