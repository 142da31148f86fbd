"""Completes the builder of Triton's interpreter: checked memory accesses, atomics and regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from triton._C.libtriton import ir
from triton.language.extra.cuda import libdevice
from triton.runtime.interpreter import TensorHandle

from weir_torch._virtual import library
from weir_torch._virtual.host_views import NotComputableError
from weir_torch._virtual.tasks import DeviceAssertionError
from weir_torch._virtual.triton_kernels import elements
from weir_torch._virtual.triton_kernels.arithmetic import ArithmeticBuilder, numbers
from weir_torch._virtual.triton_kernels.elements import Array

MODULE_MAP = {"triton.language.extra.libdevice": libdevice}
"""As in the CUDA backend, the portable module stands for CUDA's."""

_ATOMIC_UPDATES = {
    "ADD": "create_add",
    "FADD": "create_fadd",
    "MIN": "create_minsi",
    "MAX": "create_maxsi",
    "UMIN": "create_minui",
    "UMAX": "create_maxui",
    "AND": "create_and",
    "OR": "create_or",
    "XOR": "create_xor",
}


class DivergenceError(Exception):
    """A combining function, which is run on many pairs of scalars at once, needs them singly."""


@dataclass(frozen=True)
class CombineRegion:
    """Stands for the operation, region and block into which Triton builds a combining function."""

    arguments: Sequence[TensorHandle]

    def get_region(self, _index: int) -> CombineRegion:
        return self

    def arg(self, index: int) -> TensorHandle:
        return self.arguments[index]


class KernelBuilder(ArithmeticBuilder):
    """Executes each operation that Triton asks it to build, on the virtual GPU's own memory."""

    def __init__(self, metadata: Any, grid: tuple[int, int, int]) -> None:
        super().__init__()
        self.set_grid_dim(*grid)
        self.options = _Options(metadata)
        self.module_map = MODULE_MAP
        self.combined: Sequence[TensorHandle] = ()
        """What the combining function that ran last returned."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotComputableError(f"Triton's interpreter lacks `{name.removeprefix('create_')}`")

    def create_inline_asm(self, *_: object) -> NoReturn:
        raise NotComputableError("it has inline assembly")

    def create_assert(self, condition: TensorHandle, message: str) -> None:
        if not condition.data.all():
            raise DeviceAssertionError(message)

    def create_assume(self, condition: TensorHandle) -> None:
        """An assumption is only a hint to the compiler."""

    def create_print(
        self, prefix: str, in_hex: bool, values: Sequence[TensorHandle], signed: Sequence[bool]
    ) -> None:
        for value, is_signed in zip(values, signed, strict=True):
            as_bits = in_hex or (value.dtype.is_int() and not is_signed)
            shown = elements.unsigned(value.data) if as_bits else numbers(value)
            text = np.array2string(shown, formatter={"all": hex} if in_hex else None)
            print(f"pid {self.grid_idx}{prefix}{text}")
        if not values:
            print(f"pid {self.grid_idx}{prefix}")

    def get_insertion_point(self) -> None:
        """Operations are executed and not inserted, so there is no position to save."""

    def restore_insertion_point(self, _: None) -> None:
        """See `get_insertion_point`."""

    def create_block_with_parent(self, region: CombineRegion, _types: object) -> CombineRegion:
        return region

    def create_reduce_ret(self, *results: TensorHandle) -> None:
        self.combined = results

    create_scan_ret = create_reduce_ret

    def create_splat(self, block_type: Any, scalar: TensorHandle) -> TensorHandle:
        if scalar.data.size == 1:
            return TensorHandle(np.full(block_type.shape, scalar.data.ravel()), scalar.dtype)
        if tuple(block_type.shape) != (1,):
            raise DivergenceError
        return scalar  # Inductor's combining functions make such a block, to learn a scalar's type

    def create_masked_load(
        self, pointers: TensorHandle, mask: TensorHandle, *args: Any, **kwargs: Any
    ) -> TensorHandle:
        _check_addresses(pointers, mask, "reads")
        loaded = super().create_masked_load(pointers, mask, *args, **kwargs)
        return self.create_bitcast(loaded, loaded.dtype)

    def create_masked_store(
        self, pointers: TensorHandle, values: TensorHandle, mask: TensorHandle, *args: Any
    ) -> None:
        _check_addresses(pointers, mask, "writes")
        super().create_masked_store(pointers, values, mask, *args)

    def create_tensor_pointer_load(
        self, block: Any, checked_axes: Sequence[int], padding: Any, *_: object
    ) -> TensorHandle:
        return self._load_padded(block.materialize_pointers(checked_axes), padding)

    def create_descriptor_load(
        self, descriptor: Any, offsets: Sequence[TensorHandle], *_: object
    ) -> TensorHandle:
        return self._load_padded(descriptor.materialize_pointers(offsets), descriptor.padding)

    def create_atomic_rmw(
        self, kind: Any, pointers: TensorHandle, values: TensorHandle, mask: Any, *_: object
    ) -> TensorHandle:
        if kind.name == "XCHG":
            return self._update(pointers, mask, lambda old, new: new, values)
        return self._update(pointers, mask, getattr(self, _ATOMIC_UPDATES[kind.name]), values)

    def create_atomic_cas(
        self, pointers: TensorHandle, expected: TensorHandle, values: TensorHandle, *_: object
    ) -> TensorHandle:
        def swap(old: TensorHandle, wanted: TensorHandle, new: TensorHandle) -> TensorHandle:
            same = elements.unsigned(old.data) == elements.unsigned(wanted.data)
            return TensorHandle(np.where(same, new.data, old.data), old.dtype)

        return self._update(pointers, self.get_int1(True), swap, expected, values)

    def _load_padded(self, lanes: tuple[TensorHandle, Array], padding: Any) -> TensorHandle:
        pointers, mask = lanes
        element = pointers.get_element_ty()
        fill = self.constant(np.nan if padding == ir.PADDING_OPTION.PAD_NAN else 0, element)
        other = self.create_broadcast(fill, pointers.data.shape)
        return self.create_masked_load(pointers, mask, other, None, None, False)

    def _update(
        self, pointers: TensorHandle, mask: TensorHandle, update: Any, *operands: TensorHandle
    ) -> TensorHandle:
        """Applies an atomic update in rounds, in each of which no two lanes share an address.

        Triton's own atomics lack bfloat16, and misread operands that were broadcast.
        """
        shape = pointers.data.shape
        addresses, *columns = (np.ravel(each.data) for each in (pointers, *operands))
        previous = np.zeros(addresses.size, elements.storage_type(operands[0].dtype))
        for lanes in _rounds(addresses, np.flatnonzero(np.broadcast_to(mask.data, shape))):
            targets = TensorHandle(addresses[lanes], pointers.dtype)
            old = self.create_load(targets, None, None, False)
            given = [TensorHandle(each[lanes], old.dtype) for each in columns]
            self.create_store(targets, update(old, *given), None, None)
            previous[lanes] = old.data
        return TensorHandle(previous.reshape(shape), operands[0].dtype)


class _Options:
    """The options with which the kernel was compiled, without the checks for overflow."""

    sanitize_overflow = False

    def __init__(self, metadata: Any) -> None:
        self._metadata = metadata

    def __getattr__(self, name: str) -> Any:
        return getattr(self._metadata, name)


def _rounds(addresses: Array, lanes: Array) -> list[Array]:
    """Groups lanes so that the nth lane to use each address is in the nth group."""
    lanes = lanes[np.argsort(addresses[lanes], kind="stable")]
    ordered = addresses[lanes]
    occurrence = np.arange(lanes.size) - np.searchsorted(ordered, ordered)
    ends = np.cumsum(np.bincount(occurrence))
    return list(np.split(lanes[np.argsort(occurrence, kind="stable")], ends)[:-1])


def _check_addresses(pointers: TensorHandle, mask: Any, verb: str) -> None:
    """Keeps a wild address, such as a race may produce, from corrupting the process."""
    active = np.asarray(mask if isinstance(mask, np.ndarray) else mask.data)
    addresses = pointers.data if active.all() else pointers.data[active]
    size = max(1, pointers.get_element_ty().primitive_bitwidth // 8)
    while addresses.size:
        first = int(addresses.min())
        end = library.memory_end(first)
        if first + size > end:
            raise NotComputableError(
                f"it {verb} an illegal address, {first:#x}, which would be an error on a GPU"
            )
        addresses = addresses[addresses > end - size]
