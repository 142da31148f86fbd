"""Dumps with each operator's results."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from dumped_steps import dumped, line_number, marked_line, sources


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = nn.Linear(4, 4), nn.BatchNorm1d(4)

    def forward(self, x):
        hidden = self.norm(self.linear(x)).relu_()
        scaled = hidden.clone().t().t() * 0.25  # scales
        return functional.dropout(scaled * x, 0.5)  # gates


class SignDescent(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})

    @torch.no_grad()
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            parameter.sub_(parameter.grad.sign(), alpha=0.1)  # descends


def train(run, optimizer_class=torch.optim.Adam, wrap=lambda block: block, **options):
    with dumped(run, "1,2", **options) as lines:
        torch.manual_seed(0)
        model = nn.Sequential(Block(), wrap(Block()))
        optimizer = optimizer_class(model.parameters())
        for _ in range(2):
            optimizer.zero_grad()
            functional.cross_entropy(model(torch.randn(3, 4)), torch.randint(4, (3,))).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            optimizer.step()
    return lines


def of_operators(lines):
    return {name: line for name, line in lines.items() if line.get("role") == "operator"}


def values(lines):
    return {name: line["statistics"] for name, line in lines.items()}


@pytest.fixture(scope="module")
def step(tmp_path_factory):
    return train(tmp_path_factory.mktemp("operators"), operators=True)


def test_a_result_has_its_module_line_inputs_and_arguments(step):
    line = step["1.aten::mul"]
    assert (line["role"], line["module"], line["phase"]) == ("operator", "1", "forward")
    assert line["producer"] == {
        "name": "aten.mul.Tensor",
        "site": line["site"],
        "inputs": [{"step": 2, "name": "1.aten::relu"}],
        "other_inputs": 0,
        "arguments": "other=0.25",
    }
    assert line_number(line["site"]) == marked_line(Block, "scales")
    inputs = [each["name"] for each in step["1.linear.aten::addmm"]["producer"]["inputs"]]
    assert inputs == ["1.linear.bias", "1.linear.input", "1.linear.weight"]
    assert sources(step["1.linear.output"]) == {"1.linear.aten::addmm"}


def test_a_result_of_backward_has_the_forward_module_and_line(step):
    lines = [line for name, line in step.items() if name.startswith("0.backward.aten::mul")]
    assert {(line["module"], line["phase"]) for line in lines} == {("0", "backward")}
    assert [line_number(line["site"]) for line in lines] == [
        marked_line(Block, mark) for mark in ("gates", "gates", "scales")
    ]


def test_writes_in_place_and_several_results_are_named(step):
    assert (
        step["0.aten::relu"]["statistics"]["min"] == 0 > step["0.norm.output"]["statistics"]["min"]
    )
    assert step["0.aten::relu"]["producer"]["inputs"] == [{"step": 2, "name": "0.norm.output"}]
    prefix = "0.norm.aten::native_batch_norm."
    suffixes = [name.removeprefix(prefix) for name in step if name.startswith(prefix)]
    assert suffixes == ["0", "1", "2", "running_mean", "running_var"]


def test_views_empties_data_and_pytorchs_optimizer_are_left_out(step):
    called = {line["producer"]["name"].split(".")[1] for line in of_operators(step).values()}
    assert {"addmm", "bernoulli_", "threshold_backward"} <= called
    assert not called & {"t", "view", "clone", "detach", "empty", "empty_like", "randn", "addcdiv_"}


def test_the_update_is_dumped_under_each_parameter(tmp_path):
    step = train(tmp_path, SignDescent, operators=True)
    clipped, moved = (step[f"0.linear.bias.update.aten::{name}"] for name in ("mul", "sub"))
    assert (clipped["module"], clipped["phase"]) == ("0.linear", "update")
    assert "0.linear.bias.grad" in sources(clipped)
    assert line_number(moved["site"]) == marked_line(SignDescent, "descends")
    assert moved["statistics"] == step["0.linear.bias.updated"]["statistics"]
    assert "module" not in step["update.aten::stack"]


def test_the_other_tensors_are_those_of_a_dump_without_operators(step, tmp_path):
    others = {name: line for name, line in step.items() if name not in of_operators(step)}
    plain = train(tmp_path)
    assert list(others) == list(plain)
    assert values(others) == values(plain)


def test_a_traced_run_gives_the_same_results(step, tmp_path):
    assert values(train(tmp_path, operators=True, trace=True)) == values(step)


def test_a_modules_pattern_selects_its_operators(step, tmp_path):
    selected = train(tmp_path, operators=True, only="1.*")
    assert values(selected) == {n: each for n, each in values(step).items() if n.startswith("1.")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoints_recomputation_is_left_out(step, tmp_path, reentrant):
    def checkpointed(block):
        forward = block.forward
        block.forward = lambda x: checkpoint(forward, x, use_reentrant=reentrant)
        return block

    def computed(lines):
        lines = of_operators(lines)
        return {n: line["shape"] for n, line in lines.items() if line["phase"] != "update"}

    assert computed(train(tmp_path, wrap=checkpointed, operators=True)) == computed(step)


def test_memory_that_may_be_unwritten_is_not_dumped(tmp_path):
    with dumped(tmp_path, operators=True) as lines:
        rows = torch.empty(3, 2)
        rows.index_copy_(0, torch.tensor([0, 1]), torch.ones(2, 2))
        rows[2].fill_(5)
        query = rows.neg()[None, None]
        functional.scaled_dot_product_attention(query, query, query)
    assert [name.partition("::")[2] for name in lines] == [
        *("ones", "fill", "neg", "_scaled_dot_product_flash_attention_for_cpu.0")
    ]
    assert lines["aten::neg"]["statistics"]["sum"] == -14


def test_a_list_operator_may_start_with_a_number(tmp_path):
    with dumped(tmp_path, operators=True) as lines:
        torch._foreach_pow(2.0, [torch.ones(2), torch.ones(3)])
    powers = [line for name, line in lines.items() if "::pow" in name]
    assert [line["statistics"]["sum"] for line in powers] == [4, 6]
