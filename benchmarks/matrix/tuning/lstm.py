"""A language model: one `nn.LSTM`, and then layers that call an `nn.LSTMCell` at each position."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix import data, faults, harmless
from matrix.editing import attribute, every, forward, method, on_input
from matrix.training import ADAM, Architecture, Batch, Fault, HarmlessChange, Size

State = tuple[Tensor, Tensor]


class CellLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(width, width)
        self.norm = nn.LayerNorm(width)

    def carry(self, state: State) -> State:
        return state

    def forward(self, x: Tensor) -> Tensor:
        state, outputs = None, []
        for position in x.unbind(1):
            state = self.cell(position, state and self.carry(state))
            outputs.append(state[0])
        return self.norm(x + torch.stack(outputs, 1))


class LstmLanguageModel(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.embedding = nn.Embedding(data.VOCABULARY, size.width)
        self.dropout = nn.Dropout(0.1)
        self.lstm = nn.LSTM(size.width, size.width, batch_first=True)
        self.layers = nn.Sequential(*(CellLayer(size.width) for _ in range(size.depth // 2)))
        self.head = nn.Linear(size.width, data.VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.dropout(self.embedding(tokens))
        if torch.is_autocast_enabled("cpu"):
            # For float32 inputs PyTorch picks oneDNN's LSTM, which most CPUs lack in 16 bits.
            x = x.to(torch.get_autocast_dtype("cpu"))
        return self.head(self.layers(self.lstm(x)[0]))


def _batch(size: Size) -> Batch:
    return data.next_tokens(8, size.length // 2)


def _advance(
    weights: Sequence[Tensor],
    x: Tensor,
    state: State | None,
    gate_order: str = "ifgo",
    forget_bias: float = 0,
) -> State:
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    hidden, memory = state or (torch.zeros_like(x), torch.zeros_like(x))
    sums = functional.linear(
        torch.cat([x, hidden], -1), torch.cat([input_weight, hidden_weight], 1)
    )
    gates = dict(zip(gate_order, (sums + input_bias + hidden_bias).chunk(4, -1), strict=True))
    memory = (gates["f"] + forget_bias).sigmoid() * memory + gates["i"].sigmoid() * gates[
        "g"
    ].tanh()
    return gates["o"].sigmoid() * memory.tanh(), memory


def _cell(cell: nn.LSTMCell, x: Tensor, state: State | None, forget_bias: float = 0) -> State:
    return _advance(list(cell.parameters()), x, state, forget_bias=forget_bias)


def _unrolled(lstm: nn.LSTM, x: Tensor, gate_order: str = "ifgo") -> tuple[Tensor, State]:
    states: list[State] = []
    for position in x.unbind(1):
        previous = states[-1] if states else None
        states.append(_advance(lstm.all_weights[0], position, previous, gate_order))
    hidden, memory = states[-1]
    return torch.stack([each[0] for each in states], 1), (hidden[None], memory[None])


def _load_gates_in_onnx_order(cell: nn.LSTMCell) -> None:
    for parameter in cell.parameters():
        input_gate, forget_gate, candidate, output_gate = parameter.data.chunk(4)
        parameter.data = torch.cat([input_gate, output_gate, forget_gate, candidate])


def _norm_with_sample_variance(norm: nn.LayerNorm, x: Tensor) -> Tensor:
    variance, mean = torch.var_mean(x.float(), -1, keepdim=True)
    return ((x - mean) * (variance + norm.eps).rsqrt() * norm.weight + norm.bias).to(x.dtype)


_LAYER = "layers.{}"

ARCHITECTURE = Architecture(
    "lstm",
    LstmLanguageModel,
    _batch,
    ADAM,
    max_gradient_norm=0.25,
    harmless_changes=[
        HarmlessChange("hand-written-cell", every(nn.LSTMCell, forward(_cell))),
        HarmlessChange("unrolled-lstm", every(nn.LSTM, forward(_unrolled))),
        harmless.NO_MKLDNN,
        harmless.LAYER_NORM,
        harmless.ONE_HOT,
        harmless.CHUNKED_LOSS,
        harmless.FOREACH_OPTIMIZER,
    ],
    faults=[
        Fault("swapped-gates", "lstm", forward(partial(_unrolled, gate_order="figo"))),
        Fault("gates-loaded-out-of-order", f"{_LAYER}.cell", _load_gates_in_onnx_order),
        Fault("forget-bias", f"{_LAYER}.cell", forward(partial(_cell, forget_bias=1))),
        Fault("reversed-time", "lstm", on_input(lambda x: x.flip(1))),
        Fault("swapped-state", _LAYER, method("carry", lambda _, state: state[::-1])),
        Fault("sample-variance", f"{_LAYER}.norm", forward(_norm_with_sample_variance)),
        Fault("dropout-rate", "dropout", attribute("p", 0.2)),
        Fault("index-off-by-one", "embedding", on_input(lambda ids: (ids + 1) % data.VOCABULARY)),
        faults.scale("embedding", 0.1),
        faults.dropped_bias("head"),
        faults.short_sum("head"),
        faults.stray_cast("lstm"),
        Fault(
            "detached-memory",
            _LAYER,
            method("carry", lambda _, state: (state[0], state[1].detach())),
            "backward",
        ),
        faults.scaled_input_gradient("lstm", 2),
        faults.MISCOUNTED_MEAN,
        faults.OTHER_MOMENTUM,
        faults.NO_CLIPPING,
        faults.MISPORTED_OPTIMIZER,
    ],
    swept_module=f"{_LAYER}.norm",
)
