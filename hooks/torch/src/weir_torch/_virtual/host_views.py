"""Makes CPU tensors over a virtual GPU's memory, and runs CPU operators unseen by the program."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch._C import DispatchKey, DispatchKeySet

Result = TypeVar("Result")

CPU = torch.device("cpu")

_CACHED_VIEWS = 1 << 14

_INCLUDED_KEYS = DispatchKeySet(DispatchKey.BackendSelect)
_EXCLUDED_KEYS = functools.reduce(
    DispatchKeySet.__or__,
    map(
        DispatchKeySet,
        (
            DispatchKey.Python,
            DispatchKey.PythonTLSSnapshot,
            DispatchKey.AutocastCPU,
            DispatchKey.AutocastCUDA,
            DispatchKey.AutogradFunctionality,
            DispatchKey.AutogradOther,
            DispatchKey.AutogradNestedTensor,
            DispatchKey.ADInplaceOrView,
        ),
    ),
)

# The tracing hook replaces `Tensor.data_ptr`, to see the program's raw pointers.
address_of: Callable[[torch.Tensor], int] = torch._C.TensorBase.data_ptr


class NotComputableError(Exception):
    """Some work has no CPU computation. The message gives the reason."""


def unobserved(function: Callable[..., Result], *args: Any) -> Result:
    """Calls a function without the calling thread's modes, autocast, autograd and transforms."""
    if torch.is_inference_mode_enabled():
        with torch._C._InferenceMode(False):
            return unobserved(function, *args)
    with (
        torch._C._ForceDispatchKeyGuard(_INCLUDED_KEYS, _EXCLUDED_KEYS),
        torch._C.DisableTorchFunction(),
    ):
        return function(*args)


def host_view(tensor: torch.Tensor) -> torch.Tensor:
    """A CPU tensor over the same memory, which does not keep the allocation alive.

    A kernel holds only addresses too, so memory that is freed early is really reused under it.
    Views are shared between calls: write to their elements, but never change their shapes.
    """
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise NotComputableError("it uses a sparse, nested or quantized tensor")
    return view_at(
        address_of(tensor),
        tensor.dtype,
        tensor.shape,
        tensor.stride(),
        tensor.is_conj(),
        tensor.is_neg(),
    )


@functools.lru_cache(_CACHED_VIEWS)
def view_at(
    address: int,
    dtype: torch.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    conjugated: bool = False,
    negated: bool = False,
) -> torch.Tensor:
    """A CPU tensor at an address. It is cached, since each step of a loop repeats its addresses."""
    view = unobserved(_make_view, address, dtype, shape, strides)
    torch._C._set_conj(view, conjugated)
    torch._C._set_neg(view, negated)
    return view


def extent_in_bytes(dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...]) -> int:
    """The distance from a tensor's first byte to just after its last."""
    if 0 in shape:
        return 0
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    return int((last + 1) * dtype.itemsize)


def _make_view(
    address: int, dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...]
) -> torch.Tensor:
    size = extent_in_bytes(dtype, shape, strides)
    if not size:
        return torch.empty_strided(shape, strides, dtype=dtype, device=CPU)
    if not address:
        raise NotComputableError("one of its tensors has no memory")
    storage = torch._C._construct_storage_from_data_pointer(address, CPU, size)
    return torch.empty(0, dtype=dtype, device=CPU).set_(storage, 0, shape, strides)
