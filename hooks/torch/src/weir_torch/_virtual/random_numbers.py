"""Derives each random operator's CPU seed from its CUDA generator's seed and offset.

The real host code advances the offset. So the numbers depend on nothing else, as on a GPU, and
saving and restoring a generator's state repeats them.
"""

from __future__ import annotations

import collections
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from weir_torch._patching import intercept, never_compiled
from weir_torch._virtual import tasks
from weir_torch._virtual.host_views import NotComputableError, unobserved
from weir_torch._virtual.seeds import GENERATOR_STATE, Seed

locks: dict[int, threading.RLock] = collections.defaultdict(threading.RLock)
"""Held for a device from reading an offset until it has advanced, so no two threads share one."""


@dataclass(slots=True)
class _CapturedDraw:
    """A random operator in a graph. Its offset is relative to the generator's at each replay."""

    generator: torch.Generator
    offset_in_graph: int
    seed: Seed = (0, 0)


_capturing: dict[int, list[_CapturedDraw]] = {}
"""The draws of the capture that is under way on each device."""

_graphs: weakref.WeakKeyDictionary[Any, tuple[int, list[_CapturedDraw]]] = (
    weakref.WeakKeyDictionary()
)


def install() -> None:
    intercept(torch.cuda.CUDAGraph, "capture_begin", after=_begin_capture)
    intercept(torch.cuda.CUDAGraph, "capture_end", before=_end_capture)
    intercept(torch.cuda.CUDAGraph, "replay", before=_seed_replay)


def next_seed(generator: torch.Generator | None, device: int) -> Callable[[], Seed]:
    """The seed of the operator that is about to use the generator, for its task to ask for."""
    if generator is None or generator.device.type != "cuda":  # the host code refuses the latter
        generator = torch.cuda.default_generators[device]
    if not torch.cuda.is_current_stream_capturing():
        seed = generator.initial_seed(), generator.get_offset()
        return lambda: seed
    try:
        _, offset = GENERATOR_STATE.unpack(bytes(unobserved(generator.get_state().tolist)))
        draw = _CapturedDraw(generator.graphsafe_get_state(), offset)
        _capturing[device].append(draw)
    except (RuntimeError, KeyError):
        return _refuse_capture
    return lambda: draw.seed


def _refuse_capture() -> Seed:
    raise NotComputableError(
        "random numbers in a graph need PyTorch 2.10 or later, and `torch.cuda.CUDAGraph`"
    )


@never_compiled
def _begin_capture(_: None, graph: Any, *__: object, **___: object) -> None:
    device = torch.cuda.current_device()
    _capturing[device] = []
    _graphs[graph] = device, _capturing[device]


@never_compiled
def _end_capture(graph: Any) -> None:
    if graph in _graphs:
        _capturing.pop(_graphs[graph][0], None)


@never_compiled
def _seed_replay(graph: Any) -> None:
    device, draws = _graphs.get(graph, (0, []))
    if not draws:
        return
    seeds = [
        (draw.generator.initial_seed(), draw.generator.get_offset() + draw.offset_in_graph)
        for draw in draws
    ]

    def set_seeds() -> None:
        for draw, seed in zip(draws, seeds, strict=True):
            draw.seed = seed

    tasks.enqueue("replay", device, set_seeds)
