"""The set-up and the optimizer's state that each dumped step keeps."""

import dataclasses
import json
import random

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

import weir_torch


def setup_of(out, step=1):
    return json.loads((out / f"rank0/dump/step{step}/setup.json").read_text())


def lines_of(out, step=1):
    lines = (out / f"rank0/dump/step{step}/index.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def state_of(out, step=1):
    """The step's optimizer state and applied gradients, by name."""
    folder = out / f"rank0/dump/step{step}"
    return {
        line["name"]: safetensors.torch.load_file(folder / line["file"])[line["name"]]
        for line in lines_of(out, step)
        if line.get("role") == "state" and not line["name"].startswith("loss")
    }


def watch(out, dump="1", **options):
    torch.manual_seed(0)
    return weir_torch.watch(out, trace=False, dump=dump, **options)


def train(model, optimizer, steps=1, before_step=lambda: None):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.ones(2, 4)).square().sum().backward()
        before_step()
        optimizer.step()


def test_groups_state_and_parameters_outside_any_group_are_described(tmp_path):
    with watch(tmp_path, "1,2"):
        model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
        model.unused = nn.Parameter(torch.ones(1))
        model[1].bias.requires_grad_(False)
        groups = [{"params": [model[0].weight]}, {"params": [model[0].bias, model.unused], "lr": 2}]
        optimizer = torch.optim.Adam(groups, torch.tensor(0.5), betas=(0.75, 0.875))
        train(model, optimizer)
        moment = optimizer.state[model[0].weight]["exp_avg"].clone()
        train(model, optimizer)

    setup = setup_of(tmp_path, 2)
    [described] = setup["optimizers"]
    assert described["class"] == "Adam"
    assert [
        (each["hyperparameters"]["lr"], each["hyperparameters"]["betas"], each["parameters"])
        for each in described["groups"]
    ] == [(0.5, [0.75, 0.875], ["0.weight"]), (2, [0.75, 0.875], ["0.bias", "unused"])]
    assert described["state"] == [
        {"keys": ["exp_avg", "exp_avg_sq"], "steps": 1, "parameters": ["0.weight", "0.bias"]}
    ]
    assert described["without_gradient"] == ["unused"]
    assert (setup["unoptimized"], setup["frozen"]) == (["1.weight"], ["1.bias"])
    assert state_of(tmp_path, 1) == {}
    assert torch.equal(state_of(tmp_path, 2)["0.weight.state.exp_avg"], moment)
    assert len(optimizer.state) == 2


@pytest.mark.parametrize("with_closure", [False, True])
def test_a_gradient_is_dumped_again_only_if_its_values_changed(tmp_path, with_closure):
    with watch(tmp_path):
        model = nn.Linear(4, 4)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)

        def backward():
            model(torch.ones(2, 4)).square().sum().backward()
            model.weight.grad.data.clamp_(-0.01, 0.01)
            model.bias.grad.mul_(1)

        optimizer.step(backward if with_closure else backward())

    assert list(state_of(tmp_path)) == ["weight.grad.applied"]
    assert torch.equal(state_of(tmp_path)["weight.grad.applied"], model.weight.grad)


@pytest.mark.parametrize("fused", [False, True])
def test_a_scalers_scale_and_the_unscaled_gradients_are_kept(tmp_path, fused):
    with watch(tmp_path):
        model = nn.Linear(4, 1, bias=False)
        optimizer = torch.optim.Adam(model.parameters(), fused=fused)
        scaler = torch.amp.GradScaler("cpu", init_scale=128)
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(torch.ones(2, 4)).float().sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)

    assert setup_of(tmp_path)["loss_scales"] == [128]
    assert setup_of(tmp_path)["settings"]["autocast"] == "bfloat16"
    assert state_of(tmp_path)["weight.grad.applied"].tolist() == [[2] * 4]


def test_a_subclass_of_the_scaler_is_seen_and_so_is_a_step_that_it_skips(tmp_path):
    with watch(tmp_path):

        class LocalScaler(torch.amp.GradScaler):
            def scale(self, loss):
                self._lazy_init_scale_growth_tracker(loss.device)
                return loss * self._scale

        model = nn.Linear(4, 1)
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        scaler = LocalScaler("cpu", init_scale=4)
        scaler.scale(model(torch.full((4,), torch.inf)).sum()).backward()
        scaler.step(optimizer)

    assert setup_of(tmp_path)["loss_scales"] == [4]
    assert setup_of(tmp_path)["optimizers"][0]["skipped"]


def test_random_states_are_digested_but_not_changed_and_unused_ones_are_left_out(tmp_path):
    def run(name, draw):
        random.seed(1)
        np.random.seed(1)
        with watch(tmp_path / name):
            model = nn.Linear(4, 4)
            draw()
            before = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[2]
            model(torch.ones(4))
        after = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[2]
        assert before == after
        return setup_of(tmp_path / name)["random"]

    plain = run("plain", lambda: None)
    drawn = run("drawn", lambda: (torch.rand(1), random.random(), np.random.rand()))

    assert plain == run("again", lambda: None)
    assert list(plain) == ["cpu"]
    assert list(drawn) == ["cpu", "python", "numpy"]
    assert plain["cpu"] != drawn["cpu"]
    assert drawn["cpu"].startswith("seed 0, state ")


def test_simple_attributes_and_a_config_are_kept_but_nothing_that_may_be_secret(tmp_path):
    @dataclasses.dataclass
    class Config:
        rope: dict
        hub_token: str = "hunter2"
        pad_token_id: int = 3

    class Layer(nn.Module):
        def __init__(self, config):
            super().__init__()
            self.config, self.eps, self.mode, self.limit = config, 1e-5, "tanh", -float("inf")
            self.activation, self.sizes, self.long = torch.relu, (1, 2), list(range(99))
            self.password, self.api_key, self.auth = 1234, "hunter2", {"name": "hunter2"}
            self.address, self.note = "db://me:hunter2@host", "hunter2Aa1Bb2Cc3Dd4"
            self.weight = nn.Parameter(torch.ones(1))

        def forward(self, x):
            return x

    with watch(tmp_path):
        config = Config({"theta": 1e4})
        nn.Sequential(*(Layer(config) for _ in range(3))).eval()(torch.ones(1))

    attributes = {
        "training": False,
        "eps": 1e-5,
        "mode": "tanh",
        "limit": "-Infinity",
        "activation": "relu",
        "sizes": [1, 2],
    }
    with_config = attributes | {"config.rope.theta": 1e4, "config.pad_token_id": 3}
    assert setup_of(tmp_path)["modules"][1:] == [
        {"class": "Layer", "attributes": with_config, "paths": ["0"]},
        {"class": "Layer", "attributes": attributes, "paths": ["1", "2"]},
    ]
    assert "hunter2" not in json.dumps(setup_of(tmp_path))


def test_settings_are_those_of_each_step(tmp_path):
    model = nn.Linear(4, 4)
    with watch(tmp_path, "1,2"):
        weir_torch.manual_steps()
        model(torch.ones(4))
        weir_torch.end_step()
        torch.set_float32_matmul_precision("medium")
        try:
            model(torch.ones(4))
        finally:
            torch.set_float32_matmul_precision("highest")

    first, second = (setup_of(tmp_path, step) for step in (1, 2))
    assert first["versions"]["torch"] == torch.__version__
    assert first["settings"]["autocast"] == "off"
    assert first["settings"]["float32_matmul"] == "float32"
    assert second["settings"]["float32_matmul"] == "bfloat16"


def test_state_gives_way_to_the_tensors_that_fit_the_limit_without_it(tmp_path):
    def dumped(name, **options):
        with watch(tmp_path / name, "1-3", **options):
            model = nn.Linear(4, 4096, bias=False)
            train(model, torch.optim.Adam(model.parameters()), steps=3)
        return [line for step in (1, 2, 3) for line in lines_of(tmp_path / name, step)]

    plain = [line for line in dumped("all") if "shape" in line and line["role"] != "state"]
    needed = sum(1024 + 4 * torch.Size(line["shape"]).numel() for line in plain)
    tight = dumped("tight", limit=needed + 8192)

    assert [line["end"] for line in tight if "end" in line] == ["step"] * 3
    state = [line for line in tight if line.get("role") == "state"]
    assert len(state) == 4
    assert all("statistics" in line for line in state)
    assert len(state_of(tmp_path / "all", 3)) == 2
