"""Traces the parts of a compiled region that neither the dispatch mode nor a Triton launcher sees.

Inductor's Python wrapper calls operators and Triton kernels, and those are traced one by one. Any
other region is opaque: it gets a warning, and assumed accesses to its arguments and results.
"""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Sequence
from typing import Any

import torch

from weir_torch import _versions
from weir_torch._patching import intercept
from weir_torch._trace import byte_ranges, thread_modes
from weir_torch._trace.tracer import Tracer, entry_point
from weir_torch._trace.triton_kernels import launchers

GRAPH_MODULE = "torch._inductor." + (
    "output_code" if _versions.major_minor(torch.__version__) >= (2, 6) else "codecache"
)

_COMPILED_REGION = "a compiled region"
_AOT_MODEL = "an AOTInductor model"

_KERNEL_DEFINITION = re.compile(r"\basync_compile\.(\w+)\(")
_TRITON_DEFINITIONS = {"triton", "multi_kernel", "size_hint_multi_kernel", "wait"}
_HOST_DEFINITION = "cpp_pybinding"


def intercept_graphs() -> None:
    graph_class = sys.modules[GRAPH_MODULE].CompiledFxGraph
    intercept(graph_class, "__call__", before=_before_region, after=_after_region)


def intercept_aot_models() -> None:
    for runner in vars(torch._C._aoti).values():
        for method in ("run", "boxed_run"):
            if isinstance(runner, type) and method in vars(runner):
                intercept(runner, method, before=_before_aot_model, after=_after_aot_model)


@entry_point
def _before_region(tracer: Tracer, graph: Any, inputs: Sequence[Any]) -> None:
    if not _is_seen(graph):
        tracer.undispatched.trace_opaque(_COMPILED_REGION, inputs, "reads")
    if tracer.buffers.host_buffers and _HOST_DEFINITION in _kernel_kinds(_source_of(graph)):
        _trace_host_inputs(tracer, graph, inputs)


def _trace_host_inputs(tracer: Tracer, graph: Any, inputs: Sequence[Any]) -> None:
    """A region that waits for collectives itself may be given their unfinished results."""
    for tensor in byte_ranges.strided_tensors(inputs, []):
        buffer = tracer.buffers.find_host_buffer(byte_ranges.storage_start(tensor))
        if buffer is not None and (buffer.pinned or "wait_tensor" not in _source_of(graph)):
            tracer.undispatched.on_host_read(_COMPILED_REGION, tensor, assumed=True)


@entry_point
def _after_region(tracer: Tracer, results: object, graph: Any, *_: Any) -> None:
    if not _is_seen(graph):
        tracer.undispatched.trace_opaque(_COMPILED_REGION, results, "writes")


@entry_point
def _before_aot_model(tracer: Tracer, _: object, *args: Any, **kwargs: Any) -> None:
    tracer.undispatched.trace_opaque(_AOT_MODEL, [args, list(kwargs.values())], "reads")


@entry_point
def _after_aot_model(tracer: Tracer, results: object, *_: Any, **__: Any) -> None:
    tracer.undispatched.trace_opaque(_AOT_MODEL, results, "writes")


def _is_seen(graph: Any) -> bool:
    """Whether all of a region's work on devices is done by operators and traced kernels."""
    source = _source_of(graph)
    if not source or set(graph.device_types) - {"cpu"} != {"cuda"}:
        return False
    if not thread_modes.is_mode_active():  # as inside a custom operator
        return False
    kinds = _kernel_kinds(source) - {_HOST_DEFINITION}
    return kinds <= _TRITON_DEFINITIONS and (launchers.traces_inductor or "triton" not in kinds)


def _source_of(graph: Any) -> str:
    return getattr(graph, "source_code", None) or ""


@functools.lru_cache(4096)
def _kernel_kinds(source: str) -> frozenset[str]:
    """The kinds of kernel that a region's wrapper defines."""
    if "CppWrapperCodeCache" in source:
        return frozenset({"cpp_wrapper"})
    return frozenset(_KERNEL_DEFINITION.findall(source))
