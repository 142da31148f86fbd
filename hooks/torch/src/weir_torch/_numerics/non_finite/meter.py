"""Measures a tensor's least and greatest element, with one reduction."""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch import _warnings
from weir_torch._numerics.non_finite.device_meter import MEASURED_TYPES, DeviceMeter, api_of
from weir_torch._numerics.non_finite.values import UNMEASURED, Value


def can_be_non_finite(tensor: Tensor) -> bool:
    dtype = tensor.dtype
    return bool((dtype.is_floating_point or dtype.is_complex) and tensor.numel())


def is_on_host(tensor: Tensor) -> bool:
    return bool(tensor.is_cpu) and api_of(tensor) is None


class Meter:
    """Gives a host tensor's bounds at once, and a device tensor's later."""

    def __init__(self) -> None:
        self.devices = DeviceMeter()

    def measure(self, tensor: Tensor) -> Value:
        api = api_of(tensor)
        if api is None and not tensor.is_cpu:
            _warnings.warn(f"--check-numerics does not check tensors on `{tensor.device.type}`")
            return UNMEASURED
        if tensor.dtype not in MEASURED_TYPES:
            try:
                tensor = _as_measured_type(tensor)
            except RuntimeError:
                _warnings.warn(f"--check-numerics does not check tensors of `{tensor.dtype}`")
                return UNMEASURED
        if not tensor.is_contiguous():
            tensor = _in_memory_order(tensor)
        if api is not None:
            return self.devices.measure(api, tensor)
        low, high = torch.aminmax(tensor)
        return Value((low.item(), high.item()))


def _as_measured_type(tensor: Tensor) -> Tensor:
    if tensor.is_complex():
        return torch.view_as_real(tensor.resolve_conj())
    return tensor.to(torch.float32)


def _in_memory_order(tensor: Tensor) -> Tensor:
    """A view of the same elements that is contiguous if possible, or `aminmax` would copy it."""
    for dimension, stride in enumerate(tensor.stride()):
        if stride == 0:
            tensor = tensor.narrow(dimension, 0, 1)
    strides = tensor.stride()
    return tensor.permute(sorted(range(len(strides)), key=strides.__getitem__, reverse=True))
