"""Finds the floating type in which an operator computes, which may be coarser than its tensors'."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

import torch

TFLOAT32 = "tfloat32"
"""Stands for any format that keeps about 10 bits of a float32's 23, such as an NPU's HF32."""

_FAMILIES = {
    "matmul": re.compile(
        r"(add|badd|addb|b)?mm|_addmm_activation|matmul|linear|_trilinear|einsum|tensordot"
        r"|_native_multi_head_attention|_transformer_encoder_layer_fwd"
        r"|(_?scaled_dot_product_attention(_math)?|(gru|lstm|rnn_tanh|rnn_relu)_cell)"
    ),
    "conv": re.compile(r"(_|cudnn_|mkldnn_)?convolution\w*|conv(_transpose)?[123]d"),
    "rnn": re.compile(r"_cudnn_rnn(_backward)?|mkldnn_rnn_layer(_backward)?|gru|lstm|rnn_\w+"),
}
_SETTINGS = {"tf32": TFLOAT32, "bf16": "bfloat16"}
_CPU_MATMUL_SETTINGS = {"high": TFLOAT32, "medium": "bfloat16"}


def reduced_float32(short_name: str, device_type: str) -> str | None:
    """The coarser type in which PyTorch's settings let this operator multiply float32, if any."""
    family = _family_of(short_name)
    if family is None:
        return None
    if device_type == "npu":
        settings = getattr(torch.npu, "matmul" if family == "matmul" else "conv", None)
        return TFLOAT32 if getattr(settings, "allow_hf32", False) else None
    if device_type not in ("cpu", "cuda"):
        return None
    # The older getters raise an error once a program has used the newer setters.
    if hasattr(torch._C, "_get_fp32_precision_getter"):
        backend = "cuda" if device_type == "cuda" else "mkldnn"
        return _SETTINGS.get(torch._C._get_fp32_precision_getter(backend, family))
    if device_type == "cpu":
        setting = torch.get_float32_matmul_precision()
        return _CPU_MATMUL_SETTINGS.get(setting) if family == "matmul" else None
    library = torch.backends.cuda.matmul if family == "matmul" else torch.backends.cudnn
    return TFLOAT32 if library.allow_tf32 else None


def coarsest_type(short_name: str, tensors: Iterable[torch.Tensor]) -> str | None:
    """The coarsest floating type of an operator's tensors and of its arithmetic, if it has one."""
    coarsest = None
    for tensor in tensors:
        name = _real_type_name(tensor.dtype)
        if name == "float32" and _family_of(short_name) is not None:
            name = reduced_float32(short_name, tensor.device.type) or name
        if name != coarsest:
            coarsest = coarser(coarsest, name)
    return coarsest


@functools.cache
def coarser(first: str | None, second: str | None) -> str | None:
    return max(first, second, key=_spacing)


def _spacing(name: str | None) -> tuple[float, bool]:
    """Orders types by the spacing of their numbers. Of two equals, float16 has less range."""
    if name is None:
        return 0.0, False
    if name == TFLOAT32:
        return 2.0**-10, False
    try:
        return torch.finfo(getattr(torch, name)).eps, True
    except (NotImplementedError, RuntimeError, TypeError):  # a packed type of under 8 bits
        return 1.0, True


@functools.cache
def _real_type_name(dtype: torch.dtype) -> str | None:
    real = dtype.to_real() if dtype.is_complex else dtype
    return str(real).removeprefix("torch.") if real.is_floating_point else None


@functools.cache
def _family_of(short_name: str) -> str | None:
    return next((name for name, names in _FAMILIES.items() if names.fullmatch(short_name)), None)
