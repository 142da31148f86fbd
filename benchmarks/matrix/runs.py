"""Turns the description of a run into a `Training`, from the same weights and data every time."""

import copy
import functools
import re
from dataclasses import dataclass

import torch
from torch import nn

from matrix.harmless import NO_CHANGE
from matrix.manifest import LOSS, MODEL, UPDATE
from matrix.training import (
    ADAM,
    ADAMW,
    FLOAT32,
    SGD,
    STEPS,
    Architecture,
    Fault,
    HarmlessChange,
    OptimizerRecipe,
    Precision,
    Size,
    Training,
)

_PRETRAINING_RATE = 5e-3


@dataclass(frozen=True)
class Run:
    architecture: Architecture
    size: Size
    precision: Precision
    optimizer: OptimizerRecipe
    seed: int
    harmless_change: HarmlessChange = NO_CHANGE
    fault: Fault | None = None
    layer_choice: int = 0
    """Picks the layer that gets the fault, modulo the number of layers."""

    @property
    def changes(self) -> str:
        if self.fault is None:
            return self.harmless_change.name
        base = "" if self.harmless_change is NO_CHANGE else f"{self.harmless_change.name}+"
        return base + self.fault.name

    @property
    def name(self) -> str:
        setup = f"{self.size.name}-{self.precision.name}-{self.optimizer.name}"
        return f"{self.architecture.name}/{setup}/{self.changes}"

    @property
    def faulty_module(self) -> str:
        assert self.fault is not None
        layers = re.match(r"(.*)\.\{\}", self.fault.module)
        if layers is None:
            return self.fault.module
        model = _initial_model(self.architecture, self.size, self.seed)
        return self.fault.module.format(self.layer_choice % len(model.get_submodule(layers[1])))

    def prepare(self) -> Training:
        """Returns the run, ready to start. It leaves the random state seeded for dropout."""
        architecture, dtype = self.architecture, self.precision.weight_dtype
        model = copy.deepcopy(_initial_model(architecture, self.size, self.seed)).to(dtype)
        torch.manual_seed(self.seed + 1)
        training = Training(
            model,
            self.precision,
            [architecture.batch(self.size).to(dtype) for _ in range(STEPS)],
            self.optimizer.optimizer_class,
            dict(self.optimizer.options),
            architecture.max_gradient_norm,
        )
        self.harmless_change.apply(training)
        if self.fault is not None:
            special = {LOSS: training, UPDATE: training, MODEL: model}
            path = self.faulty_module
            self.fault.apply(special[path] if path in special else model.get_submodule(path))
        return training


def unchanged_run(architecture: Architecture, size: Size, precision: Precision, seed: int) -> Run:
    optimizer = architecture.optimizer
    if precision.weight_dtype is torch.float16:
        optimizer = SGD  # Adam's `eps` and its squared gradients would underflow
    elif optimizer is SGD and size.pretraining_steps:
        optimizer = ADAMW  # so that every model meets both kinds of optimizer
    return Run(architecture, size, precision, optimizer, seed)


@functools.cache
def _initial_model(architecture: Architecture, size: Size, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    model = architecture.build(size).train()
    batches = [architecture.batch(size) for _ in range(size.pretraining_steps)]
    options = {**ADAM.options, "lr": _PRETRAINING_RATE}
    Training(model, FLOAT32, batches, ADAM.optimizer_class, options, 1.0).run()
    model.zero_grad()
    return model
