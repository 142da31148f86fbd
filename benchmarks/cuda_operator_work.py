"""One watcher's process for cuda_operators.py: cuda_operator_work.py none|mode|csan|weir

It runs under `weir run --virtual-gpus 1`. For each line of input it runs every kind of work, and
prints the CPU time of one call of each, in microseconds, as a line of JSON.
"""

import ctypes
import importlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from unittest import mock

# This leaves out the CPU computations that would stand in for a virtual GPU's kernels.
with mock.patch.dict(os.environ):
    del os.environ["WEIR_VIRTUAL_GPUS"]
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

BATCH = 100
BATCHES_PER_TURN = 3

Work = Callable[[torch.Tensor], object]
Inputs = Callable[[], list[torch.Tensor]]


def discard_launches(*_: object) -> None:
    """Tells the virtual GPU to drop this thread's kernel launches without reporting each one."""
    ctypes.CDLL(None).vgpu_begin_operator(0, 0)


class EmptyMode(TorchDispatchMode):  # type: ignore[misc]
    """Only runs each operator."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(
        self,
        func: Callable[..., object],
        types: Sequence[type],
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        return func(*args, **(kwargs or {}))


def enter_empty_mode() -> None:
    """Turns on what both checkers need: a dispatch mode, and the GPU trace callbacks."""
    EmptyMode().__enter__()
    importlib.import_module("torch.cuda._gpu_trace")
    torch._C._activate_gpu_trace()


def best_microseconds(work: Work, inputs: Inputs) -> float:
    times = []
    for _ in range(BATCHES_PER_TURN):
        batch = inputs()
        start = time.process_time()
        for each in batch:
            work(each)
        times.append((time.process_time() - start) / len(batch))
    return min(times) * 1e6


def operators() -> Iterator[tuple[str, Work, Inputs]]:
    def ones(*shape: int) -> torch.Tensor:
        return torch.ones(shape, device="cuda")

    def weights() -> list[torch.Tensor]:
        return known_weights

    known_weights = [ones(8) for _ in range(BATCH)]
    x, mean, variance, rows = ones(8), ones(8), ones(8), ones(2, 8)
    matrices = [ones(8, 8) for _ in range(BATCH)]
    pageable, pinned = torch.ones(8), torch.ones(8).pin_memory()
    yield "`x.add_(w)`", x.add_, weights
    yield "`x * w`", lambda w: x * w, weights
    yield "`rows @ w`", lambda w: rows @ w, lambda: matrices
    yield "`torch.cat([x, w])`", lambda w: torch.cat([x, w]), weights
    yield "`w.max(0)`", lambda w: w.max(0), weights
    yield (
        "`native_batch_norm`",
        lambda w: torch.native_batch_norm(rows, w, None, mean, variance, True, 0.1, 1e-5),
        weights,
    )
    yield "`w.view(2, 4)`", lambda w: w.view(2, 4), weights
    yield "`torch.empty_like(w)`", torch.empty_like, weights
    yield "`w.item()`", lambda w: w.item(), lambda: [ones(1)] * BATCH
    yield "`pageable.cuda()`", lambda _: pageable.cuda(), weights
    yield "`w.cpu()`", lambda w: w.cpu(), weights
    yield "`w.copy_(pinned, non_blocking=True)`", lambda w: w.copy_(pinned, True), weights

    side = torch.cuda.Stream()

    def from_side_stream() -> list[torch.Tensor]:
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            made = [ones(8) for _ in range(BATCH)]
        torch.cuda.synchronize()
        return made

    yield "`x.add_(w)`, the first use of `w` on this stream", x.add_, from_side_stream


def training_step() -> tuple[str, Work, Inputs]:
    layer = torch.nn.TransformerEncoderLayer(32, 4, 128, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.ones(4, 16, 32)

    def step(inputs: torch.Tensor) -> None:
        optimizer.zero_grad()
        loss = model(inputs.cuda()).square().mean()
        loss.register_hook(discard_launches)  # on autograd's thread
        loss.backward()
        optimizer.step()

    return "A training step of 2 transformer layers", step, lambda: [batch]


def main(watcher: str) -> None:
    discard_launches()
    if watcher == "mode":
        enter_empty_mode()
    elif watcher == "csan":
        importlib.import_module("torch.cuda._sanitizer").enable_cuda_sanitizer()
    rows = [*operators(), training_step()]
    for _ in sys.stdin:
        figures = {label: best_microseconds(work, inputs) for label, work, inputs in rows}
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
