"""Holds one launch of a Triton kernel, from its enqueueing until its stream reaches it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import triton.language as tl

from weir_torch._virtual import library
from weir_torch._virtual.host_views import NotComputableError, address_of
from weir_torch._virtual.tasks import DeviceAssertionError
from weir_torch._virtual.triton_kernels import interpreter
from weir_torch._virtual.triton_kernels.backend import HostPointerError
from weir_torch._virtual.triton_kernels.builder import KernelBuilder
from weir_torch._virtual.triton_kernels.semantic import KernelSemantic


class KernelLaunch:
    """Keeps addresses and numbers, as a GPU does, and so keeps no tensor alive."""

    def __init__(
        self, source: Any, metadata: Any, grid: tuple[int, int, int], arguments: Sequence[Any]
    ) -> None:
        if not hasattr(source, "fn") or source.fn.is_gluon():
            raise NotComputableError("it is not written in Triton's language")
        self._function = interpreter.function_of(source.fn)
        self._constants = source.constants
        self._grid = grid
        self._semantic = KernelSemantic(KernelBuilder(metadata, grid))
        self._arguments = [
            self._convert((position,), source.signature.get(name), value)
            for position, (name, value) in enumerate(
                zip(source.fn.arg_names, arguments, strict=True)
            )
        ]

    def run(self) -> None:
        """Runs the programs one after another, which is one of the orders that a GPU may choose."""
        try:
            with np.errstate(all="ignore"):
                for z, y, x in itertools.product(*map(range, reversed(self._grid))):
                    self._semantic.builder.set_grid_idx(x, y, z)
                    interpreter.call(self._function, self._semantic, self._arguments)
        except Exception as failure:
            place = interpreter.place_of(failure)
            if isinstance(failure, (NotComputableError, DeviceAssertionError)):
                raise type(failure)(f"at {place}, {failure}") from None
            raise NotComputableError(f"at {place}, the interpreter raised {failure!r}") from None

    def _convert(self, path: tuple[int, ...], kind: Any, value: Any) -> Any:
        """Turns an argument into a value of Triton's language. `kind` is from the signature."""
        if path in self._constants:
            return tl.constexpr(self._constants[path])
        if isinstance(kind, tuple):
            items = [self._convert((*path, n), kind[n], each) for n, each in enumerate(value)]
            fields = getattr(kind, "_fields", None)
            return tl.tuple(items, tl.tuple_type([each.type for each in items], fields))
        triton_type = tl.str_to_ty(kind, None)
        if kind.startswith("tensordesc"):
            return self._descriptor(path, triton_type.block_type, value)
        if triton_type.is_ptr():
            return self._pointer(path, triton_type, value)
        return tl.tensor(self._semantic.builder.constant(value, triton_type), triton_type)

    def _pointer(self, path: tuple[int, ...], pointer_type: Any, value: Any) -> Any:
        if value is None or isinstance(value, int):
            address = value or 0
        else:
            tensor = value if isinstance(value, torch.Tensor) else getattr(value, "base", None)
            address = address_of(tensor) if isinstance(tensor, torch.Tensor) else value.data_ptr()
            if address and not getattr(tensor, "is_cuda", 0) and not library.memory_end(address):
                raise HostPointerError(
                    f"Pointer argument (at {path[0]}) cannot be accessed from Triton (cpu tensor?)"
                )
        return tl.tensor(self._semantic.builder.constant(address, pointer_type), pointer_type)

    def _descriptor(self, path: tuple[int, ...], block_type: Any, descriptor: Any) -> Any:
        return self._semantic.make_tensor_descriptor(
            self._pointer(path, tl.pointer_type(block_type.element_ty), descriptor.base),
            list(descriptor.shape),
            list(descriptor.strides),
            list(block_type.shape),
            descriptor.padding,
        )
