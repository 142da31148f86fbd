"""Sorts operators into families, each with one model of its round-off.

The patterns match an operator's name without its overload, `_foreach_` or a final underscore.
Names such as `linear` and `softmax` are here since inference mode does not decompose them.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import torch

from weir_torch._numerics.precision import cancellation, npu_references, sums, windows
from weir_torch._numerics.precision.arguments import (
    Arguments,
    NotRecomputableError,
    first_tensor,
    tensors_in,
)
from weir_torch._numerics.precision.error_model import Arithmetic, ErrorModel

NO_REFERENCE = "there is no float64 reference"

_COMPUTES_NOTHING = re.compile(
    r"(new_)?empty\w*|_?resize\w*|set|set_data|record_stream|lift\w*|_unsafe_view|unsafe_\w+|detach"
    r"|_?pin_memory|_\w*assert\w*|_linalg_check_errors|_efficientzerotensor|_lazy_clone|from_file"
    r"|_fused_sdp_choice|_cudnn_rnn_flatten_weight|_new_zeros_with_same_feature_meta|_print"
    r"|item|_local_scalar_dense|equal|allclose|is_\w+|_use_\w+|sym_\w+|_philox_\w+"
)
_OTHER_NAMESPACES = re.compile(r"_?c10d\w*|_dtensor|fsdp|symm_mem|profiler|prim|inductor|streams")

# Another kernel may rightly give another answer, or the answer depends on the layout in memory.
_NOT_UNIQUE = re.compile(
    r"_?linalg_(eig\w*|svd|qr|lu\w*|ldl\w*|lstsq|pinv|householder_product)|geqrf|ormqr|mode"
    r"|_?hist(c|ogram\w*)|_?unique\w*|\w*quant\w*|\w*as_strided\w*|\w*int[48]pack\w*|_scaled_\w*mm\w*"
    r"|_fused_moving_avg\w*|fractional_max_pool\dd|_?ctc_loss_backward|hash_tensor|_amp_update_scale"
)

_NEAREST = 1

_EXACT = ErrorModel(Arithmetic.EXACT)
_ELEMENTWISE = ErrorModel(Arithmetic.ELEMENTWISE, axes=windows.broadcast_axes)
_FUNCTION = replace(_ELEMENTWISE, is_approximated=True)
_SCATTER = ErrorModel(Arithmetic.SUM, is_scatter=True)
_GENERAL = ErrorModel(Arithmetic.GENERAL, sums.unknown, is_product=True)


def _product(left: str, axes: windows.Axes = windows.no_axes) -> ErrorModel:
    return ErrorModel(Arithmetic.SUM, sums.product(left), axes, is_product=True)


_FAMILIES = {
    r"_to_copy|to|copy|clone|fill|zero|(zeros|ones|full)_like|where|masked_fill|abs|neg|sign|signbit"
    r"|relu|threshold(_backward)?|hardtanh(_backward)?|clamp(_min|_max)?|f?(max|min)imum|fm(ax|in)"
    r"|eq|ne|[lg][te]|is(nan|inf|neginf|posinf)|logical_\w+|bitwise_\w+|floor|ceil|trunc|copysign"
    r"|hardshrink(_backward)?|softshrink_backward|heaviside": replace(
        _EXACT, axes=windows.broadcast_axes
    ),
    r"nan_to_num|nextafter|frexp|_amp_foreach_non_finite_check_and_unscale": replace(
        _ELEMENTWISE, axes=windows.no_axes, keeps_types=True
    ),
    r"_?upsample_nearest(_exact)?\dd": replace(_EXACT, keeps_types=True),
    r"embedding": replace(_EXACT, axes=windows.fixed_axes({"weight": -1, "0": -1})),
    r"a?(max|min)|arg(max|min)|aminmax|all|any|count_nonzero": replace(
        _EXACT, axes=windows.unreduced_axes
    ),
    r"(new_)?(zeros|ones|full)|scalar_tensor|eye|cat|_?stack|_chunk_cat|repeat(_interleave)?|roll"
    r"|flip|rot90|tri[lu](_indices)?|diag_embed|block_diag|\w+_copy|(_unsafe_)?index|index_select"
    r"|gather|take|masked_(select|scatter\w*)|index_fill|nonzero\w*|sort|topk|kthvalue|(nan)?median"
    r"|cum(max|min)|(adaptive_)?max_pool\dd(_with_indices)?|max_unpool\dd|im2col|bucketize|isin"
    r"|(select|slice|diagonal)_(backward|scatter)|(constant|reflection|replication)_pad(_nd|\dd)"
    r"|(pixel|channel)_(un)?shuffle|searchsorted|complex|_pack_padded_sequence": _EXACT,
    r"add|r?sub|mul|div|addc(mul|div)|lerp|r?sqrt|reciprocal|pow|floor_divide|remainder|fmod|round"
    r"|leaky_relu(_backward)?|native_dropout_backward|_masked_scale": _ELEMENTWISE,
    r"(sigmoid|tanh|silu|mish|gelu|elu|softplus|log_sigmoid|hard(swish|sigmoid))_backward": replace(
        _FUNCTION, least_scale=cancellation.in_derivative
    ),
    r"gelu": replace(_FUNCTION, least_scale=cancellation.against_input),
    r"erfc?|c?elu|selu|logit|logaddexp2?|lgamma|mvlgamma": replace(
        _FUNCTION, least_scale=cancellation.against_one
    ),
    r"hardswish|log_sigmoid(_forward)?|polar|xlogy": _FUNCTION,
    r"special_\w+|digamma|polygamma|igammac?|i0|erfinv": ErrorModel(
        Arithmetic.GENERAL, axes=windows.broadcast_axes, least_scale=cancellation.against_one
    ),
    r"_fused_(adamw?|sgd|adagrad)": ErrorModel(Arithmetic.GENERAL, axes=windows.broadcast_axes),
    r"arange|range|linspace|logspace|\w+_window|glu|_thnn_fused_\w+_cell"
    r"|npu_(swiglu|rotary_mul)": ErrorModel(Arithmetic.GENERAL),
    r"mm|bmm": _product("self", windows.product_axes("self", "mat2")),
    r"addmm": _product("mat1", windows.product_axes("mat1", "mat2", "self")),
    r"baddbmm": _product("batch1", windows.product_axes("batch1", "batch2", "self")),
    r"linear": _product(
        "input", windows.fixed_axes({"input": -2, "0": -2}, {"weight": -2, "bias": -1, "0": -1})
    ),
    r"matmul|mv|v?dot": _product("self"),
    r"addmv": _product("mat"),
    r"addbmm": ErrorModel(Arithmetic.SUM, sums.summed_products, is_product=True),
    r"sum|nansum|mean|trace|norm|linalg_vector_norm": ErrorModel(
        Arithmetic.SUM, sums.reduction, windows.unreduced_axes
    ),
    r"cumsum": ErrorModel(Arithmetic.SUM, sums.stored(sums.along_dim), windows.axes_beside_dim),
    r"_?(adaptive_)?avg_pool\dd(_backward)?": ErrorModel(
        Arithmetic.SUM, sums.stored(sums.pooling), windows.fixed_axes({"*": -4})
    ),
    r"nll_loss(2d)?_(forward|backward)": ErrorModel(Arithmetic.SUM, sums.likelihood),
    r"_embedding_bag(_forward_only|_backward|_dense_backward)?": ErrorModel(
        Arithmetic.SUM, sums.stored(sums.bags)
    ),
    r"embedding_dense_backward": replace(
        _SCATTER, axes=windows.fixed_axes({"grad_output": -1, "0": -1})
    ),
    r"index_add|scatter_add|_?(unsafe_)?index_put(_impl)?|put|bincount|col2im|unfold_backward"
    r"|(adaptive_|fractional_)?max_pool\dd(_with_indices)?_backward"
    r"|(reflection|replication)_pad\dd_backward": _SCATTER,
    r"_?convolution(_backward)?|conv(_transpose)?\dd": ErrorModel(
        Arithmetic.CONVOLUTION,
        sums.convolution,
        windows.fixed_axes({"input": 0, "grad_output": 0, "0": 0}),
        is_product=True,
    ),
    r"(_|_safe_)?softmax|_softmax_backward_data": ErrorModel(
        Arithmetic.NORMALIZATION, sums.along_dim, windows.axes_beside_dim
    ),
    r"_?log_softmax": ErrorModel(
        Arithmetic.NORMALIZATION,
        sums.along_dim,
        windows.axes_beside_dim,
        least_scale=cancellation.against_one,
    ),
    r"_log_softmax_backward_data": ErrorModel(
        Arithmetic.NORMALIZATION, sums.along_dim, windows.axes_beside_dim
    ),
    r"(native_)?layer_norm(_backward)?|_fused_rms_norm(_backward)?": ErrorModel(
        Arithmetic.NORMALIZATION, sums.layer_norm, windows.layer_norm_axes
    ),
    r"(_?native_|cudnn_|_)?batch_norm(_legit\w*|_with_update|_no_update|_backward)?": ErrorModel(
        Arithmetic.NORMALIZATION, sums.batch_norm
    ),
    r"native_group_norm": ErrorModel(
        Arithmetic.NORMALIZATION, sums.group_norm, least_scale=cancellation.in_variance
    ),
    r"native_group_norm_backward": ErrorModel(Arithmetic.NORMALIZATION, sums.group_norm),
    r"(var|std)(_mean)?": ErrorModel(
        Arithmetic.NORMALIZATION, sums.reduction, windows.unreduced_axes
    ),
    r"(mse|huber|smooth_l1)_loss(_backward)?": ErrorModel(Arithmetic.NORMALIZATION, sums.loss),
    r"logsumexp|binary_cross_entropy(_with_logits)?|(soft_margin|cross_entropy)_loss": ErrorModel(
        Arithmetic.NORMALIZATION, sums.loss, least_scale=cancellation.against_one
    ),
    r"_?scaled_dot_product_\w*attention\w*": ErrorModel(
        Arithmetic.GENERAL,
        sums.attention,
        windows.attention_axes,
        least_scale=cancellation.in_attention_weights,
        is_product=True,
    ),
    r"_?upsample_(bi|tri)?(linear|cubic|lanczos)\w+|\w*grid_sampler\w*": replace(
        _GENERAL, least_scale=cancellation.in_coordinates
    ),
    r"(_cudnn_rnn|mkldnn_rnn_layer)(_backward)?|(npu_swi)?glu_backward": replace(
        _GENERAL, least_scale=cancellation.in_gates
    ),
    r"group_norm|instance_norm|npu_(add_)?rms_norm(_backward)?": _GENERAL,
}


def base_name(operator: Any) -> str:
    name: str = operator._schema.name.partition("::")[2].removeprefix("_foreach_")
    return name if name.endswith("__") else name.removesuffix("_")


def is_computation(operator: Any) -> bool:
    """False for views, allocations, collectives and generators of random numbers."""
    name = base_name(operator)
    if _OTHER_NAMESPACES.fullmatch(operator.namespace):
        return False
    if operator.namespace != "aten":
        return "Tensor" in str(operator._schema)
    if torch.Tag.nondeterministic_seeded in operator.tags:
        return any(each.name in ("dropout", "dropout_p") for each in operator._schema.arguments)
    is_view = (operator.is_view and name != "to") or torch.Tag.inplace_view in operator.tags
    return not is_view and not _COMPUTES_NOTHING.fullmatch(name)


def model_of(operator: Any, inputs: Arguments) -> ErrorModel:
    name = base_name(operator)
    if (inputs.get("dropout") or inputs.get("dropout_p")) and inputs.get("train", True):
        raise NotRecomputableError("dropout draws random numbers")
    if operator.namespace != "aten" and operator.name() not in npu_references.BY_OPERATOR:
        raise NotRecomputableError(NO_REFERENCE)  # running it again may have side effects
    if _NOT_UNIQUE.fullmatch(name) or ("grid_sampler" in name and _picks_neighbours(inputs)):
        raise NotRecomputableError("right kernels may give different results")
    if name == "scatter":
        return _GENERAL if inputs.get("reduce") else _EXACT
    if inputs.get("accumulate") is False:
        return _EXACT
    if any(each.is_complex() for _, each in tensors_in(inputs)) and name in ("abs", "sign"):
        return _ELEMENTWISE
    for pattern, model in _PATTERNS:
        if pattern.fullmatch(name):
            return model
    # The operators inside any other composite may round, or draw random numbers, unseen.
    if operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
        raise NotRecomputableError("inference mode hides the operators inside")
    is_elementwise = torch.Tag.pointwise in operator.tags or "_foreach_" in operator._schema.name
    return _FUNCTION if is_elementwise else _GENERAL


def _picks_neighbours(inputs: Arguments) -> bool:
    """Whether rounding a position may change which pixels are sampled, and so the result."""
    is_nearest = inputs.get("interpolation_mode") == _NEAREST
    return is_nearest or first_tensor(inputs).dtype.itemsize < 4


_PATTERNS = [(re.compile(pattern), model) for pattern, model in _FAMILIES.items()]
