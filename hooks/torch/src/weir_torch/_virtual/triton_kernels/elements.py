"""Says how each of Triton's element types is stored in numpy, and converts its floats.

As in Triton's IR, an integer type has no sign: its data is signed, and an unsigned operation
reinterprets it. A float that numpy lacks is stored as its bits.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from weir_torch._virtual.host_views import NotComputableError

Array = Any

_STORAGE = {
    "int1": np.bool_,
    "fp16": np.float16,
    "fp32": np.float32,
    "fp64": np.float64,
    **{f"{sign}int{bits}": f"int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "bf16": np.uint16,
}
_STORED_AS_BITS = {
    "bf16": torch.bfloat16,
    "fp8e4nv": torch.float8_e4m3fn,
    "fp8e5": torch.float8_e5m2,
}


def storage_type(triton_type: Any) -> Any:
    element = triton_type.scalar
    return np.uint64 if element.is_ptr() else _STORAGE.get(element.name, np.uint8)


def unsigned(data: Array) -> Array:
    return data if data.dtype == np.bool_ else data.view(f"u{data.itemsize}")


def decode(data: Array, element: Any) -> Array:
    """The numbers that some data stands for. Floats that are stored as bits become float32."""
    if data.dtype.kind != "u" or not element.is_floating():
        return data
    if element.name == "bf16":
        return (data.astype(np.uint32) << 16).view(np.float32)
    return torch.from_numpy(data.copy()).view(_torch_type(element)).float().numpy()


def encode(numbers: Array, element: Any, toward_zero: bool = False) -> Array:
    """Rounds numbers to an element type, by default to the nearest."""
    storage = np.dtype(storage_type(element))
    if storage.kind == "u" and element.is_floating():
        dtype, source = _torch_type(element), torch.from_numpy(numbers.astype(np.float32))
        if element.is_fp8():  # Triton's conversions saturate
            source = source.clamp(torch.finfo(dtype).min, torch.finfo(dtype).max)
        data = source.to(dtype).view(getattr(torch, storage.name)).numpy()
    else:
        data = numbers.astype(storage, copy=False)
    if toward_zero:
        too_large = np.abs(decode(data, element)) > np.abs(numbers)
        data = (unsigned(data) - too_large).view(storage)
    return data


def _torch_type(element: Any) -> torch.dtype:
    if element.name not in _STORED_AS_BITS:
        raise NotComputableError(f"it uses the type {element.name}")
    return _STORED_AS_BITS[element.name]
