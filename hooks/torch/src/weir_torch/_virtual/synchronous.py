"""Computes the operators whose host code needs values: for a size, a status or its result.

Each waits for its stream, is computed on the calling thread, and only then allocates its results.
"""

from __future__ import annotations

import re
from typing import Any

import torch

from weir_torch._virtual import composite_tensors, skipped_host_code, streams, tasks
from weir_torch._virtual.computation import as_tuple, call_on_cpu
from weir_torch._virtual.host_views import host_view, unobserved
from weir_torch._virtual.operators import Arguments, Keywords, Layout, Operator

_WAITS_ON_CUDA = re.compile(
    r"nonzero|equal|_?unique\w*|cholesky|cholesky_inverse|_coalesce"
    r"|_?linalg_(eig|eigvals|eigh|svd|lstsq|matrix_exp)"
)

_SPARSE_WITH_OWN_KERNELS = re.compile(
    r"(add|sub|mul|addmm)_?|mm|bmm|mv|addmv|baddbmm|hspmm|sspaddmm|sparse_sampled_addmm|_coalesce"
    r"|_sparse_(sparse_matmul|sum_backward|csr_sum|csr_prod|mask_projection|(log_)?softmax\w*)"
    r"|sparse_mask|index_select|triangular_solve"
)


def is_synchronous(operator: Operator) -> bool:
    return operator.layout is Layout.SPARSE or bool(_WAITS_ON_CUDA.fullmatch(operator.name))


def has_sparse_kernel(name: str) -> bool:
    """Whether the sparse operator launches kernels itself. The others call dense operators."""
    return bool(_SPARSE_WITH_OWN_KERNELS.fullmatch(name))


def run(operator: Operator, args: Arguments, kwargs: Keywords) -> Any:
    device = skipped_host_code.require_one_device(operator, args, kwargs)
    if _WAITS_ON_CUDA.fullmatch(operator.name):
        streams.wait_as_program(device.index)
    else:
        streams.wait_untraced(device.index)
    result = unobserved(_compute, operator, args, kwargs, device)
    # On CUDA, an operator that waits for a size fills its results afterwards. The rest wait last.
    if not operator.has_dynamic_shape:
        streams.wait_untraced(device.index)
    return result


def _compute(operator: Operator, args: Arguments, kwargs: Keywords, device: torch.device) -> Any:
    written = operator.written_tensors(args, kwargs)

    def download(value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or not value.is_cuda:
            return value
        view = composite_tensors.map_parts(value, host_view)
        return view.clone() if any(value is each for each in written) else view

    def upload_part(values: torch.Tensor) -> torch.Tensor:
        values = values.clone()  # it may be a view of an argument, which may change
        result = torch.empty_like(values, device=device)
        _enqueue_copy(operator, result, values)
        return result

    cpu_args = [download(each) for each in args]
    cpu_kwargs = {name: download(each) for name, each in kwargs.items()}
    computed = as_tuple(operator, call_on_cpu(operator, cpu_args, cpu_kwargs))
    destinations, results = iter(written), []
    for is_new, values in zip(operator.result_is_new, computed, strict=True):
        if not isinstance(values, torch.Tensor):
            result = values
        elif is_new:
            result = composite_tensors.map_parts(values, upload_part)
        elif composite_tensors.is_composite(result := next(destinations)):
            _replace_sparse(result, composite_tensors.map_parts(values, upload_part))
        else:
            skipped_host_code.resize_like(result, values)
            _enqueue_copy(operator, result, values)
        results.append(result)
    return results[0] if len(results) == 1 else tuple(results)


def _enqueue_copy(operator: Operator, destination: torch.Tensor, values: torch.Tensor) -> None:
    view = host_view(destination)
    tasks.enqueue(operator.name, destination.get_device(), lambda: view.copy_(values))


def _replace_sparse(destination: torch.Tensor, source: torch.Tensor) -> None:
    if destination.layout is torch.sparse_coo:
        destination.sparse_resize_and_clear_(source.shape, source.sparse_dim(), source.dense_dim())
    else:
        destination.resize_as_sparse_(source)
    destination.copy_(source)
