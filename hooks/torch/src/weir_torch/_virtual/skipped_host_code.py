"""Allocates the results of operators whose real host code must not run.

cuSOLVER's, MAGMA's and cuFFT's callers read back what those libraries should have computed. The
jiterator's would spend about a second compiling a kernel that is never run.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch

from weir_torch._virtual import widening
from weir_torch._virtual.computation import as_tuple
from weir_torch._virtual.host_views import CPU, unobserved
from weir_torch._virtual.operators import Arguments, Keywords, Operator, device_of, tensors_in

_CALLS_SOLVER_OR_FFT = re.compile(
    r"_fft_(r2c|c2r|c2c)|triangular_solve|geqrf|ormqr|_cholesky_solve_helper"
    r"|_?linalg_(solve_triangular|cholesky_ex|lu_factor_ex|lu|lu_solve|det|slogdet|ldl_factor_ex"
    r"|ldl_solve|householder_product|inv_ex|solve_ex|qr)"
)
_ALWAYS_USES_JITERATOR = re.compile(
    r"special_(?!xlog1py)\w+|(i0|digamma|polygamma|lgamma|erfinv|exp2|sinc|gcd|lcm)_?|prod"
)
_READS_BACK_WITH_THRUST = re.compile(r"mode")
_REDUCES_COMPLEX_WITH_JITERATOR = frozenset({"sum", "nansum"})


def is_always_skipped(operator: Operator) -> bool:
    patterns = _CALLS_SOLVER_OR_FFT, _ALWAYS_USES_JITERATOR, _READS_BACK_WITH_THRUST
    return any(each.fullmatch(operator.name) for each in patterns)


def is_skipped_for_complex(operator: Operator) -> bool:
    return operator.is_pointwise or operator.name in _REDUCES_COMPLEX_WITH_JITERATOR


def allocate_results(operator: Operator, args: Arguments, kwargs: Keywords) -> Any:
    """Checks the arguments, resizes the `out` ones, and returns results with no values yet."""
    return unobserved(_allocate_results, operator, args, kwargs)


def require_one_device(operator: Operator, args: Arguments, kwargs: Keywords) -> torch.device:
    device = torch.device("cuda", device_of([*args, *kwargs.values()]))
    for tensor in tensors_in([*args, *kwargs.values()]):
        if tensor.device != device and not (tensor.is_cpu and tensor.dim() == 0):
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found at least two devices, "
                f"{device} and {tensor.device}! (in `{operator.name}`)"
            )
    return device


def resize_like(out: torch.Tensor, template: torch.Tensor) -> None:
    if out.shape != template.shape:
        out.resize_(template.shape)
        if torch.ops.aten.is_non_overlapping_and_dense(template):
            out.as_strided_(template.shape, template.stride())


def _allocate_results(operator: Operator, args: Arguments, kwargs: Keywords) -> Any:
    device = require_one_device(operator, args, kwargs)
    templates = as_tuple(operator, _templates(operator, args, kwargs))
    written = iter(operator.written_tensors(args, kwargs))
    results = []
    for is_new, template in zip(operator.result_is_new, templates, strict=True):
        if is_new:
            result = _like(template, device)
        else:
            result = next(written)
            resize_like(result, template)
        results.append(result)
    return results[0] if len(results) == 1 else tuple(results)


def _templates(operator: Operator, args: Arguments, kwargs: Keywords) -> Any:
    """Tensors with the results' shapes, strides and types."""
    if _CALLS_SOLVER_OR_FFT.fullmatch(operator.name):
        try:
            meta_args, meta_kwargs = _map_tensors(_on_meta, args, kwargs)
            return operator.overload(*meta_args, **meta_kwargs)
        except (RuntimeError, AssertionError):
            pass  # it has no meta kernel, or the CPU's will raise the same error as CUDA's
    # A pointwise meta kernel is Python code, which costs more than the CPU's on a small tensor.
    cpu_args, cpu_kwargs = _map_tensors(_ones_on_cpu, args, kwargs)
    try:
        return operator.overload(*cpu_args, **cpu_kwargs)
    except RuntimeError:
        if not widening.has_narrow_type(args, kwargs):
            raise
    meta_args, meta_kwargs = _map_tensors(_on_meta, args, kwargs)
    return operator.overload(*meta_args, **meta_kwargs)


def _map_tensors(
    function: Callable[[torch.Tensor], torch.Tensor], args: Arguments, kwargs: Keywords
) -> tuple[Arguments, Keywords]:
    def convert(value: Any) -> Any:
        return function(value) if isinstance(value, torch.Tensor) and value.is_cuda else value

    return [*map(convert, args)], {name: convert(value) for name, value in kwargs.items()}


def _like(template: torch.Tensor, device: torch.device | str) -> torch.Tensor:
    return torch.empty_strided(
        template.shape, template.stride(), dtype=template.dtype, device=device
    )


def _on_meta(tensor: torch.Tensor) -> torch.Tensor:
    return _like(tensor, "meta")


def _ones_on_cpu(tensor: torch.Tensor) -> torch.Tensor:
    """Ones are valid as pivots, as divisors and as any special function's argument."""
    return _like(tensor, CPU).fill_(1)
