"""Connects Triton and Inductor to the virtual GPU, when the program imports them."""

from __future__ import annotations

import importlib
from collections.abc import Callable

from weir_torch import _warnings
from weir_torch._import_hooks import after_import
from weir_torch._virtual.triton_kernels import tuning


def install() -> None:
    _after_import("triton", _replace_backend)
    _after_import("triton.runtime.autotuner", tuning.skip_triton_benchmarks)
    _after_import("torch._inductor.runtime.benchmarking", tuning.skip_inductor_benchmarks)
    _after_import("torch._inductor.runtime.triton_heuristics", tuning.choose_inductor_configs)
    _after_import("torch._inductor.async_compile", tuning.compile_in_process)


def _replace_backend() -> None:
    importlib.import_module("weir_torch._virtual.triton_kernels.backend").register()


def _after_import(module: str, action: Callable[[], None]) -> None:
    def run_or_warn() -> None:
        try:
            action()
        except Exception as failure:
            consequence = f"so the virtual GPU may not compute the kernels that use {module}"
            _warnings.warn(_warnings.format_failure(failure, consequence))

    after_import(module, run_or_warn)
