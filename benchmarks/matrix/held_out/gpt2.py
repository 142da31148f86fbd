"""GPT-2 from the transformers library, with tied embeddings, dropout and eager attention."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import GPT2Config, GPT2LMHeadModel
from transformers.activations import NewGELUActivation
from transformers.models.gpt2.modeling_gpt2 import GPT2Block
from transformers.pytorch_utils import Conv1D

from matrix import data, faults, harmless
from matrix.attention_masks import wrong_mask
from matrix.editing import attribute, every, forward, on_input, on_output
from matrix.training import ADAMW, Architecture, Fault, HarmlessChange, Size


def build(size: Size) -> nn.Module:
    config = GPT2Config(
        vocab_size=data.VOCABULARY,
        n_positions=size.length + 2,
        n_embd=size.width,
        n_inner=2 * size.width,
        n_layer=size.depth,
        n_head=2,
        # A fused attention kernel need not draw the same mask as the eager code.
        attn_pdrop=0.0,
        bos_token_id=0,
        eos_token_id=0,
        initializer_range=0.15 if size.pretraining_steps else 0.02,
        attn_implementation="eager",
        use_cache=False,
    )
    model = GPT2LMHeadModel(config)
    for module in model.modules():
        if isinstance(module, Conv1D):
            nn.init.normal_(module.bias, std=0.02)  # a bias of zero could be dropped unnoticed
    return model


def _split_projection(projection: Conv1D, x: Tensor) -> Tensor:
    parts = zip(x.chunk(2, -1), projection.weight.chunk(2), strict=True)
    product: Tensor = sum(part @ weight for part, weight in parts)
    return product + projection.bias.to(product.dtype)


def _fused_gelu(_: NewGELUActivation, x: Tensor) -> Tensor:
    return functional.gelu(x, approximate="tanh")


def _swap_query_and_key(projected: Tensor) -> Tensor:
    query, key, value = projected.chunk(3, -1)
    return torch.cat([key, query, value], -1)


def _parallel_block(
    block: GPT2Block, x: Tensor, _cache: None, mask: Tensor | None, *_: Any, **kwargs: Any
) -> Tensor:
    """The MLP reads the block's input, as in GPT-NeoX."""
    attended = block.attn(block.ln_1(x), attention_mask=mask, **kwargs)[0]
    return x + attended + block.mlp(block.ln_2(x))


def _norm_with_eps_outside_the_root(norm: nn.LayerNorm, x: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(x.float(), -1, correction=0, keepdim=True)
    return ((x - mean) / (deviation + norm.eps) * norm.weight + norm.bias).to(x.dtype)


_BLOCK = "transformer.h.{}"
_ATTENTION, _MLP = f"{_BLOCK}.attn", f"{_BLOCK}.mlp"

ARCHITECTURE = Architecture(
    "gpt2",
    build,
    data.text,
    ADAMW,
    max_gradient_norm=0.5,
    harmless_changes=[
        harmless.SDPA,
        HarmlessChange("split-sums", every(Conv1D, forward(_split_projection))),
        HarmlessChange("fused-gelu", every(NewGELUActivation, forward(_fused_gelu))),
        harmless.LAYER_NORM,
        harmless.ONE_HOT,
        harmless.CHUNKED_LOSS,
        harmless.FOREACH_OPTIMIZER,
        harmless.checkpointing(GPT2Block),
    ],
    faults=[
        Fault("unscaled-attention", _ATTENTION, attribute("scaling", 1.0)),
        wrong_mask("no-mask", _ATTENTION, lambda distance: torch.ones_like(distance).bool()),
        wrong_mask("mask-off-by-one", _ATTENTION, lambda distance: distance >= -1),
        Fault("swapped-query-and-key", f"{_ATTENTION}.c_attn", on_output(_swap_query_and_key)),
        Fault("norm-eps", f"{_BLOCK}.ln_1", attribute("eps", 1e-12)),
        Fault("eps-outside-the-root", f"{_BLOCK}.ln_2", forward(_norm_with_eps_outside_the_root)),
        Fault("parallel-residual", _BLOCK, forward(_parallel_block)),
        Fault("position-offset", "transformer.wpe", on_input(lambda positions: positions + 2)),
        Fault("eval-mode-dropout", f"{_MLP}.dropout", nn.Module.eval),
        Fault("dropped-bias", f"{_MLP}.c_fc", forward(lambda self, x: x @ self.weight)),
        faults.activation("silu-for-gelu", f"{_MLP}.act", functional.silu),
        faults.transposed_weight(f"{_ATTENTION}.c_proj"),
        faults.wrong_row(f"{_ATTENTION}.c_attn"),
        faults.imprecise_kernel(f"{_BLOCK}.ln_2"),
        faults.stray_cast(f"{_MLP}.c_proj"),
        faults.scaled_input_gradient(f"{_MLP}.c_fc", 0.5),
        faults.wrong_derivative(f"{_MLP}.act", lambda x: x > 0),
        faults.LABEL_SMOOTHING,
        faults.MISCOUNTED_MEAN,
        faults.OTHER_MOMENTUM,
        faults.MISPORTED_OPTIMIZER,
    ],
    swept_module=f"{_MLP}.c_fc",
)
