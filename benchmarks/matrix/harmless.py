"""Harmless changes that suit several models. Each computes the same function in another way."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from matrix.editing import around, every, forward
from matrix.optimizers import HandWrittenOptimizer
from matrix.training import FLOAT32, HarmlessChange, Training


def _with_bias(module: nn.Module, product: Tensor) -> Tensor:
    return product if module.bias is None else product + module.bias.to(product.dtype)


def _split_linear(linear: nn.Linear, x: Tensor) -> Tensor:
    """As a row-parallel layer on four devices computes it."""
    parts = zip(x.chunk(4, -1), linear.weight.chunk(4, -1), strict=True)
    return _with_bias(linear, sum(functional.linear(part, weight) for part, weight in parts))


def _reversed_linear(linear: nn.Linear, x: Tensor) -> Tensor:
    return functional.linear(x.flip(-1), linear.weight.flip(-1), linear.bias)


def _layer_norm(norm: nn.LayerNorm, x: Tensor) -> Tensor:
    centred = x.float() - x.float().mean(-1, keepdim=True)
    normalized = centred / (centred.square().mean(-1, keepdim=True) + norm.eps).sqrt()
    return (normalized * norm.weight + norm.bias).to(x.dtype)


def _batch_norm(norm: nn.BatchNorm2d, x: Tensor) -> Tensor:
    channels_last = x.float().movedim(1, -1)
    rows = channels_last.flatten(0, -2)
    mean, variance = norm.running_mean, norm.running_var
    if norm.training:
        mean, variance = rows.mean(0), rows.var(0, correction=0)
        with torch.no_grad():
            norm.running_mean.copy_(norm.running_mean.float().lerp(mean, norm.momentum))
            norm.running_var.copy_(norm.running_var.float().lerp(rows.var(0), norm.momentum))
            norm.num_batches_tracked += 1
    normalized = (channels_last - mean) * (variance + norm.eps).rsqrt()
    return (normalized * norm.weight + norm.bias).movedim(-1, 1).contiguous().to(x.dtype)


def _gelu(gelu: nn.GELU, x: Tensor) -> Tensor:
    if gelu.approximate == "tanh":
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))


def silu(_: nn.Module, x: Tensor) -> Tensor:
    return x * x.sigmoid()


def _one_hot_embedding(embedding: nn.Embedding, indices: Tensor) -> Tensor:
    one_hot = functional.one_hot(indices, embedding.num_embeddings).to(embedding.weight.dtype)
    return (one_hot @ embedding.weight).to(embedding.weight.dtype)


def _hand_written_loss(logits: Tensor, labels: Tensor) -> Tensor:
    logits = logits.float()
    return (logits.logsumexp(-1) - logits.gather(-1, labels[:, None])[:, 0]).mean()


def _fuse_optimizer(training: Training) -> None:
    """PyTorch's fused SGD on the CPU leaves 16-bit weights unchanged, which is a real fault."""
    full_weights = training.precision.autocast or training.precision == FLOAT32
    training.optimizer_options["fused"] = training.uses_adam or full_weights


def _chunked_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Leaves the logits in their own type, as code that saves memory does."""
    chunks = zip(logits.chunk(4), labels.chunk(4), strict=True)
    return sum(functional.cross_entropy(*chunk, reduction="sum") for chunk in chunks) / len(labels)


def _disable_mkldnn(training: Training) -> None:
    training.contexts.append(torch.backends.mkldnn.flags(enabled=False, allow_tf32=None))


def checkpointing(block_class: type[nn.Module]) -> HarmlessChange:
    recompute = around("forward", partial(checkpoint, use_reentrant=False))
    return HarmlessChange("checkpointing", every(block_class, recompute))


NO_CHANGE = HarmlessChange("type-only", lambda _: None)
SPLIT_SUMS = HarmlessChange("split-sums", every(nn.Linear, forward(_split_linear)))
REVERSED_SUMS = HarmlessChange("reversed-sums", every(nn.Linear, forward(_reversed_linear)))
LAYER_NORM = HarmlessChange("hand-written-norm", every(nn.LayerNorm, forward(_layer_norm)))
BATCH_NORM = HarmlessChange("hand-written-norm", every(nn.BatchNorm2d, forward(_batch_norm)))
GELU = HarmlessChange("hand-written-gelu", every(nn.GELU, forward(_gelu)))
SILU = HarmlessChange("hand-written-silu", every(nn.SiLU, forward(silu)))
ONE_HOT = HarmlessChange("one-hot-embedding", every(nn.Embedding, forward(_one_hot_embedding)))
NO_MKLDNN = HarmlessChange("no-mkldnn", _disable_mkldnn)
SDPA = HarmlessChange("sdpa", lambda training: training.model.set_attn_implementation("sdpa"))
CHANNELS_LAST = HarmlessChange(
    "channels-last", lambda training: training.model.to(memory_format=torch.channels_last)
)
HAND_WRITTEN_LOSS = HarmlessChange(
    "hand-written-loss", lambda training: setattr(training, "loss", _hand_written_loss)
)
CHUNKED_LOSS = HarmlessChange(
    "chunked-loss", lambda training: setattr(training, "loss", _chunked_loss)
)
FOREACH_OPTIMIZER = HarmlessChange(
    "foreach-optimizer", lambda training: training.optimizer_options.update(foreach=True)
)
FUSED_OPTIMIZER = HarmlessChange("fused-optimizer", _fuse_optimizer)
HAND_WRITTEN_OPTIMIZER = HarmlessChange(
    "hand-written-optimizer",
    lambda training: setattr(training, "optimizer_class", HandWrittenOptimizer),
)
