"""Takes sparse and nested tensors apart into the dense tensors that hold their data."""

from __future__ import annotations

from collections.abc import Callable

import torch

_COMPRESSED_BY_ROW = (torch.sparse_csr, torch.sparse_bsr)


def is_composite(tensor: torch.Tensor) -> bool:
    return bool(tensor.layout is not torch.strided or tensor.is_nested)


def map_parts(
    tensor: torch.Tensor, function: Callable[[torch.Tensor], torch.Tensor]
) -> torch.Tensor:
    """A tensor of the same structure, made of the function's result for each dense part."""
    if tensor.is_nested:
        return torch._nested_view_from_buffer(
            function(tensor.values()),
            tensor._nested_tensor_size(),
            tensor._nested_tensor_strides(),
            tensor._nested_tensor_storage_offsets(),
        )
    if tensor.layout is torch.strided:
        return function(tensor)
    if tensor.layout is torch.sparse_coo:
        return torch.sparse_coo_tensor(
            function(tensor._indices()),
            function(tensor._values()),
            tensor.shape,
            is_coalesced=tensor.is_coalesced(),
            check_invariants=False,
        )
    if tensor.layout in _COMPRESSED_BY_ROW:
        compressed, plain = tensor.crow_indices(), tensor.col_indices()
    else:
        compressed, plain = tensor.ccol_indices(), tensor.row_indices()
    values = function(tensor.values())
    return torch.sparse_compressed_tensor(
        function(compressed),
        function(plain),
        values,
        tensor.shape,
        layout=tensor.layout,
        device=values.device,
        check_invariants=False,
    )
