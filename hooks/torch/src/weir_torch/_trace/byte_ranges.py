"""Finds the bytes of its storage that a tensor covers."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from weir_torch._trace import backends

data_ptr = torch._C.TensorBase.data_ptr
"""The unpatched method. The hook reports a call of `Tensor.data_ptr` as a raw pointer."""

_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__


class TensorAccess:
    """An operator's read or write of one tensor, whose properties are fetched once for speed.

    `start` is the address of the storage, and `offset` is the tensor's distance from it in bytes.
    `assumed` means that the range or the access mode is a guess. `backend` is None on the host.
    """

    __slots__ = ("assumed", "backend", "offset", "start", "tensor", "write")

    def __init__(self, tensor: torch.Tensor, write: bool = False, assumed: bool = False) -> None:
        self.tensor = tensor
        self.write = write
        self.assumed = assumed
        self.backend = backends.for_tensor(tensor)
        first = data_ptr(tensor)
        self.offset: int = first and tensor.storage_offset() * tensor.element_size()
        self.start: int = first - self.offset


def is_plain_tensor_class(kind: type) -> bool:
    """Whether tensors of this class hold their own elements, rather than wrap other tensors."""
    return getattr(kind, "__torch_dispatch__", _PLAIN_DISPATCH) is _PLAIN_DISPATCH


def strided_tensors(value: object, into: list[torch.Tensor]) -> list[torch.Tensor]:
    """Appends to `into` the strided tensors in an argument or a result, and returns `into`."""
    if isinstance(value, torch.Tensor):
        if type(value) is not torch.Tensor and not is_plain_tensor_class(type(value)):
            pass
        elif value.layout is torch.strided and not value.is_nested:
            into.append(value)
        else:
            with torch._C._DisableTorchDispatch():
                into += _component_tensors(value)
    elif isinstance(value, (list, tuple)):
        for item in value:
            strided_tensors(item, into)
    return into


def _component_tensors(tensor: torch.Tensor) -> Sequence[torch.Tensor]:
    """The strided tensors behind a nested or sparse tensor."""
    if tensor.layout is torch.strided:
        return (tensor.values(),)
    if tensor.layout is torch.sparse_coo:
        return tensor._indices(), tensor._values()
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return tensor.crow_indices(), tensor.col_indices(), tensor.values()
    if tensor.layout in (torch.sparse_csc, torch.sparse_bsc):
        return tensor.ccol_indices(), tensor.row_indices(), tensor.values()
    return ()


def storage_start(tensor: torch.Tensor) -> int:
    """The address of the tensor's storage, or 0 if the tensor has no elements in memory."""
    return TensorAccess(tensor).start


def byte_span(tensor: torch.Tensor) -> tuple[int, bool]:
    """The bytes from the first element to the end of the last, and whether they have no gaps."""
    if tensor.is_contiguous():
        return tensor.nbytes, True
    elements, dense = 1, True
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1:
            dense = dense and stride <= elements
            elements += stride * (size - 1)
    return elements * tensor.element_size(), dense


def strided_runs(tensor: torch.Tensor) -> dict[str, int | list[int]]:
    """The fields by which the trace says which bytes of its span a view with gaps covers."""
    size = run = tensor.element_size()
    counts: list[int] = []
    strides: list[int] = []
    for elements, count in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        stride = elements * size
        if count == 1:
            continue
        if not counts and stride <= run:
            run += stride * (count - 1)
        elif counts and stride == strides[0] * counts[0]:
            counts[0] *= count
        else:
            counts.insert(0, count)
            strides.insert(0, stride)
    return {"run": run, "counts": counts, "strides": strides}
