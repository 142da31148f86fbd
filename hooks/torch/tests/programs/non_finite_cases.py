"""Programs that make NaNs and infinities: non_finite_cases.py OUT [DEVICE] [CASE...]

Each case is watched into a folder of its own. A comment `found: OPERATOR` marks the line of each
error that it must give, and `warned: OPERATOR` that of a warning. The others must be clean.
"""

import math
import sys
from pathlib import Path

import torch
import torch.nn.functional as F  # noqa: N812
from torch import nn
from torch.utils.checkpoint import checkpoint

import weir_torch

CASES = {}
INF = math.inf


def case(function):
    CASES[function.__name__] = function
    return function


def train(model, loss_of, steps=3, optimizer=None):
    optimizer = optimizer or torch.optim.AdamW(model.parameters())
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        loss = loss_of(step)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        loss.item()


def train_scaled(model, loss_of, steps, scale, **options):
    optimizer = torch.optim.SGD(model.parameters(), 0.01, **options)
    scaler = torch.amp.GradScaler(torch.get_default_device().type, init_scale=scale)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        scaler.scale(loss_of(step)).backward()
        if not options:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()
        scaler.step(optimizer)
        scaler.update()
    return scaler.get_scale()


class Block(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.function = function
        self.mask = torch.tensor([0, 0, 0, -INF])

    def forward(self, x, weights):
        masked = self.linear(x) + self.mask
        return x + self.function(masked.softmax(-1), weights)


class Blocks(nn.Module):
    def __init__(self, function, call=lambda block, *inputs: block(*inputs)):
        super().__init__()
        self.blocks = nn.ModuleList(Block(function) for _ in range(3))
        self.call = call

    def forward(self, step):
        x, weights = torch.randn(2, 4), torch.full((2, 1), 2.0)
        weights[0] = -1 if step == 3 else 1
        for block in self.blocks:
            x = self.call(block, x, weights)
        return x.square().mean()


@case
def late_in_forward():
    model = Blocks(lambda h, weights: h * weights.log())  # found: log
    train(model, model, 5)


@case
def late_in_backward():
    def norm(h, weights):
        squares = (h * weights.clamp(min=0)).pow(2).sum(-1, keepdim=True)
        return squares.sqrt()  # found: div

    model = Blocks(norm)
    train(model, model, 5)


@case
def recomputed_by_a_checkpoint():
    model = Blocks(
        lambda h, weights: h * weights.log(),  # found: log
        lambda *arguments: checkpoint(*arguments, use_reentrant=False),
    )
    train(model, model, 4)


@case
def overflow_that_becomes_a_nan():
    model = nn.LayerNorm(4)
    x = torch.arange(4.0) * 50
    train(model, lambda step: model((x * (step - 1)).exp()).sum())  # found: exp


@case
def divergence():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
    for parameter in model.parameters():
        nn.init.constant_(parameter, 0.5)
    optimizer = torch.optim.SGD(model.parameters(), 3)
    for _ in range(12):
        optimizer.zero_grad()
        model(torch.ones(4)).square().backward()  # found: addmm
        optimizer.step()


@case
def two_causes_in_one_loss():
    model, x = nn.Linear(2, 1), torch.tensor([-1.0, 1.0])
    first = x.sqrt()  # found: sqrt
    second = (x * 2).acos()  # found: acos
    train(model, lambda _: model(first + second).sum())


@case
def inference_with_no_use():
    with torch.inference_mode():
        nn.Linear(2, 2)(torch.zeros(2) / torch.zeros(2))  # found: div


@case
def overflow_before_an_argmax():
    (torch.tensor([1.0, 9e4]).half() * 2).argmax().item()  # found: _to_copy


@case
def in_place_on_a_view():
    x = torch.tensor([[1.0, 4.0], [-2.0, 9.0]])
    x[0].sqrt_()
    x[:, 0].log_()  # found: log
    x.tolist()


@case
def skipped_by_the_program():
    loss = torch.ones(0).mean()  # found: mean
    assert torch.isnan(loss)


@case
def nan_in_the_data():
    model, data = nn.Linear(2, 1), torch.tensor([[1.0, math.nan]])
    train(model, lambda _: model(data).sum())  # found: addmm


@case
def nan_written_through_numpy():
    model, data = nn.Linear(2, 1), torch.ones(1, 2, device="cpu")
    array = data.numpy()

    def loss_of(step):
        array[0, 0] = math.nan if step == 2 else 1
        return model(torch.ones(1, 2).copy_(data)).sum()  # found: copy

    train(model, loss_of)


@case
def nan_in_a_checkpoint():
    model = nn.Linear(1, 1, bias=False)
    model.load_state_dict({"weight": torch.tensor([[math.nan]], device="cpu")})  # found: copy
    repr(model(torch.ones(1)))


@case
def nan_that_returns_as_a_number():
    total = torch.tensor(-1.0).sqrt().item()  # found: sqrt
    (torch.ones(2) * total + torch.tensor(total)).tolist()


@case
def made_by_the_optimizer():
    model = nn.Linear(2, 1, bias=False)
    optimizer = torch.optim.Adam(model.parameters(), eps=0, foreach=False)
    model(torch.zeros(2)).sum().backward()
    optimizer.step()  # found: addcdiv


@torch.library.custom_op("non_finite_cases::root", mutates_args=())
def root(x: torch.Tensor) -> torch.Tensor:
    return x.sqrt()


@case
def made_by_a_custom_operator():
    root(-torch.ones(2)).sum().item()  # found: root


@case
def fully_masked_row():
    scores = torch.randn(2, 3).masked_fill(torch.tensor([[True], [False]]), -INF)
    scores.softmax(-1).sum().item()  # found: _softmax


@case
def masked_target():
    model, mask = nn.Linear(2, 2), torch.tensor([True, False])
    logits = model(torch.ones(1, 2)).masked_fill(mask, -INF)  # found: masked_fill
    F.cross_entropy(logits, torch.tensor([0])).backward()


@case
def discarded_in_forward_but_not_in_backward():
    model = nn.Linear(1, 2)
    nn.init.constant_(model.bias, -9)

    def loss_of(_):
        x = model(torch.ones(1))
        return torch.where(x > 0, x.sqrt(), 0).sum()  # found: sqrt

    train(model, loss_of)


@case
def overflow_hidden_by_arithmetic():
    x = torch.full((4,), 300.0).half()
    squares = x * x  # warned: mul
    assert (x / squares.sum().sqrt()).sum().item() == 0


@case
def nan_hidden_by_a_comparison():
    predictions = torch.tensor([-1.0, 1.0]).sqrt()  # warned: sqrt
    (predictions.sigmoid() > 0.5).sum().item()
    scores = torch.tensor([1.0, 99.0]).exp()  # warned: exp
    assert not (scores / scores).mean() < 1


@case
def nan_that_a_comparison_selects_away():
    counts = torch.tensor([0.0, 2.0])
    ratios = counts / counts
    torch.where(ratios > 0, ratios, 0).tolist()
    hidden = torch.ones(2, dtype=torch.bool)
    (torch.randn(2).masked_fill(hidden, math.nan) > 0).tolist()


@case
def overflow_in_running_statistics():
    model = nn.Sequential(nn.BatchNorm1d(1))
    model[0].running_var.fill_(3e38)
    model[0].momentum = -1.0  # which doubles the running variance, and leaves the output finite
    train(model, lambda _: model(torch.randn(4, 1)).sum(), 2)  # found: native_batch_norm


@case
def forward_nan_under_a_scaler():
    model = nn.Linear(2, 1)
    train_scaled(model, lambda _: model(torch.tensor([-1.0, 1]).log()).sum(), 2, 8.0)  # found: log


@case
def division_by_zero_under_a_scaler():
    model = nn.Linear(2, 1)
    train_scaled(model, lambda _: (model(torch.ones(2)) * 0).sqrt().sum(), 2, 8.0)  # found: div


@case
def overflow_that_no_scale_stops():
    model = nn.Linear(2, 1)

    def loss_of(_):
        y = model(torch.ones(2))  # found: mul
        y.register_hook(lambda gradient: gradient * 1e30 * 1e30)
        return y.sum()

    assert train_scaled(model, loss_of, 8, 8.0) < 1


@case
def overflow_that_a_scaler_handles():
    for options in ({}, {"fused": True}):
        model = nn.Linear(2, 1)

        def loss_of(_, model=model):
            return model(torch.ones(2)).half().float().sum()

        assert train_scaled(model, loss_of, 8, 2.0**20, **options) == 2.0**15


@case
def scaled_loss_that_overflows():
    model = nn.Linear(2, 1)
    train_scaled(model, lambda _: model(torch.ones(2)).sum() + 100, 2, 2.0**127)


@case
def masks():
    model, keep = nn.Linear(3, 3), torch.ones(3, 3).tril().bool()
    least = torch.finfo(torch.float32).min
    soft = torch.zeros(3, 3).masked_fill(~keep, least)
    kept = [
        torch.full((3, 3), -INF).triu(1),
        torch.where(keep, 0.0, -INF),
        keep.float().log(),
        soft + soft,
        soft.half().float(),
        nn.Transformer.generate_square_subsequent_mask(3),
    ]
    for mask in kept:
        mask.tolist()
        train(model, lambda _, m=mask: (model(torch.randn(3, 3)) + m).softmax(-1)[:, 0].sum(), 1)
        (torch.randn(3, 3) + mask).max(-1).values.tolist()
        (torch.randn(3, 3) + mask).log_softmax(-1).argmax(-1).tolist()


@case
def sentinels():
    best = torch.full((3,), INF)
    best.tolist()
    torch.minimum(best, torch.randn(3)).tolist()
    distances = torch.cdist(torch.randn(4, 2), torch.randn(4, 2)).fill_diagonal_(INF)
    distances.topk(2, largest=False).indices.tolist()
    results = torch.full((3,), math.nan)
    results[0] = 1
    assert results.nanmean().item() == 1 and math.isnan(results.tolist()[1])


@case
def discarded_values():
    x = torch.tensor([-1.0, 0.0, 2.0])
    torch.where(x > 0, x.log(), 0).tolist()
    torch.where(x > 0, x.log(), -INF).tolist()
    torch.where(x > 0, x.abs().log(), -INF).tolist()
    torch.nan_to_num(x / x).tolist()
    x.sqrt()[1:].tolist()
    (1 / x).clamp(max=9).tolist()
    torch.where(x > 1, x.abs().log().long(), 0).tolist()
    ratio = x / x
    ratio[ratio.isnan()] = 0
    assert ratio.isfinite().all()
    hidden = torch.ones(2, 3, dtype=torch.bool)
    torch.randn(2, 3).masked_fill(hidden, -INF).softmax(-1).masked_fill(hidden, 0).tolist()
    (torch.tensor([0.0, 0.5]).log() + torch.rand(2)).argmax().item()


@case
def missing_targets_that_are_masked():
    model, targets = nn.Linear(2, 2), torch.tensor([1.0, math.nan])
    known = ~targets.isnan()
    train(model, lambda _: F.mse_loss(model(torch.ones(2))[known], targets[known]))


@case
def uninitialized_memory():
    torch.use_deterministic_algorithms(True)  # which fills new memory with NaNs
    try:
        buffer = torch.empty(4, 2)
        for row in range(3):
            buffer[row] = torch.randn(2)
        (buffer * 2).half()[:3].tolist()
        torch.add(torch.ones(2), 1, out=torch.empty(2)).tolist()
        torch.ones(2).resize_(6).mul(2).tolist()
        ones = torch.ones(1, 2, 2)
        torch.baddbmm(torch.empty(1, 2, 2), ones, ones, beta=0).tolist()
        torch.empty(3).log().tolist()
    finally:
        torch.use_deterministic_algorithms(False)


@case
def fault_beside_uninitialized_memory():
    torch.use_deterministic_algorithms(True)
    buffer = torch.empty(4)
    torch.use_deterministic_algorithms(False)
    buffer[:2] = -1
    buffer[:2].sqrt().tolist()  # found: sqrt


@case
def library_internals():
    distributions = torch.distributions
    probabilities = torch.tensor([0.0, 0.25, 0.75])
    for each in (
        distributions.Categorical(probabilities),
        distributions.Categorical(logits=probabilities.log()),
        distributions.Bernoulli(probabilities),
        distributions.Uniform(0.0, 1.0),
    ):
        each.log_prob(each.sample()).tolist()
        each.entropy().tolist()
    categorical = distributions.Categorical(logits=probabilities.log())
    distributions.kl_divergence(categorical, categorical).item()
    model = nn.Linear(2, 1)
    optimizer = torch.optim.RAdam(model.parameters(), foreach=True)
    train(model, lambda _: model(torch.ones(2)).sum(), 1, optimizer)
    nn.init.trunc_normal_(torch.empty(64), std=0.02).tolist()
    x = torch.zeros(2, 3, requires_grad=True)
    (x.norm(dim=1).sum() + x.pow(2).sum() + F.normalize(x).sum() + x.std()).backward()
    F.kl_div(x.log_softmax(-1), probabilities.expand(2, 3), reduction="sum").backward()
    x.grad.tolist()


@case
def padded_transformer():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    model = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    causal = torch.ones(5, 5, dtype=torch.bool).triu(1)
    train(model, lambda _: model(torch.randn(2, 5, 8), causal, padding).square().mean(), 2)
    with torch.no_grad():
        model.eval()(torch.randn(2, 5, 8), src_key_padding_mask=padding).tolist()


@case
def connectionist_loss():
    model = nn.Linear(3, 4)

    def loss_of(_):
        scores = model(torch.randn(4, 2, 3)).log_softmax(-1)
        targets = torch.tensor([[1, 2, 0], [1, 1, 1]])
        return F.ctc_loss(scores, targets, (4, 4), (2, 3), zero_infinity=True)

    train(model, loss_of)


def main(out, device="cpu", *names):
    torch.set_default_device(device)
    for name in names or CASES:
        torch.manual_seed(0)
        with weir_torch.watch(Path(out, name), trace=device != "cpu", check_numerics=True):
            CASES[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
