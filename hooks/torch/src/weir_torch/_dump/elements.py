"""Brings a tensor's elements to the host, in a type that the format has."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator

import torch

from weir_torch._program_errors import through_task_queue
from weir_torch._trace import extent

_PIECE = 1 << 22

SAFETENSORS_TYPES = {
    "bool": "BOOL",
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "complex64": "C64",
    "complex128": "F64",
}


class Unreadable(Exception):
    """Says why a tensor cannot be dumped."""


class Intermediate(Unreadable):
    """It lies inside a transform or a capture, whose results can be dumped."""


def is_real(tensor: torch.Tensor) -> bool:
    """Whether it has values at all, and is not one with which a compiler or a planner works."""
    return not (
        tensor.is_meta
        or torch.nn.parameter.is_lazy(tensor)
        or isinstance(tensor, torch._subclasses.FakeTensor)
        or torch._is_functional_tensor(tensor)
    )


def type_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def plain(tensor: torch.Tensor) -> torch.Tensor:
    """The same values as a strided tensor. Of a DTensor, that is this rank's part."""
    tensor = getattr(tensor, "_local_tensor", tensor)
    if type(tensor).__name__ == "AsyncCollectiveTensor":
        # Its own method would mark it as awaited, and take the program's wait out of the trace.
        tensor = torch.ops._c10d_functional.wait_tensor(tensor.elem)
    if tensor.layout is torch.jagged:
        tensor = tensor._values
    if not extent.is_plain(type(tensor)):
        raise Unreadable(f"it is a {type(tensor).__name__}")
    functorch = torch._C._functorch
    if functorch.is_functorch_wrapped_tensor(tensor) or functorch.is_legacy_batchedtensor(tensor):
        raise Intermediate("it is inside a torch.func transform")
    _await_device(tensor.device)
    if tensor.is_nested:
        return tensor.to_padded_tensor(0.0)
    if tensor.layout is not torch.strided:
        return tensor.to_dense()
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.numel() and not tensor._is_zerotensor() and not tensor.untyped_storage().nbytes():
        raise Unreadable("its storage has been released")
    if type_name(tensor) in SAFETENSORS_TYPES:
        return tensor.clone() if tensor._is_zerotensor() else tensor
    if tensor.is_complex():
        return tensor.to(torch.complex64)
    if type_name(tensor).startswith("float8"):
        return tensor.to(torch.float32)
    raise Unreadable(f"its type is {type_name(tensor)}")


def _await_device(device: torch.device) -> None:
    """An NPU's first wait gets any error of the program's operators, which must not be lost."""
    if device.type not in ("cuda", "npu"):
        return
    api = getattr(torch, device.type)
    if getattr(api, "is_current_stream_capturing", bool)():  # torch_npu 2.4 has no graphs
        raise Intermediate("a graph is being captured")
    if device.type == "npu":
        through_task_queue(api.current_stream(device.index).synchronize)


def pieces(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Its elements in row-major order. A device's are read on the current stream."""
    count = tensor.numel()
    if count <= _PIECE:
        if count:
            yield tensor.resolve_conj().resolve_neg().cpu().contiguous().view(-1)
    elif tensor.is_contiguous() or tensor.dim() == 1:
        for part in (tensor if tensor.dim() == 1 else tensor.view(-1)).split(_PIECE):
            yield from pieces(part)
    else:
        rows = _PIECE // (count // len(tensor))
        for part in tensor.split(rows) if rows else tensor.unbind():
            yield from pieces(part)


def bytes_of(piece: torch.Tensor) -> memoryview:
    """It is valid while the piece is alive."""
    size = piece.numel() * piece.element_size()
    return memoryview(_memory_at(extent.data_ptr(piece), size, _READ_ONLY))


_READ_ONLY = 0x100
_memory_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
