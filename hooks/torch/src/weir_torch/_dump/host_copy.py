"""Copies a tensor's elements to the host, in a data type that the dump format supports."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Iterator

import torch

from weir_torch._program_errors import call_through_task_queue
from weir_torch._trace import byte_ranges

_CHUNK_ELEMENTS = 1 << 22
_FLOAT4_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)

SAFETENSORS_TYPES = {
    "bool": "BOOL",
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2fnuz": "F8_E5M2FNUZ",
    "float8_e8m0fnu": "F8_E8M0",
    "complex64": "C64",
    "complex128": "F64",
}


class UnreadableTensorError(Exception):
    """A tensor cannot be dumped. The message gives the reason."""


class IntermediateTensorError(UnreadableTensorError):
    """The tensor is inside a transform or a graph capture, whose results can still be dumped."""


def has_values(tensor: torch.Tensor) -> bool:
    """False for a placeholder, such as a meta, lazy or fake tensor, or a compiler's wrapper."""
    return not (
        tensor.is_meta
        or torch.nn.parameter.is_lazy(tensor)
        or isinstance(tensor, torch._subclasses.FakeTensor)
        or torch._is_functional_tensor(tensor)
    )


def type_name(tensor: torch.Tensor) -> str:
    return _name_of(tensor.dtype)


@functools.cache
def _name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def to_strided(tensor: torch.Tensor, *, unpack: bool = False) -> torch.Tensor:
    """The same values as a strided tensor. For a DTensor, that is this rank's shard.

    It does not wait for a collective that is computing them. With `unpack`, packed float4 is read
    too, which doubles the last axis.
    """
    tensor = getattr(tensor, "_local_tensor", tensor)
    while type(tensor).__name__ == "AsyncCollectiveTensor":
        tensor = tensor.elem
    if tensor.layout is torch.jagged:
        tensor = tensor._values
    if not byte_ranges.is_plain_tensor_class(type(tensor)):
        raise UnreadableTensorError(f"it is a {type(tensor).__name__}")
    functorch = torch._C._functorch
    if functorch.is_functorch_wrapped_tensor(tensor) or functorch.is_legacy_batchedtensor(tensor):
        raise IntermediateTensorError("it is inside a torch.func transform")
    if not tensor.is_cpu:
        prepare_device_read(tensor.device)
    if tensor.is_nested:
        return tensor.to_padded_tensor(0.0)
    if tensor.layout is not torch.strided:
        return tensor.to_dense()
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.numel() and not tensor._is_zerotensor() and not tensor.untyped_storage().nbytes():
        raise UnreadableTensorError("its storage has been released")
    if type_name(tensor) in SAFETENSORS_TYPES:
        return tensor.clone() if tensor._is_zerotensor() else tensor
    if tensor.is_complex():
        return tensor.to(torch.complex64)
    if type_name(tensor).startswith("float8"):
        return tensor.to(torch.float32)
    if unpack and type_name(tensor) == "float4_e2m1fn_x2":
        return _unpack_float4(tensor)
    raise UnreadableTensorError(f"its type is {type_name(tensor)}")


def _unpack_float4(tensor: torch.Tensor) -> torch.Tensor:
    """PyTorch cannot convert this type. The first of a byte's two values is in its low bits."""
    values = [*_FLOAT4_MAGNITUDES, *(-size for size in _FLOAT4_MAGNITUDES)]
    pairs = [(low, high) for high in values for low in values]
    table = torch.tensor(pairs, dtype=torch.float32, device=tensor.device)
    return table[torch.atleast_1d(tensor.detach().view(torch.uint8)).int()].flatten(-2)


def plain_parts(tensor: torch.Tensor) -> list[torch.Tensor]:
    """The strided tensors in which a readable tensor keeps its elements."""
    if type(tensor) is not torch.Tensor:
        tensor = getattr(tensor, "_local_tensor", tensor)
        while type(tensor).__name__ == "AsyncCollectiveTensor":
            tensor = tensor.elem
        if tensor.layout is torch.jagged:
            tensor = tensor._values
    return byte_ranges.strided_tensors(tensor, [])


def prepare_device_read(device: torch.device) -> None:
    """Refuses to read during a graph capture, and waits for an NPU's current stream.

    The first wait on an NPU raises any error of the program's operators, which must not be lost.
    """
    if device.type not in ("cuda", "npu"):
        return
    api = getattr(torch, device.type)
    if getattr(api, "is_current_stream_capturing", bool)():  # torch_npu 2.4 has no graphs
        raise IntermediateTensorError("a graph is being captured")
    if device.type == "npu":
        call_through_task_queue(api.current_stream(device.index).synchronize)


def host_chunks(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Yields the elements in row-major order. A device tensor is read on the current stream."""
    count = tensor.numel()
    if count <= _CHUNK_ELEMENTS:
        if count:
            if tensor.is_conj() or tensor.is_neg():
                tensor = tensor.resolve_conj().resolve_neg()
            on_host = (tensor if tensor.is_cpu else tensor.cpu()).contiguous()
            yield on_host if on_host.dim() == 1 else on_host.view(-1)
    elif tensor.is_contiguous() or tensor.dim() == 1:
        for part in (tensor if tensor.dim() == 1 else tensor.view(-1)).split(_CHUNK_ELEMENTS):
            yield from host_chunks(part)
    else:
        rows = _CHUNK_ELEMENTS // (count // len(tensor))
        for part in tensor.split(rows) if rows else tensor.unbind():
            yield from host_chunks(part)


def bytes_of(chunk: torch.Tensor) -> memoryview:
    """A view of a chunk's bytes, which is valid only while the chunk is alive."""
    size = chunk.nbytes
    return memoryview(_memoryview_at(byte_ranges.data_ptr(chunk), size, _READ_ONLY))


_READ_ONLY = 0x100
_memoryview_at = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int
)(("PyMemoryView_FromMemory", ctypes.pythonapi))
