"""Compares Triton kernels and compiled models on a virtual GPU with PyTorch on the CPU."""

import copy
import sys

import pytest
import torch
import torch.nn.functional as F
import triton
import triton_sources as kernels
from torch import nn
from torch.testing import assert_close
from triton.tools.tensor_descriptor import TensorDescriptor

CHECKS = []


def check(function):
    CHECKS.append(function)


def zeros(*shape, dtype=torch.float32):
    return torch.zeros(shape, dtype=dtype, device="cuda")


@check
def softmax():
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        x, y = torch.randn(5, 37, dtype=dtype), zeros(5, 37, dtype=dtype)
        kernels.softmax[(2,)](x.cuda(), y, 5, 37)
        assert_close(y.cpu(), x.softmax(1), rtol=4 * torch.finfo(dtype).eps, atol=1e-6)


@check
def autotuned_matmul():
    for dtype in (torch.float32, torch.bfloat16):
        a, b, c = torch.randn(40, 70, dtype=dtype), torch.randn(70, 50, dtype=dtype), zeros(40, 50)

        def grid(meta):
            return (triton.cdiv(40, meta["TILE"]) * triton.cdiv(50, meta["TILE"]),)

        kernels.matmul[grid](a.cuda(), b.cuda(), c, 40, 50, 70)
        assert_close(c.cpu(), a.float() @ b.float(), rtol=1e-5, atol=1e-4)
        assert kernels.matmul.best_config.kwargs == {"TILE": 32}


@check
def locks_and_atomics():
    x, dy = torch.randn(6, 16), torch.randint(-9, 9, (6, 16)).bfloat16()
    dw, db, lock = zeros(16), zeros(16, dtype=torch.bfloat16), zeros(1, dtype=torch.int32)
    kernels.layer_norm_gradients[(6,)](x.cuda(), dy.cuda(), dw, db, lock, 16)
    assert_close(dw.cpu(), (dy * F.layer_norm(x, [16])).sum(0))
    assert_close(db.cpu(), dy.sum(0))
    values, indices, result = torch.randn(32) - 1, torch.arange(32) % 5, zeros(5) - 9
    kernels.scatter_max[(1,)](values.cuda(), indices.cuda(), result, 32)
    assert result.tolist() == [values[n::5].max().item() for n in range(5)]


@check
def scans_and_reductions():
    factors, terms, y = torch.rand(16), torch.randn(16), zeros(5, 16)
    kernels.scans[(1,)]((factors.cuda(), terms.cuda()), y, 16)
    recurrence = terms.clone()
    for n in range(1, 16):
        recurrence[n] += recurrence[n - 1] * factors[n]
    suffix_sums, index = terms.flip(0).cumsum(0).flip(0), terms.argmax().float().expand(16)
    expected = [recurrence, suffix_sums, terms.cummax(0)[0], terms.sort()[0], index]
    assert_close(y.cpu(), torch.stack(expected))


@check
def integers_follow_the_compiler():
    x, y = torch.tensor([-(2**31), -15, -1, 0, 5, 6, 15, 2**31 - 1]), zeros(7, 8, dtype=torch.int64)
    kernels.integers[(1,)](x.int().cuda(), y, 8)
    bits, minus_one = x % 2**32, torch.full((8,), -1)
    quotient = x.div(7, rounding_mode="trunc")
    expected = [
        quotient,
        bits // 7,
        bits >> 3,
        bits > 5,
        (x <= 5) | (x == 15),
        minus_one,
        minus_one,
    ]
    assert torch.equal(y.cpu(), torch.stack(expected))


@check
def narrow_floats_round_to_nearest():
    for dtype in (torch.float16, torch.bfloat16):
        x, y = torch.randn(256), zeros(256, dtype=dtype)
        kernels.narrow_floats[(1,)](x.cuda(), y, 256)
        x = x.to(dtype)
        assert torch.equal(y.cpu(), torch.where(x < -0.5, x * x, x + 1.5))


@check
def random_numbers_are_those_of_a_gpu():
    y = zeros(4, dtype=torch.int64)
    kernels.philox[(1,)](y, 0)
    # Philox4x32-10's published result for a counter and a key of zeros.
    assert y.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@check
def block_pointers_and_descriptors():
    x, y = torch.randn(12, 7), zeros(7, 12)
    kernels.transpose[(1,)](x.cuda(), TensorDescriptor.from_tensor(y, [16, 16]), 12, 7, 16)
    assert torch.equal(y.cpu(), x.T)


@check
def a_graph_replays_a_kernel_and_does_not_run_it_when_captured():
    x, graph = zeros(8) + 1, torch.cuda.CUDAGraph()
    kernels.scale[(1,)](x, 2, 4, 3.0, 8)
    with torch.cuda.graph(graph):
        kernels.scale[(1,)](x, 2, 4, 3.0, 8)
    graph.replay()
    graph.replay()
    assert x.tolist() == [1, 1, 27, 27, 27, 27, 1, 1]


@check
def bad_launches_fail_as_on_a_gpu():
    with pytest.raises(ValueError, match="cpu tensor"):
        kernels.scale[(1,)](torch.ones(8), 2, 4, 3.0, 8)
    with pytest.raises(triton.CompilationError, match="power of 2"):
        kernels.scale[(1,)](zeros(8), 2, 4, 3.0, 7)


@check
def kernels_that_cannot_be_computed():
    x, wild = zeros(1, dtype=torch.int32), zeros(1, dtype=torch.int64) + 2**50
    kernels.assembly[(1,)](x)  # found: not-modelled
    kernels.grid_barrier[(2,)](x)  # found: not-modelled
    kernels.gather[(1,)](x, wild, x, 1)  # found: not-modelled


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(11, 16), nn.LayerNorm(16)
        self.mix, self.head = nn.Linear(16, 16), nn.Linear(16, 11)

    def forward(self, tokens):
        x = self.norm(self.embedding(tokens))
        x = x + F.gelu(self.mix((x @ x.mT / 4).softmax(-1) @ x))
        return F.cross_entropy(self.head(x).flatten(0, 1), tokens.roll(1, 1).flatten())


@check
def a_compiled_model_trains_in_cuda_graphs():
    expected = LanguageModel()
    actual = copy.deepcopy(expected).cuda()
    compiled = torch.compile(actual, mode="reduce-overhead")
    optimizers = [torch.optim.SGD(each.parameters(), 0.1) for each in (expected, actual)]
    for _ in range(4):
        tokens = torch.randint(11, (3, 9))
        losses = expected(tokens), compiled(tokens.cuda())
        assert_close(losses[1].cpu(), losses[0])
        for loss, optimizer in zip(losses, optimizers, strict=True):
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    assert_close(actual.cpu().state_dict(), expected.state_dict())


@check
def compiled_dropout_with_dynamic_shapes_in_bfloat16():
    dropout = torch.compile(lambda x: F.dropout(x, 0.25), dynamic=True)
    for size in (3000, 9001):
        x = zeros(size, dtype=torch.bfloat16) + 3
        torch.manual_seed(1)
        first, second = dropout(x).cpu(), dropout(x).cpu()
        torch.manual_seed(1)
        assert torch.equal(dropout(x).cpu(), first) and not torch.equal(first, second)
        assert first.unique().tolist() == [0, 4] and 0.22 < (first == 0).float().mean() < 0.28


for each in CHECKS:
    if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
        torch.manual_seed(0)
        each()
        print("passed", each.__name__)
