"""Gives the arithmetic of Triton's interpreter the results that compiled code has.

The interpreter computes on the bits of bfloat16 and float8, truncates when it rounds to them, and
takes an integer's sign from its type, which it patches. These methods replace those parts.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from weir_torch._virtual.triton_kernels import elements, libdevice
from weir_torch._virtual.triton_kernels.elements import Array


def numbers(handle: TensorHandle) -> Array:
    return elements.decode(handle.data, handle.dtype)


def rounded(values: Array, triton_type: Any) -> TensorHandle:
    element = triton_type.scalar
    return TensorHandle(elements.encode(values, element), element)


def _unsigned(operation: Callable[..., Array]) -> Callable[..., TensorHandle]:
    def create(_: object, left: TensorHandle, right: TensorHandle) -> TensorHandle:
        result = operation(elements.unsigned(left.data), elements.unsigned(right.data))
        return rounded(result, tl.int1 if result.dtype == np.bool_ else left.dtype)

    return create


def _binary(operation: Callable[..., Array]) -> Callable[..., TensorHandle]:
    return lambda builder, left, right: builder.binary_op(left, right, operation)


def _constant(triton_type: Any) -> Callable[..., TensorHandle]:
    return lambda builder, value: builder.constant(value, triton_type)


def _multiply_high(left: Array, right: Array) -> Array:
    wide = np.uint64 if left.itemsize < 8 else object
    return ((left.astype(wide) * right.astype(wide)) >> (8 * left.itemsize)).astype(left.dtype)


class ArithmeticBuilder(InterpreterBuilder):  # type: ignore[misc]
    """The operations that depend only on their operands. Handles are never changed."""

    def constant(self, value: Any, triton_type: Any) -> TensorHandle:
        if triton_type.is_floating():
            return rounded(np.array([value], np.float64), triton_type)
        return rounded(np.array([int(value) % 2**64], np.uint64), triton_type)

    get_int8 = get_uint8 = _constant(tl.int8)
    get_int16 = get_uint16 = _constant(tl.int16)
    get_int32 = get_uint32 = _constant(tl.int32)
    get_int64 = get_uint64 = _constant(tl.int64)
    get_bf16 = _constant(tl.bfloat16)

    def get_null_value(self, triton_type: Any) -> TensorHandle:
        return TensorHandle(np.zeros(1, elements.storage_type(triton_type)), triton_type.scalar)

    def unary_op(self, operand: TensorHandle, operation: Callable[..., Array]) -> TensorHandle:
        return rounded(operation(numbers(operand)), operand.dtype)

    def binary_op(
        self, left: TensorHandle, right: TensorHandle, operation: Callable[..., Array]
    ) -> TensorHandle:
        if left.data.dtype == np.bool_:
            return rounded(operation(left.data.view(np.int8), right.data) & 1, tl.int1)
        result = operation(numbers(left), numbers(right))
        return rounded(result, tl.int1 if result.dtype == np.bool_ else left.dtype)

    create_udiv = _unsigned(np.floor_divide)
    create_urem = _unsigned(np.remainder)
    create_lshr = _unsigned(np.right_shift)
    create_minui = _unsigned(np.minimum)
    create_maxui = _unsigned(np.maximum)
    create_umulhi = _unsigned(_multiply_high)
    create_icmpULT = _unsigned(np.less)
    create_icmpULE = _unsigned(np.less_equal)
    create_icmpUGT = _unsigned(np.greater)
    create_icmpUGE = _unsigned(np.greater_equal)
    create_ashr = _binary(np.right_shift)
    create_minnumf = _binary(np.fmin)
    create_maxnumf = _binary(np.fmax)

    def create_clampf(
        self, value: TensorHandle, low: TensorHandle, high: TensorHandle, nans: Any
    ) -> TensorHandle:
        if nans == ir.PROPAGATE_NAN.ALL:
            return self.create_minimumf(self.create_maximumf(value, low), high)
        return self.create_minnumf(self.create_maxnumf(value, low), high)

    def create_fma(self, x: TensorHandle, y: TensorHandle, z: TensorHandle) -> TensorHandle:
        return rounded(numbers(x).astype(np.float64) * numbers(y) + numbers(z), z.dtype)

    def create_erf(self, operand: TensorHandle) -> TensorHandle:
        return self.unary_op(operand, functools.partial(libdevice.call, "__nv_erf"))

    def create_extern_elementwise(
        self, _library: str, _path: str, symbol: str, operands: Sequence[Any], result: Any, _: bool
    ) -> TensorHandle:
        return rounded(libdevice.call(symbol, *map(numbers, operands)), result)

    def create_dot(
        self, a: TensorHandle, b: TensorHandle, accumulator: TensorHandle, *_: object
    ) -> TensorHandle:
        """TF32 is computed as float32."""
        exact = np.float32 if accumulator.dtype.name in ("fp16", "fp32") else np.float64
        product = numbers(a).astype(exact) @ numbers(b).astype(exact)
        if not accumulator.dtype.is_floating():
            product = product.astype(np.int64)
        return rounded(product + numbers(accumulator), accumulator.dtype)

    def create_histogram(
        self, values: TensorHandle, bins: int, mask: TensorHandle | None
    ) -> TensorHandle:
        counted = values.data if mask is None else values.data[mask.data]
        counted = counted[(counted >= 0) & (counted < bins)]
        return rounded(np.bincount(counted, minlength=bins), tl.int32)

    def cast_impl(self, source: TensorHandle, target: Any) -> TensorHandle:
        return rounded(numbers(source), target)

    create_int_to_ptr = create_ptr_to_int = cast_impl

    def create_ui_to_fp(self, source: TensorHandle, target: Any) -> TensorHandle:
        return rounded(elements.unsigned(source.data), target)

    def create_fp_to_ui(self, source: TensorHandle, target: Any) -> TensorHandle:
        return rounded(np.fmax(numbers(source), 0).astype(np.uint64), target)

    def create_int_cast(self, source: TensorHandle, target: Any, signed: bool) -> TensorHandle:
        return rounded(source.data if signed else elements.unsigned(source.data), target)

    def create_fp_to_fp(self, source: TensorHandle, target: Any, rounding: Any) -> TensorHandle:
        toward_zero = rounding == ir.ROUNDING_MODE.RTZ
        data = elements.encode(numbers(source), target.scalar, toward_zero)
        return TensorHandle(data, target.scalar)

    def create_bitcast(self, source: TensorHandle, target: Any) -> TensorHandle:
        return TensorHandle(source.data.view(elements.storage_type(target)), target.scalar)

    def create_split(self, pairs: TensorHandle) -> tuple[TensorHandle, ...]:
        halves = (np.atleast_1d(pairs.data[..., n]) for n in (0, 1))
        return tuple(TensorHandle(half, pairs.dtype) for half in halves)
