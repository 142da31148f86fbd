"""What a dump says of each tensor: its role, its module, and how it was computed."""

import gc
import threading
import weakref
from unittest import mock

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import weir_torch
from dumped_steps import dumped, flags, line_number, marked_line, operators, sources, tensor_lines
from weir_torch._dump import lineage
from weir_torch._numerics import program_hooks


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x  # squares

    @staticmethod
    def backward(context, gradient):
        return 2 * gradient * context.saved_tensors[0]


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(4, 4), nn.Linear(4, 4)
        self.register_buffer("scale", torch.ones(4))

    def forward(self, x):
        hidden = self.up(x)
        gated = Square.apply(hidden.tanh()) * self.scale  # gates
        return self.down(gated)


def train(model, optimizer, steps=1):
    for _ in range(steps):
        labels = torch.randint(4, (3,)).roll(1)  # makes the labels
        optimizer.zero_grad()
        functional.cross_entropy(model(torch.randn(3, 4)), labels).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()


@pytest.fixture(scope="module", params=[False, True], ids=["untraced", "traced"])
def step(tmp_path_factory, request):
    model = Gated()
    optimizer = torch.optim.SGD(model.parameters())
    with dumped(tmp_path_factory.mktemp("gated"), "1,2", trace=request.param) as lines:
        train(model, optimizer, 2)
    return lines


def test_each_tensor_has_its_role_and_its_module(step):
    wanted = {
        "up.weight": ("parameter", "up"),
        "scale": ("buffer", ""),
        "input": ("input", ""),
        "up.output": ("output", "up"),
        "loss": ("loss", None),
        "up.output.grad": ("output_gradient", "up"),
        "up.weight.grad": ("gradient", "up"),
        "up.weight.updated": ("updated", "up"),
    }
    assert {name: (step[name]["role"], step[name].get("module")) for name in wanted} == wanted


def test_forward_is_followed_through_tensors_that_are_not_dumped(step):
    line = step["down.input"]
    assert (sources(line), operators(line)) == ({"up.output", "scale"}, ["tanh", "mul"])
    assert line_number(line["lineage"]["site"]) == marked_line(Gated, "gates")
    assert (line["lineage"]["precision"], line["lineage"]["modules"]) == ("float32", [""])
    assert step["output"]["lineage"] == {"sources": [{"step": 2, "name": "down.output"}]}
    assert step["up.weight"]["lineage"] == {"sources": [{"step": 1, "name": "up.weight.updated"}]}


def test_backward_has_its_saved_tensors_and_the_forward_modules_and_line(step):
    line = step["up.output.grad"]
    assert sources(line) == {"output.grad", "down.weight", "scale", "up.output"}
    assert {"mm", "tanh_backward"} <= set(operators(line))
    assert line["lineage"]["modules"] == ["down", ""]
    assert line_number(line["lineage"]["site"]) == marked_line(Gated, "gates")
    assert sources(step["up.weight.grad"]) == {"up.input", "up.output.grad"}
    assert not flags(line)


def test_labels_that_only_the_loss_reads_are_dumped_as_state(step):
    labels = step["loss.input.1"]
    assert (labels["role"], labels["shape"], flags(labels)) == ("state", [3], {"external"})
    assert operators(labels) == ["randint", "roll"]
    assert line_number(labels["lineage"]["site"]) == marked_line(train, "makes the labels")
    assert (sources(step["loss"]), flags(step["loss"])) == ({"output", "loss.input.1"}, set())


@pytest.mark.parametrize("kind", ["foreach", "fused", None])
def test_an_update_depends_only_on_its_own_parameter(tmp_path, kind):
    model = Gated()
    optimizer = torch.optim.AdamW(model.parameters(), **({kind: True} if kind else {}))
    with dumped(tmp_path) as lines:
        model(torch.ones(4)).sum().backward()
        optimizer.step()
    assert sources(lines["up.bias.updated"]) == {"up.bias", "up.bias.grad"}


def test_past_the_limit_of_sources_a_tensor_keeps_its_nearest(tmp_path):
    with dumped(tmp_path) as lines:
        tensors = [torch.ones(1) for _ in range(80)]
        for number, tensor in enumerate(tensors):
            weir_torch.dump(f"t{number}", tensor)
        weir_torch.dump("scaled", tensors[0] / torch.cat(tensors).norm())
    assert len(sources(lines["scaled"])) == 64
    assert {"t0", "t79"} <= sources(lines["scaled"])
    assert flags(lines["scaled"]) == {"partial"}


def test_views_and_writes_follow_the_storage(tmp_path):
    older = torch.ones(4)
    with dumped(tmp_path) as lines:
        a, b, c = torch.ones(2, 4), torch.ones(4), torch.ones(4)
        for name, tensor in {"a": a, "b": b, "c": c}.items():
            weir_torch.dump(name, tensor)
        first, second = a.neg().unbind()
        weir_torch.dump("first", first)
        weir_torch.dump("of first", first[:2].exp())
        weir_torch.dump("of second", second.exp())
        target = a.clone()
        target[0] = b
        weir_torch.dump("written row", target[0].exp())
        weir_torch.dump("partly written", target)
        weir_torch.dump("overwritten", target.copy_(c))
        weir_torch.dump("given as out", torch.neg(b.expand(2, 4), out=target))
        weir_torch.dump("shaped", torch.zeros_like(a) + b)
        weir_torch.dump("product", torch.addmv(torch.empty(2), torch.ones(2, 4), b, beta=0))
        weir_torch.dump("with older", b + older)
        weir_torch.dump("unwritten", b + torch.empty(4))

    wanted = {
        "of first": {"first"},
        "of second": {"a"},
        "written row": {"b"},
        "partly written": {"a", "b"},
        "overwritten": {"c"},
        "given as out": {"b"},
        "shaped": {"b"},
    }
    assert {name: sources(lines[name]) for name in wanted} == wanted
    assert "partial" not in flags(lines["product"])
    assert (flags(lines["with older"]), flags(lines["unwritten"])) == ({"external"}, {"partial"})


def test_constants_and_empty_tensors_in_a_model_are_not_external(tmp_path):
    class Appending(nn.Module):
        def forward(self, x):
            return torch.cat([torch.tensor([]), x * torch.tensor(2.0), torch.arange(2)])

    with dumped(tmp_path) as lines:
        Appending()(torch.ones(2))
    line = lines["Appending.output"]
    assert (sources(line), flags(line)) == ({"Appending.input"}, set())


def test_what_happens_in_a_step_that_is_not_dumped_is_external(tmp_path):
    x = torch.ones(1)
    with dumped(tmp_path, "1,3") as lines:
        for _ in range(3):
            weir_torch.dump("x", x)
            weir_torch.end_step()
            modes = torch._C._len_torch_dispatch_stack()
    assert lines["x"]["lineage"] == {"external": True}
    assert modes == 0 or torch._dynamo.utils.counters["stats"]


def test_autocast_and_its_cached_weights_give_the_coarser_precision(tmp_path):
    layer = nn.Linear(4, 4)
    with dumped(tmp_path) as lines, torch.autocast("cpu", torch.bfloat16):
        nn.Sequential(layer, layer, nn.Dropout(0.5))(torch.ones(2, 4))
    second = lines["0.output#2"]
    assert sources(second) == {"0.weight", "0.bias", "0.input#2"}
    assert second["lineage"]["precision"] == "bfloat16"
    assert "bernoulli" in operators(lines["2.output"])


def test_a_modules_digest_changes_with_its_code_and_not_with_its_precision(tmp_path):
    class Scaled(nn.Module):
        def __init__(self, factor):
            super().__init__()
            self.factor, self.first, self.second = factor, nn.Linear(4, 4), nn.Linear(4, 4)

        def forward(self, x):
            x = self.first(x) * self.factor  # scales
            return self.second(x.clamp(min=torch.finfo(x.dtype).min))

    def gradient_lineage(factor, autocast):
        with dumped(tmp_path / f"{factor}-{autocast}") as lines:
            with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
                output = Scaled(factor)(torch.ones(2, 4))
            output.sum().backward()
        return lines["first.output.grad"]["lineage"]

    plain, narrow, changed = (
        gradient_lineage(*each) for each in [(2, False), (2, True), (3, False)]
    )
    assert plain["modules"] == narrow["modules"] == changed["modules"] == ["second", ""]
    assert plain["digests"] == narrow["digests"]
    assert [a == b for a, b in zip(plain["digests"], changed["digests"], strict=True)] == [
        True,
        False,
    ]
    assert line_number(plain["sites"][1]) == marked_line(Scaled.forward, "scales")


def test_a_reduced_matmul_precision_is_named(tmp_path):
    torch.set_float32_matmul_precision("high")
    try:
        with dumped(tmp_path) as lines:
            nn.Sequential(nn.Linear(4, 4), nn.Tanh())(torch.ones(2, 4))
    finally:
        torch.set_float32_matmul_precision("highest")
    precisions = [lines[name]["lineage"]["precision"] for name in ("0.output", "1.output")]
    assert precisions == ["tfloat32", "float32"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoints_gradients_keep_their_modules(tmp_path, reentrant):
    class Checkpointed(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.block = nn.Linear(4, 4), Gated()

        def forward(self, x):
            return checkpoint(self.block, self.first(x), use_reentrant=reentrant)

    with dumped(tmp_path) as lines:
        Checkpointed()(torch.ones(2, 4)).sum().backward()
    line = lines["block.up.weight.grad"]
    assert line["lineage"]["modules"][-1] == "block.up"
    assert "block.up.input" in sources(line)
    assert not flags(line)


def test_backward_on_another_thread_finds_the_forward_call(tmp_path):
    with dumped(tmp_path) as lines:
        loss = Gated()(torch.ones(2, 4)).sum()
        thread = threading.Thread(target=loss.backward)
        thread.start()
        thread.join()
    assert lines["down.weight.grad"]["lineage"]["modules"] == ["down"]


def test_lineage_keeps_no_tensor_alive(tmp_path):
    with dumped(tmp_path):
        gc.disable()
        try:
            output = Gated()(torch.ones(2, 4)).exp()
            storage = weakref.ref(output.untyped_storage())
            del output
            assert storage() is None
        finally:
            gc.enable()


def test_without_lineage_an_untraced_dump_uses_no_dispatch_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("WEIR_TORCH_NO_LINEAGE", "1")
    with dumped(tmp_path) as lines:
        nn.Tanh()(torch.ones(1))
        assert torch._C._len_torch_dispatch_stack() == 0
    assert lines["Tanh.output"]["role"] == "output"
    assert "lineage" not in lines["Tanh.output"]


def test_a_failure_in_following_lineage_costs_only_lineage(tmp_path, capsys):
    planted = mock.patch("weir_torch._dump.lineage_tracker.derive", side_effect=KeyError("planted"))
    with weir_torch.watch(tmp_path, dump="1", trace=False), planted:
        nn.Tanh()(torch.ones(1))
    assert "lineage" not in tensor_lines(tmp_path)["Tanh.output"]
    assert "does not say how its later tensors were computed" in capsys.readouterr().err


def test_state_leaves_a_module_called_loss_its_names(tmp_path):
    model = nn.ModuleDict({"net": nn.Linear(2, 2), "loss": nn.MSELoss()})
    with dumped(tmp_path) as lines:
        model.loss(model.net(torch.ones(2)) * torch.arange(2.0), torch.zeros(2))
    roles = {name: line["role"] for name, line in lines.items() if "loss.input" in name}
    assert roles == {
        "direct.loss.input.1": "state",
        "loss.input.0": "input",
        "loss.input.1": "input",
    }


def test_a_lineage_stays_small_under_scalars_that_keep_changing():
    weight = lineage.EXTERNAL
    for step in range(1000):
        work = lineage.ModuleWork(None, frozenset({f"add,alpha={step}"}), ())
        weight = lineage.derive([weight], "add", "float32", work)
    [work] = weight.modules
    assert len(work.signatures) <= 256
    assert {"add", "add,alpha=999"} <= work.signatures


def test_the_programs_own_graph_is_dumped_and_a_compilers_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(program_hooks, "has_compiled", lambda: True)
    own, compilers = (torch.fx.symbolic_trace(each) for each in (nn.Tanh(), nn.Sigmoid()))
    for node in compilers.graph.nodes:
        node.meta["val"] = None
    with dumped(tmp_path) as lines:
        compilers(own(torch.ones(1)))
    assert list(lines) == ["Tanh.input", "Tanh.output"]
