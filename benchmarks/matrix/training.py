"""Defines a model of the matrix, the changes that it can be given, and how it is trained."""

import contextlib
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

STEPS = 2
_LOSS_SCALE = 1024.0
"""Low enough that no step overflows, since a skipped step would not line up with the other run."""


@dataclass(frozen=True)
class Precision:
    type_name: str
    autocast: bool = False
    """Whether the weights stay in float32. Otherwise they are cast to the type."""

    @property
    def name(self) -> str:
        return self.type_name + ("-autocast" if self.autocast else "")

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.type_name)

    @property
    def weight_dtype(self) -> torch.dtype:
        return torch.float32 if self.autocast else self.dtype


FLOAT32 = Precision("float32")
PRECISIONS = (
    FLOAT32,
    Precision("bfloat16", autocast=True),
    Precision("bfloat16"),
    Precision("float16", autocast=True),
    Precision("float16"),
)


@dataclass(frozen=True)
class Size:
    name: str
    depth: int
    width: int
    length: int
    pretraining_steps: int
    """Trained weights give sharper logits and smaller gradients than fresh ones."""


SIZES = (
    Size("small", depth=2, width=32, length=16, pretraining_steps=0),
    Size("large", depth=4, width=64, length=32, pretraining_steps=40),
)


@dataclass(frozen=True)
class Batch:
    inputs: tuple[Tensor, ...]
    labels: Tensor

    def to(self, dtype: torch.dtype) -> "Batch":
        inputs = (each.to(dtype) if each.is_floating_point() else each for each in self.inputs)
        return Batch(tuple(inputs), self.labels)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), labels)


@dataclass
class Training:
    """One run, whose fields a change may edit before it starts."""

    model: nn.Module
    precision: Precision
    batches: Sequence[Batch]
    optimizer_class: Callable[..., torch.optim.Optimizer]
    optimizer_options: dict[str, Any]
    max_gradient_norm: float | None
    loss: Callable[[Tensor, Tensor], Tensor] = cross_entropy
    contexts: list[contextlib.AbstractContextManager[object]] = field(default_factory=list)
    _results: list[Tensor] = field(default_factory=list)

    @property
    def uses_adam(self) -> bool:
        return "betas" in self.optimizer_options

    def run(self) -> None:
        optimizer = self.optimizer_class(self.model.parameters(), **self.optimizer_options)
        scaled = self.precision == Precision("float16", autocast=True)
        scaler = torch.amp.GradScaler("cpu", _LOSS_SCALE, enabled=scaled)
        with contextlib.ExitStack() as stack:
            for context in self.contexts:
                stack.enter_context(context)
            for batch in self.batches:
                self._step(batch, optimizer, scaler)
        if scaled and scaler.get_scale() != _LOSS_SCALE:
            raise OverflowError(f"a step overflowed at a loss scale of {_LOSS_SCALE:g}")

    def results(self) -> list[Tensor]:
        """Each step's logits, loss and gradients, and then the final parameters and buffers."""
        return [each.detach() for each in (*self._results, *self.model.state_dict().values())]

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for tensor in self.results():
            digest.update(tensor.double().contiguous().numpy().tobytes())
        return digest.digest()

    def _step(
        self, batch: Batch, optimizer: torch.optim.Optimizer, scaler: torch.amp.GradScaler
    ) -> None:
        self.model.zero_grad()
        with torch.autocast("cpu", self.precision.dtype, enabled=self.precision.autocast):
            output = self.model(*batch.inputs)
            logits = output if isinstance(output, Tensor) else output.logits
            loss = self.loss(logits.flatten(0, -2), batch.labels.flatten())
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        if self.max_gradient_norm is not None:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.max_gradient_norm)
        scaler.step(optimizer)
        scaler.update()
        gradients = [each.grad for each in self.model.parameters() if each.grad is not None]
        self._results += [logits, loss, *gradients]


@dataclass(frozen=True)
class OptimizerRecipe:
    name: str
    optimizer_class: Callable[..., torch.optim.Optimizer]
    options: Mapping[str, Any]


_ADAM_OPTIONS = {"lr": 1e-3, "betas": (0.9, 0.999), "eps": 1e-8}
ADAM = OptimizerRecipe("adam", torch.optim.Adam, _ADAM_OPTIONS | {"weight_decay": 0.0})
ADAMW = OptimizerRecipe("adamw", torch.optim.AdamW, _ADAM_OPTIONS | {"weight_decay": 0.01})
SGD = OptimizerRecipe("sgd", torch.optim.SGD, {"lr": 0.1, "momentum": 0.9})


@dataclass(frozen=True)
class HarmlessChange:
    """A change that would alter no result in exact arithmetic."""

    name: str
    apply: Callable[[Training], object]


@dataclass(frozen=True)
class Fault:
    """A change to what one module, the loss or the update computes.

    `apply` receives only the module at `module`, so the right answer is known by construction. For
    the loss and the update, it receives the `Training`.
    """

    name: str
    module: str
    """A path, in which `{}` stands for a layer's index, or one of the manifest's special places."""
    apply: Callable[[Any], object]
    phase: str = "forward"
    float32_only: bool = False
    """Whether it lowers the precision to 16 bits, which is no fault in a run that uses 16 bits."""


@dataclass(frozen=True, eq=False)
class Architecture:
    name: str
    build: Callable[[Size], nn.Module]
    batch: Callable[[Size], Batch]
    optimizer: OptimizerRecipe
    max_gradient_norm: float
    harmless_changes: Sequence[HarmlessChange]
    faults: Sequence[Fault]
    swept_module: str
    """Where the sweep plants its faults."""
