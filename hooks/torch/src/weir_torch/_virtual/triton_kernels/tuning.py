"""Skips the autotuning of Triton and Inductor, since a virtual GPU's timings mean nothing."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any

_BLOCK_ELEMENTS = 1 << 16
"""Inductor's blocks grow to this size, since the interpreter's time goes to each program."""

_RESIZABLE_KERNELS = ("POINTWISE", "REDUCTION", "PERSISTENT_REDUCTION")
_RESIZABLE_GRIDS = ("Grid1D", "Grid2D", "Grid2DWithYZOverflow", "Grid3D")
_BLOCK_AXES = {"R0_BLOCK": "R0_", "R1_BLOCK": "R1_", "XBLOCK": "X", "YBLOCK": "Y", "ZBLOCK": "Z"}


def skip_triton_benchmarks() -> None:
    """Makes `triton.autotune` choose the first configuration that compiles."""
    sys.modules["triton.runtime.autotuner"].Autotuner._bench = _compile_without_running


def _compile_without_running(tuner: Any, *args: Any, config: Any, **meta: Any) -> list[float]:
    rejected = sys.modules["triton.compiler.errors"].CompileTimeAssertionFailure
    # The autotuner makes a new `nargs` for each call of the kernel.
    if getattr(tuner, "weir_tuned_call", None) is tuner.nargs:
        return [math.inf] * 3
    settings = meta | config.all_kwargs()
    if config.pre_hook:
        config.pre_hook(tuner.nargs | settings)
    try:
        tuner.fn.run(*args, **settings | {"warmup": True})
    except rejected:
        return [math.inf] * 3
    tuner.weir_tuned_call = tuner.nargs
    return [1.0] * 3


def skip_inductor_benchmarks() -> None:
    """Gives every candidate the same time, so that Inductor keeps its first choice."""

    def same_time(*_: Any, return_mode: str = "min", **__: Any) -> float | list[float]:
        return [1.0] if return_mode == "all" else 1.0

    sys.modules["torch._inductor.runtime.benchmarking"].benchmarker.benchmark_gpu = same_time


def compile_in_process() -> None:
    """A kernel that returns from a worker process has lost the function that is interpreted."""
    module: Any = sys.modules["torch._inductor.async_compile"]
    module.get_compile_threads = lambda: 1


def choose_inductor_configs() -> None:
    heuristics: Any = sys.modules["torch._inductor.runtime.triton_heuristics"]
    original = heuristics.cached_autotune

    @functools.wraps(original)
    def with_one_config(size_hints: Any, configs: list[Any], *args: Any, **kwargs: Any) -> Any:
        settings = kwargs.get("inductor_meta") or {}
        settings.update(coordinate_descent_tuning=False, dynamic_scale_rblock=False)
        if (
            getattr(kwargs.get("heuristic_type"), "name", None) in _RESIZABLE_KERNELS
            and settings.get("grid_type") in _RESIZABLE_GRIDS
            and not kwargs.get("triton_meta", {}).get("native_matmul")
            and configs[0].kwargs.keys() <= _BLOCK_AXES.keys()
            and not settings.get("no_x_dim")
        ):
            _grow_blocks(configs[0].kwargs, size_hints, heuristics.TRITON_MAX_BLOCK)
        return original(size_hints, configs[:1], *args, **kwargs)

    heuristics.cached_autotune = with_one_config


def _grow_blocks(blocks: dict[str, int], sizes: dict[str, int], limits: dict[str, int]) -> None:
    """Inductor's kernels are correct for any blocks within `limits`, which its own tuning tries."""
    fixed = [
        sizes.get(axis.lower(), 1) for block, axis in _BLOCK_AXES.items() if block not in blocks
    ]
    for block, axis in _BLOCK_AXES.items():
        largest = min(sizes.get(axis.lower(), 1), limits[axis])
        while (
            blocks.get(block, largest) < largest
            and math.prod([*fixed, *blocks.values()]) < _BLOCK_ELEMENTS
        ):
            blocks[block] *= 2
