"""Sets aside what two right kernels may do differently: ties, order, and saved workspaces."""

from __future__ import annotations

import math
import re
from typing import Any

import torch
from torch import Tensor

from weir_torch._numerics.precision.arguments import Arguments, Results, is_inexact

_SELECTS_ALONG_DIM = re.compile(r"(arg|cum)?(max|min)|sort|topk|kthvalue|(nan)?median")
_SELECTS_IN_PLANE = re.compile(r"(?:adaptive_)?max_pool(\d)d(_with_indices)?")

# The results after these are saved for the backward operator, in a form of the kernel's choice.
_LEADING_RESULTS = {
    "_embedding_bag": 1,
    "_embedding_bag_forward_only": 1,
    "_ctc_loss": 1,
    "log_sigmoid_forward": 1,
    "nll_loss_forward": 1,
    "nll_loss2d_forward": 1,
    "multilabel_margin_loss_forward": 1,
    "_linalg_det": 1,
    "_linalg_solve_ex": 1,
    "_linalg_slogdet": 2,
    "_thnn_fused_gru_cell": 1,
    "_thnn_fused_lstm_cell": 2,
    "_batch_norm_with_update": 3,
    "_batch_norm_no_update": 1,
    "_native_batch_norm_legit_no_training": 1,
}


def is_meaningful(name: str, key: str, device: str) -> bool:
    """Whether every kernel must agree on this result."""
    count = _LEADING_RESULTS.get(name, math.inf)
    if name == "native_batch_norm" and device not in ("cpu", "cuda"):
        count = 1
    if "grid_sampler" in name:  # the grid's gradient jumps at each pixel
        count = 1
    return not key.isdigit() or int(key) < count


def without_ties(name: str, inputs: Arguments, results: Results) -> Results:
    """Replaces indices with the values that they select, which are the same whoever wins a tie."""
    key = "0" if name.startswith("arg") else "1"
    indices, source = results.get(key), inputs.get("self")
    if indices is None or source is None or not source.numel() or inputs.get("stable"):
        return results
    if pooling := _SELECTS_IN_PLANE.fullmatch(name):
        if indices.dtype is not torch.int64:  # an NPU may save a mask in their place
            return {"0": results["0"]}
        plane = -int(pooling[1])
        selected = _gathered(source.flatten(plane), -1, indices.flatten(plane))
    elif _SELECTS_ALONG_DIM.fullmatch(name) and source.dim():
        dim = inputs["dim"]
        source, dim = (source.flatten(), 0) if dim is None else (source, dim)
        shape = list(source.shape)
        shape[dim] = indices.numel() * shape[dim] // source.numel()
        selected = _gathered(source, dim, indices.reshape(shape))
    else:
        return results
    results = {each: value for each, value in results.items() if each != key}
    results[f"the values selected by result {key}"] = selected.reshape(indices.shape)
    if inputs.get("sorted") is False:
        return {each: value.sort(inputs["dim"]).values for each, value in results.items()}
    return results


def _gathered(source: Tensor, dim: int, indices: Tensor) -> Tensor:
    """An index that is out of range selects a NaN."""
    within = indices.clamp(0, source.shape[dim] - 1)
    return source.gather(dim, within).double().masked_fill(within != indices, math.nan)


def overwritten_twice(name: str, inputs: Arguments, result: Tensor) -> Tensor | None:
    """The elements that several indices store to, where any of them may be the last."""
    counts = torch.zeros(result.shape, dtype=torch.int64, device="cpu")
    if name == "scatter" and "src" in inputs:
        index = inputs["index"].long()
        counts.scatter_add_(inputs["dim"], index, torch.ones_like(index))
    elif name == "index_copy":
        ones = torch.ones_like(inputs["source"], dtype=torch.int64)
        counts.index_add_(inputs["dim"], inputs["index"], ones)
    elif name == "put":
        counts.put_(inputs["index"], torch.ones_like(inputs["index"]), accumulate=True)
    elif "index_put" in name and inputs["values"].numel() > 1:
        torch.ops.aten.index_put_(counts, inputs["indices"], counts.new_ones(()), True)
    elif name.startswith("max_unpool"):
        plane = -int(name[-2])
        index = inputs["indices"].flatten(plane)
        counts.flatten(plane).scatter_add_(-1, index, torch.ones_like(index))
    else:
        return None
    return counts > 1


def out_of_range(name: str, inputs: Arguments, result: Tensor) -> Tensor | None:
    """The elements whose conversion to an integer C++ leaves undefined."""
    source: Any = inputs.get("src", inputs.get("self"))
    source = source[0] if isinstance(source, list) else source
    is_integer = not is_inexact(result) and result.dtype is not torch.bool
    if name not in ("_to_copy", "to", "copy") or not is_integer or not source.is_floating_point():
        return None
    limits = torch.iinfo(result.dtype)
    return ~((source > limits.min - 1.0) & (source < limits.max + 1.0))
