"""Checks of the values that a virtual GPU computes. It prints each one's name and its verdict.

Every check is free of races, so it must pass under any schedule.
"""

import copy
import os
import sys
import threading
import traceback

import torch
from torch import cuda, nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

CHECKS = []
check = CHECKS.append


def same_on_both(function, *tensors, **tolerances):
    expected = function(*(each.clone() for each in tensors))
    actual = function(*(each.cuda() for each in tensors))
    assert_close(actual, expected, check_device=False, equal_nan=True, **tolerances)


def raises(kind, text, function):
    try:
        function()
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


@check
def training_matches_the_cpu():
    def losses(model, tokens):
        optimizer, found = torch.optim.AdamW(model.parameters(), 1e-2), []
        for _ in range(3):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(tokens), tokens)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            found.append(loss.item())
        return found

    layers = nn.Embedding(9, 16), nn.Linear(16, 16), nn.GELU(), nn.LayerNorm(16), nn.Linear(16, 9)
    model, tokens = nn.Sequential(*layers), torch.randint(9, (32,))
    actual = losses(copy.deepcopy(model).cuda(), tokens.cuda())
    assert_close(actual, losses(model, tokens), rtol=1e-5, atol=1e-5)


@check
def numbers_promote_and_round_as_on_the_cpu():
    half, integers = torch.tensor([1e-3, 2.0, -3.0]).half(), torch.tensor([1, -7, 2**40])
    same_on_both(lambda x: [x * 1e5, x / 1e5, 2 - x, x % 0.7, x.copysign(-0.0), 2**x], half)
    same_on_both(lambda x: [x + 0.5, x // 3, x & 6, x * 1j, x + True, x[0] * 2.5], integers)
    same_on_both(lambda x: [x.to(torch.uint8) - 9, torch.where(x > 0, x, 0.5), x << 2], integers)


@check
def host_scalars_are_taken_by_value():
    x, scalar = torch.ones(4, device="cuda"), torch.tensor(2.0)
    product = x * scalar
    scalar.fill_(9)
    assert product.tolist() == [2] * 4


@check
def in_place_and_out_variants_write_once():
    def compute(x):
        x.t().cumsum_(0)
        x.addmm_(x.clone(), x.clone(), beta=0.5)
        x[:, 0].addmv_(x.clone(), x[1].clone(), beta=2)
        x.index_put_((torch.tensor([0, 0, 2]),), x[1].clone(), accumulate=True)
        grown, gaps = x.new_empty(0), x.new_zeros(4, 8)
        torch.sort(x, out=(grown, x.new_empty(0, dtype=torch.long)))
        torch.softmax(x, 0, out=gaps[:, ::2])
        torch.cumsum(x, 1, out=x)
        return x, grown, gaps

    same_on_both(compute, torch.randn(4, 4))


@check
def results_have_cuda_strides():
    image = torch.randn(2, 3, 4, 4, device="cuda").contiguous(memory_format=torch.channels_last)
    assert image.relu().stride() == image.stride()
    assert torch.ones(3, 2, device="cuda").nonzero().stride() == (1, 6)
    assert torch.linalg.cholesky(torch.eye(3, device="cuda")).stride() == (1, 3)
    assert torch.linalg.svd(torch.eye(3, device="cuda")).Vh.stride() == (3, 1)


@check
def copies_of_every_kind():
    source = torch.arange(24.0).reshape(4, 6)
    places = {
        "pageable": lambda x: x.clone(),
        "pinned": lambda x: x.pin_memory(),
        "first": lambda x: x.to("cuda:0"),
        "second": lambda x: x.to("cuda:1"),
    }
    for origin, put in places.items():
        for target, put_target in places.items():
            for dtype in (torch.float32, torch.float16, torch.int64):
                for view in (lambda x: x, torch.t, lambda x: x[:, ::2]):
                    for non_blocking in (False, True):
                        to = put_target(torch.zeros(4, 6, dtype=dtype))
                        view(to).copy_(view(put(source)), non_blocking)
                        if non_blocking and not to.is_cuda:
                            cuda.synchronize(0), cuda.synchronize(1)
                        if target == "pinned" and non_blocking and not view(to).is_contiguous():
                            continue  # PyTorch reads its own temporary before the copy ends
                        assert view(to.cpu()).tolist() == view(source).tolist(), (origin, target)
    same_on_both(lambda x: x.conj().clone() + x.conj().imag, torch.randn(3, dtype=torch.cfloat))


@check
def sizes_that_depend_on_data():
    def compute(x):
        y = x.clone()
        y[y > 2] = y[y > 2] * 2
        counted = x.unique(return_counts=True, return_inverse=True), x.unique_consecutive()
        return x.nonzero(), x[x > 1], y, counted, x.bincount(), x.repeat_interleave(x), x.equal(y)

    same_on_both(compute, torch.tensor([3, 0, 1, 1, 4, 0]))


@check
def large_inputs_which_take_other_host_code():
    def compute(x, keys):
        weight = x[:200].reshape(100, 2).clone().requires_grad_()
        embedded = nn.functional.embedding(keys, weight, scale_grad_by_freq=True)
        embedded.sum().backward()
        rows = x.reshape(2, -1)
        ordered = rows.sort().values, x.topk(3000).values, x.median(), rows.kthvalue(9).values
        searched = keys.mode().values, torch.isin(keys, keys[:500] * 2), torch.isin(7, keys)
        summed = x.cumsum(0), x.clone().index_put_((keys,), x, True), keys.bincount(x), x.var()
        masked = x.clone().masked_scatter_(keys > 50, x), x.masked_select(keys > 50)
        return weight.grad, ordered, searched, summed, masked, torch.bucketize(0.5, ordered[0][0])

    same_on_both(compute, torch.rand(20000).double(), torch.randint(100, (20000,)))
    assert torch.randperm(40000, device="cuda").sort().values.tolist() == list(range(40000))


@check
def scripted_functions():
    def function(x):
        return (x * 2 + 1).tanh() * x

    scripted = torch.jit.script(function)
    for _ in range(4):
        same_on_both(lambda x: scripted(x) if x.is_cuda else function(x), torch.randn(8))


@check
def linear_algebra_reports_its_errors():
    singular = torch.zeros(2, 2, device="cuda")
    raises(torch.linalg.LinAlgError, "singular", lambda: torch.linalg.inv(singular))
    raises(torch.linalg.LinAlgError, "positive-definite", lambda: torch.linalg.cholesky(singular))
    raises(RuntimeError, "same device", lambda: torch.linalg.solve(singular, torch.ones(2)))
    raises(RuntimeError, "cannot be multiplied", lambda: singular @ singular.new_ones(3, 3))
    assert torch.linalg.inv_ex(singular).info.item() == 1


@check
def types_that_the_cpu_lacks():
    x = torch.randn(8)
    assert_close(torch.fft.fft(x.cuda().half()).cfloat().cpu(), torch.fft.fft(x), atol=0.02, rtol=0)
    same_on_both(lambda x: x.to(torch.float8_e4m3fn).float(), x)
    assert torch.arange(4, device="cuda").histc(2).tolist() == [2, 2]
    with torch.autocast("cuda"):
        product = x.cuda()[None] @ x.cuda()[:, None]
    assert product.dtype is torch.float16
    assert_close(product.item(), (x @ x).item(), rtol=5e-3, atol=0)


@check
def random_numbers_follow_the_cuda_generator():
    def draw():
        ones = torch.ones(64, device="cuda")
        draws = ones.clone().normal_(), nn.functional.dropout(ones), ones.multinomial(64)
        return torch.stack(
            [*draws, torch.randperm(64, device="cuda"), torch.poisson(ones)]
        ).tolist()

    cpu_state = torch.get_rng_state()
    cuda.manual_seed(7)
    first, state, second = draw(), cuda.get_rng_state(), draw()
    assert all(a != b for a, b in zip(first, second, strict=True))
    cuda.set_rng_state(state)
    assert draw() == second
    cuda.manual_seed(7)
    own = torch.Generator("cuda").manual_seed(7)
    assert torch.randn(64, device="cuda", generator=own).tolist() == first[0]
    with cuda.stream(cuda.Stream()):
        assert draw() == first
    cuda.manual_seed(7 + 2**32)
    assert draw() != first
    assert torch.get_rng_state().equal(cpu_state)
    sample = torch.randn(20000, device="cuda")
    assert abs(sample.mean()) < 0.03 and abs(sample.std() - 1) < 0.03


@check
def distributions_have_their_means():
    two, kinds = torch.full((20000,), 2.0, device="cuda"), torch.distributions
    for each in (
        kinds.Normal(two, two),
        kinds.Uniform(two, 2 * two),
        kinds.Bernoulli(two / 8),
        kinds.Binomial(5 * two, two / 8),
        kinds.Exponential(two),
        kinds.Geometric(two / 8),
        kinds.Poisson(two),
        kinds.Gamma(two, two),
        kinds.Beta(two, 3 * two),
        kinds.OneHotCategorical(torch.stack([two, 3 * two], 1)),
    ):
        assert_close(each.sample().mean(0), each.mean[0], rtol=0.06, atol=0, msg=str(each))


@check
def checkpointing_repeats_its_dropout():
    x = torch.ones(64, device="cuda", requires_grad=True)
    y = checkpoint(lambda x: nn.functional.dropout(x) * x, x, use_reentrant=False)
    y.sum().backward()
    assert_close(x.grad, 2 * y.detach())


@check
def a_replay_draws_what_eager_code_would():
    def step():
        return torch.stack([torch.rand(8, device="cuda") * x, torch.randn(8, device="cuda")])

    x, graph = torch.ones(8, device="cuda"), cuda.CUDAGraph()
    with cuda.graph(graph):
        captured = step()
    x.fill_(3)
    cuda.manual_seed(1)
    replayed = [graph.replay() or captured.tolist() for _ in range(2)]
    cuda.manual_seed(1)
    assert replayed == [step().tolist() for _ in range(2)]
    assert replayed[0] != replayed[1]


@check
def modes_see_only_the_programs_operators():
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            seen.append(operator._opname)
            return operator(*args, **(kwargs or {}))

    class FunctionRecorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function.__name__)
            return function(*args, **(kwargs or {}))

    x = torch.ones(2, 2, device="cuda")
    for mode in (Recorder, FunctionRecorder):
        seen = []
        with mode():
            y = x.mm(x).lgamma().nonzero()
        assert (seen, len(y)) == (["mm", "lgamma", "nonzero"], 0), seen


@check
def any_mode_and_any_thread():
    x, found = torch.arange(3.0, device="cuda"), []
    with torch.inference_mode(), torch.device("cuda"), torch.autocast("cpu"):
        found.append((x[None] @ torch.eye(3))[0].mul_(2).tolist())
    found.append(torch.func.vmap(torch.func.grad(lambda x: x * x))(x).tolist())
    thread = threading.Thread(target=lambda: found.append((x + x).tolist()))
    thread.start(), thread.join()
    cuda._sleep(1000)
    assert found == [[0, 2, 4]] * 3


@check
def lists_may_span_devices():
    tensors = [torch.ones(2, device=each) for each in ("cuda:0", "cuda:1", "cpu")]
    cuda.synchronize(1)
    torch._foreach_mul_(tensors, 3)
    cuda.synchronize(0)
    torch._foreach_add_(tensors[:1], tensors[:1])
    assert [each.tolist() for each in tensors] == [[6, 6], [3, 3], [3, 3]]


@check
def sparse_tensors():
    def compute(x, weight, tokens):
        coo, csr = x.to_sparse(), x.to_sparse_csr()
        total = coo + coo
        total.add_(coo)
        weight.requires_grad_()
        optimizer = torch.optim.SparseAdam([weight])
        nn.functional.embedding(tokens, weight, sparse=True).sum().backward()
        optimizer.step()
        products = coo @ x, csr @ x, csr @ x[0], (coo * coo).to_dense(), csr.to_dense()
        return total.coalesce().values(), products, weight.detach()

    same_on_both(compute, torch.randn(4, 4).relu(), torch.randn(5, 2), torch.tensor([1, 1, 3]))


@check
def nested_tensors():
    def compute(a, b):
        nested = torch.nested.nested_tensor([a, b])
        return ((nested + nested) * 2).relu().to_padded_tensor(0)

    def compute_jagged(a, b):
        nested = torch.nested.nested_tensor([a, b], layout=torch.jagged)
        return nested.sin().softmax(-1).to_padded_tensor(0)

    def encode(x, padding):
        with torch.no_grad():
            return encoder.to(x.device)(x, src_key_padding_mask=padding)

    same_on_both(compute, torch.randn(2, 4), torch.randn(3, 4))
    same_on_both(compute_jagged, torch.randn(2, 4), torch.randn(3, 4))
    for heads in 2, 4:  # no fused kernel takes heads of 4 features
        layer = nn.TransformerEncoderLayer(16, heads, 16, batch_first=True)
        nn.init.normal_(layer.self_attn.in_proj_bias)
        encoder = nn.TransformerEncoder(layer, 1).eval()
        same_on_both(encode, torch.randn(2, 3, 16), torch.tensor([[0, 0, 1], [0, 0, 0]]).bool())


@check
def a_forked_child_leaves_its_parents_work_alone():
    x = torch.ones(4, device="cuda").add_(1)
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0 and x.tolist() == [2] * 4


torch.manual_seed(0)
for each in CHECKS:
    try:
        each()
        print(each.__name__, "passed")
    except Exception:
        print(each.__name__, "FAILED")
        traceback.print_exc()
