"""A language model whose mixture of experts is in the manner of DeepSeek's.

A router module picks 2 of 6 experts by sigmoid scores. The experts' weights are stacked in one
module, and a shared expert sees every token.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix import data, faults, harmless
from matrix.editing import attribute, every, forward, method
from matrix.training import ADAMW, Architecture, Fault, HarmlessChange, Size

_EXPERTS = 6


class Router(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(_EXPERTS, width) * width**-0.5)
        self.routed_scale = 2.5

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def normalize(self, weights: Tensor) -> Tensor:
        return weights / weights.sum(-1, keepdim=True)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        weights, chosen = self.scores(functional.linear(x, self.weight).float()).topk(2)
        return self.routed_scale * self.normalize(weights), chosen


class StackedExperts(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate_up = nn.Parameter(torch.randn(_EXPERTS, width, width) * width**-0.5)
        self.down = nn.Parameter(torch.randn(_EXPERTS, width // 2, width) * width**-0.5)

    def activate(self, gate: Tensor, up: Tensor) -> Tensor:
        return functional.silu(gate) * up

    def assigned(self, chosen: Tensor, expert: int) -> Tensor:
        """The row and the slot of each token that chose this expert."""
        return (chosen == expert).nonzero()

    def forward(self, x: Tensor, weights: Tensor, chosen: Tensor) -> Tensor:
        by_slot = x.new_zeros(*chosen.shape, x.shape[-1])
        for expert in range(_EXPERTS):
            rows, slots = self.assigned(chosen, expert).T
            hidden = self.activate(*(x[rows] @ self.gate_up[expert]).chunk(2, -1))
            by_slot[rows, slots] = (hidden @ self.down[expert]).to(x.dtype)
        return (by_slot * weights[..., None]).sum(1).to(x.dtype)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mixer = nn.Conv1d(width, width, 3, padding=2, groups=width)
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.router = Router(width)
        self.experts = StackedExperts(width)
        self.shared = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))

    def combine(self, routed: Tensor, shared: Tensor) -> Tensor:
        return routed + shared

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mixer(x.mT)[..., :-2].mT
        tokens = self.norm(x).flatten(0, 1)
        routed = self.experts(tokens, *self.router(tokens))
        return x + self.combine(routed, self.shared(tokens)).view(x.shape)


class MoeLanguageModel(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.embedding = nn.Embedding(data.VOCABULARY, size.width)
        self.blocks = nn.Sequential(*(Block(size.width) for _ in range(size.depth)))
        self.norm = nn.RMSNorm(size.width, eps=1e-6)
        self.head = nn.Linear(size.width, data.VOCABULARY, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.norm(self.blocks(self.embedding(tokens))))


def _dense_dispatch(experts: StackedExperts, x: Tensor, weights: Tensor, chosen: Tensor) -> Tensor:
    """Every expert computes every token, and most of the results get a weight of zero."""
    results = experts.activate(*(x @ experts.gate_up).chunk(2, -1)) @ experts.down
    dense_weights = weights.new_zeros(len(x), _EXPERTS).scatter(1, chosen, weights)
    return (results * dense_weights.T[..., None]).sum(0).to(x.dtype)


def _rms_norm(norm: nn.RMSNorm, x: Tensor) -> Tensor:
    inverse_root = (x.float().square().mean(-1, keepdim=True) + norm.eps).rsqrt()
    return norm.weight * (x * inverse_root).to(x.dtype)


def _norm_with_offset_weight(norm: nn.RMSNorm, x: Tensor) -> Tensor:
    """Gemma's convention."""
    return functional.rms_norm(x, norm.normalized_shape, 1 + norm.weight, norm.eps)


def _within_capacity(experts: StackedExperts, chosen: Tensor, expert: int) -> Tensor:
    return StackedExperts.assigned(experts, chosen, expert)[: chosen.numel() // _EXPERTS]


_BLOCK = "blocks.{}"
_ROUTER, _STACK = f"{_BLOCK}.router", f"{_BLOCK}.experts"

ARCHITECTURE = Architecture(
    "shared-moe",
    MoeLanguageModel,
    data.text,
    ADAMW,
    max_gradient_norm=0.25,
    harmless_changes=[
        HarmlessChange("dense-dispatch", every(StackedExperts, forward(_dense_dispatch))),
        HarmlessChange("hand-written-norm", every(nn.RMSNorm, forward(_rms_norm))),
        harmless.SILU,
        harmless.SPLIT_SUMS,
        harmless.NO_MKLDNN,
        harmless.HAND_WRITTEN_LOSS,
        harmless.FUSED_OPTIMIZER,
    ],
    faults=[
        Fault("unnormalized-routing", _ROUTER, method("normalize", lambda _, weights: weights)),
        Fault("softmax-scores", _ROUTER, method("scores", lambda _, logits: logits.softmax(-1))),
        Fault("routed-scale", _ROUTER, attribute("routed_scale", 1.0)),
        Fault("dropped-tokens", _STACK, method("assigned", _within_capacity)),
        Fault("swapped-gate", _STACK, method("activate", lambda _, a, b: a * functional.silu(b))),
        Fault("halved-shared-expert", _BLOCK, method("combine", lambda _, a, b: a + b / 2)),
        Fault("offset-norm-weight", f"{_BLOCK}.norm", forward(_norm_with_offset_weight)),
        faults.activation("gelu-for-silu", f"{_BLOCK}.shared.1", functional.gelu),
        faults.dropped_bias(f"{_BLOCK}.shared.2"),
        faults.transposed_weight(f"{_BLOCK}.shared.0"),
        faults.wrong_row(_STACK),
        faults.short_sum("head"),
        faults.stray_cast(_ROUTER),
        faults.detached_input(_ROUTER),
        faults.scaled_input_gradient(_STACK, 0.5),
        faults.PADDED_CLASSES,
        faults.DOUBLED_LEARNING_RATE,
        faults.MISPORTED_OPTIMIZER,
    ],
    swept_module=f"{_BLOCK}.shared.0",
)
