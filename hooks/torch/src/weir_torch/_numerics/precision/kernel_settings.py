"""What a device and PyTorch's settings allow a kernel, beyond the round-off of its types."""

from __future__ import annotations

import torch

from weir_torch._numerics import float_types
from weir_torch._numerics.precision.arguments import Arguments, is_inexact, tensors_in
from weir_torch._numerics.precision.conversions import coarsest, promoted_type, type_name
from weir_torch._numerics.precision.error_model import Arithmetic, ErrorModel, Sums

_SPLIT_REDUCTION_STORES = 4


def working_type(model: ErrorModel, inputs: Arguments, result: torch.dtype) -> torch.dtype:
    """The coarsest type in which a kernel may hold the intermediate values of a result."""
    tensors = [each for _, each in tensors_in(inputs)]
    if model.arithmetic is Arithmetic.ELEMENTWISE and tensors:
        return coarsest((result, promoted_type(inputs) or torch.float32))
    if model.arithmetic in (Arithmetic.NORMALIZATION, Arithmetic.GENERAL):
        return coarsest((result, *(each.dtype for each in tensors if is_inexact(each))))
    return result


def computed_in(name: str, model: ErrorModel, dtype: torch.dtype, device: str) -> str:
    """The name of the working type, or of a coarser one that replaces it, such as TF32."""
    real = dtype.to_real()
    if real is torch.float64 and device == "npu":  # torch_npu computes it as float32
        real = torch.float32
    if real is torch.float32 and model.is_product:
        # A convolution or a fused operator may be made of matrix products.
        for operator in name, "mm":
            if reduced := float_types.reduced_float32(operator, device):
                return reduced
    return type_name(real)


def with_device_stores(sums: Sums, model: ErrorModel, dtype: torch.dtype, device: str) -> Sums:
    """A device may store a product before it adds the bias, and cuBLAS may split a long sum."""
    if device == "cpu" or not model.is_product:
        return sums
    stores = 1
    if device == "cuda":
        settings = torch.backends.cuda.matmul
        if dtype is torch.float16 and getattr(settings, "allow_fp16_accumulation", False):
            stores = sums.terms
        elif model.arithmetic is not Arithmetic.SUM or (
            settings.allow_fp16_reduced_precision_reduction
            if dtype is torch.float16
            else settings.allow_bf16_reduced_precision_reduction
        ):
            stores = _SPLIT_REDUCTION_STORES
    return Sums(sums.terms, max(sums.stores, stores))
