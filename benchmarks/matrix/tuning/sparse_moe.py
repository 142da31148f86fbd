"""A mixture of experts in which each expert is a module, called with the rows routed to it.

Round-off can send a row to another expert, which changes the shapes of both experts' tensors.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix import data, faults, harmless
from matrix.editing import attribute, every, forward, method
from matrix.training import ADAMW, Architecture, Batch, Fault, HarmlessChange, Size

_EXPERTS = 4
_FEATURES = 24

Routing = tuple[Tensor, Tensor]
"""For each row, the weights and the indices of its experts."""


class SparseMoe(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.top_k = 2
        self.gate = nn.Linear(width, _EXPERTS, bias=False)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
            for _ in range(_EXPERTS)
        )

    def route(self, logits: Tensor) -> Routing:
        weights, chosen = logits.float().softmax(-1).topk(self.top_k)
        return weights / weights.sum(-1, keepdim=True), chosen

    def expert_order(self) -> Iterable[int]:
        return range(_EXPERTS)

    def forward(self, x: Tensor) -> Tensor:
        weights, chosen = self.route(self.gate(x))
        mixed = torch.zeros_like(x)
        for index in self.expert_order():
            rows, slots = torch.where(chosen == index)
            weighted = self.experts[index](x[rows]) * weights[rows, slots, None]
            mixed.index_add_(0, rows, weighted.to(x.dtype))
        return mixed


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.moe = SparseMoe(width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.moe(self.norm(x))


class MoeClassifier(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.project = nn.Linear(_FEATURES, size.width)
        self.blocks = nn.Sequential(*(Block(size.width) for _ in range(size.depth)))
        self.head = nn.Linear(size.width, data.CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.blocks(self.project(x)))


def _batch(size: Size) -> Batch:
    return data.clusters(4 * size.length, _FEATURES)


def _softmax_after_top_k(moe: SparseMoe, logits: Tensor) -> Routing:
    largest, chosen = logits.float().topk(moe.top_k)
    return largest.softmax(-1), chosen


def _unnormalized(moe: SparseMoe, logits: Tensor) -> Routing:
    weights, chosen = logits.float().softmax(-1).topk(moe.top_k)
    return weights, chosen


def _swapped_weights(moe: SparseMoe, logits: Tensor) -> Routing:
    weights, chosen = SparseMoe.route(moe, logits)
    return weights.flip(-1), chosen


def _next_expert(moe: SparseMoe, logits: Tensor) -> Routing:
    weights, chosen = SparseMoe.route(moe, logits)
    return weights, (chosen + 1) % _EXPERTS


def _detached_denominator(moe: SparseMoe, logits: Tensor) -> Routing:
    weights, chosen = _unnormalized(moe, logits)
    return weights / weights.detach().sum(-1, keepdim=True), chosen


_BLOCK = "blocks.{}"
_MOE = f"{_BLOCK}.moe"

ARCHITECTURE = Architecture(
    "sparse-moe",
    MoeClassifier,
    _batch,
    ADAMW,
    max_gradient_norm=0.5,
    harmless_changes=[
        HarmlessChange("softmax-last", every(SparseMoe, method("route", _softmax_after_top_k))),
        HarmlessChange(
            "reversed-experts",
            every(SparseMoe, method("expert_order", lambda _: reversed(range(_EXPERTS)))),
        ),
        harmless.SPLIT_SUMS,
        harmless.LAYER_NORM,
        harmless.GELU,
        harmless.HAND_WRITTEN_OPTIMIZER,
        harmless.checkpointing(Block),
    ],
    faults=[
        Fault("unnormalized-routing", _MOE, method("route", _unnormalized)),
        Fault("swapped-routing-weights", _MOE, method("route", _swapped_weights)),
        Fault("expert-off-by-one", _MOE, method("route", _next_expert)),
        Fault("top-1", _MOE, attribute("top_k", 1)),
        Fault("skipped-expert", _MOE, method("expert_order", lambda _: range(_EXPERTS - 1))),
        Fault("dropped-residual", _BLOCK, forward(lambda self, x: self.moe(self.norm(x)))),
        Fault("tanh-gelu", f"{_MOE}.experts.2.1", attribute("approximate", "tanh")),
        faults.activation("relu-for-gelu", f"{_MOE}.experts.0.1", functional.relu),
        faults.scale(f"{_MOE}.gate", 0.25),
        faults.dropped_bias(f"{_MOE}.experts.1.2"),
        faults.transposed_product(f"{_MOE}.experts.3.0"),
        faults.wrong_row(f"{_BLOCK}.norm"),
        faults.stray_cast(f"{_MOE}.gate"),
        Fault("detached-denominator", _MOE, method("route", _detached_denominator), "backward"),
        faults.detached_input(f"{_MOE}.gate"),
        faults.doubled_weight_gradient(f"{_MOE}.experts.1.0"),
        faults.LABEL_SMOOTHING,
        faults.DOUBLED_LEARNING_RATE,
        faults.OTHER_MOMENTUM,
    ],
    swept_module=f"{_BLOCK}.norm",
)
