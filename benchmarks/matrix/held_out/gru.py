"""A sequence classifier: bidirectional `nn.GRU` layers, and attention pooling."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix import data, faults, harmless
from matrix.editing import attribute, every, forward, method
from matrix.training import SGD, Architecture, Batch, Fault, HarmlessChange, Size

_FEATURES = 8


class GruLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.project = nn.Linear(width, width)
        self.act = nn.Tanh()

    def branch(self, x: Tensor) -> Tensor:
        return self.act(self.project(self.gru(x)[0]))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class AttentionPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1)

    def weights(self, scores: Tensor) -> Tensor:
        return scores.softmax(1)

    def forward(self, x: Tensor) -> Tensor:
        return (self.weights(self.score(x)) * x).sum(1)


class GruClassifier(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.embed = nn.Linear(_FEATURES, size.width)
        self.layers = nn.Sequential(*(GruLayer(size.width) for _ in range(size.depth // 2)))
        self.pool = AttentionPooling(size.width)
        self.norm = nn.LayerNorm(size.width)
        self.head = nn.Linear(size.width, data.CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.norm(self.pool(self.layers(self.embed(x)))))


def _batch(size: Size) -> Batch:
    return data.clusters(8, size.length // 2, _FEATURES)


def _scan(weights: Sequence[Tensor], x: Tensor, mistake: str | None) -> Tensor:
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    states = [x.new_zeros(len(x), hidden_weight.shape[1])]
    for position in x.unbind(1):
        state = states[-1].detach() if mistake == "detached-state" else states[-1]
        from_input = functional.linear(position, input_weight, input_bias).chunk(3, -1)
        from_state = functional.linear(state, hidden_weight, hidden_bias).chunk(3, -1)
        reset, keep = ((from_input[gate] + from_state[gate]).sigmoid() for gate in range(2))
        if mistake == "swapped-gates":
            reset, keep = keep, reset
        if mistake == "inverted-update-gate":
            keep = 1 - keep
        candidate = (from_input[2] + reset * from_state[2]).tanh()
        states.append((1 - keep) * candidate + keep * state)
    return torch.stack(states[1:], 1)


def _unrolled(gru: nn.GRU, x: Tensor, mistake: str | None = None) -> tuple[Tensor, Tensor]:
    onward = _scan(gru.all_weights[0], x, mistake)
    reverse = _scan(gru.all_weights[1], x.flip(1), mistake)
    aligned = reverse if mistake == "unflipped-direction" else reverse.flip(1)
    return torch.cat([onward, aligned], -1), torch.stack([onward[:, -1], reverse[:, -1]])


def _gru_fault(mistake: str, phase: str = "forward") -> Fault:
    return Fault(mistake, f"{_LAYER}.gru", forward(partial(_unrolled, mistake=mistake)), phase)


def _hand_written_softmax(_: AttentionPooling, scores: Tensor) -> Tensor:
    exponentials = (scores - scores.amax(1, keepdim=True)).exp()
    return exponentials / exponentials.sum(1, keepdim=True)


_LAYER = "layers.{}"

ARCHITECTURE = Architecture(
    "gru",
    GruClassifier,
    _batch,
    SGD,
    max_gradient_norm=1.0,
    harmless_changes=[
        HarmlessChange("unrolled-gru", every(nn.GRU, forward(_unrolled))),
        HarmlessChange(
            "hand-written-softmax",
            every(AttentionPooling, method("weights", _hand_written_softmax)),
        ),
        harmless.SPLIT_SUMS,
        harmless.REVERSED_SUMS,
        harmless.LAYER_NORM,
        harmless.HAND_WRITTEN_OPTIMIZER,
        harmless.checkpointing(GruLayer),
    ],
    faults=[
        _gru_fault("swapped-gates"),
        _gru_fault("inverted-update-gate"),
        _gru_fault("unflipped-direction"),
        Fault("dropped-residual", _LAYER, forward(GruLayer.branch)),
        Fault("softmax-axis", "pool", method("weights", lambda _, scores: scores.softmax(0))),
        Fault("norm-eps", "norm", attribute("eps", 1e-3)),
        faults.activation("hard-tanh", f"{_LAYER}.act", functional.hardtanh),
        faults.scale("embed", 0.05),
        faults.dropped_bias(f"{_LAYER}.project"),
        faults.transposed_weight(f"{_LAYER}.project"),
        faults.wrong_row("embed"),
        faults.imprecise_kernel(f"{_LAYER}.act"),
        _gru_fault("detached-state", "backward"),
        faults.doubled_weight_gradient(f"{_LAYER}.project"),
        faults.PADDED_CLASSES,
        faults.DOUBLED_LEARNING_RATE,
        faults.OTHER_MOMENTUM,
        faults.NO_CLIPPING,
    ],
    swept_module=f"{_LAYER}.project",
)
