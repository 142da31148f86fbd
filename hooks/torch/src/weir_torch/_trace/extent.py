"""Finds the bytes that a tensor covers."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from weir_torch._trace import backend

data_ptr = torch._C.TensorBase.data_ptr
"""PyTorch's own, since a call of `Tensor.data_ptr` is taken for a raw pointer's escape."""

_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__


class Touch:
    """An operator's use of one tensor. What is asked of the tensor is asked once, for speed."""

    __slots__ = ("assumed", "offset", "owner", "start", "tensor", "write")

    def __init__(self, tensor: torch.Tensor, write: bool = False, assumed: bool = False) -> None:
        self.tensor = tensor
        self.write = write
        self.assumed = assumed
        self.owner = backend.of(tensor)
        first = data_ptr(tensor)
        self.offset: int = first and tensor.storage_offset() * tensor.element_size()
        self.start: int = first - self.offset


def is_plain(kind: type) -> bool:
    """Whether tensors of a class hold their own elements, and wrap no others."""
    return getattr(kind, "__torch_dispatch__", _PLAIN_DISPATCH) is _PLAIN_DISPATCH


def gather(value: object, into: list[torch.Tensor]) -> list[torch.Tensor]:
    """Adds the strided tensors that an argument or a result is made of."""
    if isinstance(value, torch.Tensor):
        if type(value) is not torch.Tensor and not is_plain(type(value)):
            pass
        elif value.layout is torch.strided and not value.is_nested:
            into.append(value)
        else:
            with torch._C._DisableTorchDispatch():
                into += _parts(value)
    elif isinstance(value, (list, tuple)):
        for item in value:
            gather(item, into)
    return into


def _parts(tensor: torch.Tensor) -> Sequence[torch.Tensor]:
    if tensor.layout is torch.strided:
        return (tensor.values(),)
    if tensor.layout is torch.sparse_coo:
        return tensor._indices(), tensor._values()
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return tensor.crow_indices(), tensor.col_indices(), tensor.values()
    if tensor.layout in (torch.sparse_csc, torch.sparse_bsc):
        return tensor.ccol_indices(), tensor.row_indices(), tensor.values()
    return ()


def base(tensor: torch.Tensor) -> int:
    """Where its storage starts, or 0 if it has no elements in memory."""
    return Touch(tensor).start


def span(tensor: torch.Tensor) -> tuple[int, bool]:
    """The bytes from its first element to the end of its last, and whether it covers them all."""
    if tensor.is_contiguous():
        return tensor.nbytes, True
    reach, dense = 1, True
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1:
            dense = dense and stride <= reach
            reach += stride * (size - 1)
    return reach * tensor.element_size(), dense
