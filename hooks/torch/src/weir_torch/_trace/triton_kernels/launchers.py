"""Intercepts the launchers that run Triton's kernels: Triton's own, and Inductor's static one."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from weir_torch import _shake
from weir_torch._patching import intercept, never_compiled
from weir_torch._trace.emitter import thread_state
from weir_torch._trace.tracer import Tracer, entry_point, report_failure
from weir_torch._trace.triton_kernels import launches
from weir_torch._trace.triton_kernels.footprints import Footprint, KernelAnalysis

TRITON_MODULE = "triton.compiler.compiler"
INDUCTOR_MODULE = "torch._inductor.runtime.triton_heuristics"

_TRITON_BINDER = "dynamic_func"
"""The function that Triton generates for each kernel, to specialize it for its arguments."""

_LAUNCH_SETTINGS = 5
"""How many arguments of Triton's launcher lie between the stream and the kernel's own."""


class _LaunchState(threading.local):
    traced = False
    """Whether a launcher has traced the kernel that Inductor is running."""


_state = _LaunchState()
_analyses: weakref.WeakKeyDictionary[object, KernelAnalysis | None] = weakref.WeakKeyDictionary()
_static_ttir: weakref.WeakKeyDictionary[object, str] = weakref.WeakKeyDictionary()

traces_triton = False
"""Whether every launch through Triton's launcher is traced."""

traces_inductor = False
"""Whether every Triton kernel that Inductor's Python code runs is traced."""


def intercept_triton() -> None:
    """Wraps `CompiledKernel.run`, below the JIT, autotuning, heuristics and Inductor alike."""
    global traces_triton
    kernel_class = sys.modules[TRITON_MODULE].CompiledKernel
    if not hasattr(kernel_class, "launch_metadata"):
        return  # before Triton 3.0, the launcher has other arguments
    original = vars(kernel_class).get("run")

    # Before Triton 3.5, `run` is not a property but an attribute of each kernel.
    def get_launcher(kernel: Any) -> Callable[..., Any]:
        launcher = vars(kernel)["run"] if original is None else original.fget(kernel)
        return _TracedLauncher(kernel, launcher)

    kernel_class.run = property(get_launcher, lambda kernel, run: vars(kernel).update(run=run))
    traces_triton = True


def intercept_inductor() -> None:
    global traces_inductor
    autotuner = sys.modules[INDUCTOR_MODULE].CachingAutotuner
    intercept(autotuner, "run", before=_before_inductor_kernel, after=_after_inductor_kernel)
    traces_inductor = True
    static_kernel = getattr(sys.modules[INDUCTOR_MODULE], "StaticallyLaunchedCudaKernel", None)
    if static_kernel is not None:
        intercept(static_kernel, "load_kernel", before=_before_static_load)
        intercept(static_kernel, "run", after=_after_static_launch)
    if hasattr(autotuner, "_build_fast_launcher"):  # that launcher is in C, and would hide the grid
        autotuner._build_fast_launcher = lambda *_: None


def is_launching(caller: FrameType) -> bool:
    """Whether this frame takes a tensor's pointer only for a launch that will be traced."""
    module = caller.f_globals.get("__name__", "")
    in_triton = module.startswith(("triton.runtime.", "triton.backends.", "triton.tools."))
    return traces_triton and (in_triton or caller.f_code.co_name == _TRITON_BINDER)


class _TracedLauncher:
    """Stands for a kernel's launcher, whose attributes some libraries use."""

    __slots__ = ("_kernel", "_launcher")

    def __init__(self, kernel: Any, launcher: Any) -> None:
        self._kernel = kernel
        self._launcher = launcher

    def __getattr__(self, name: str) -> Any:
        _after_launcher_bypassed(self._kernel)
        return getattr(self._launcher, name)

    @_shake.scope
    @never_compiled
    def __call__(self, x: int, y: int, z: int, stream: int, *arguments: Any) -> Any:
        result = self._launcher(x, y, z, stream, *arguments)
        _after_launch(self._kernel, (x, y, z), stream, arguments[_LAUNCH_SETTINGS:])
        return result


def _traces_launch(handler: Callable[..., None]) -> Callable[..., None]:
    """An `entry_point` whose failure costs only this launch, and no wait."""

    @functools.wraps(handler)
    def guarded(tracer: Tracer, *args: Any, **kwargs: Any) -> None:
        try:
            if not thread_state.muted:
                handler(tracer, *args, **kwargs)
            elif thread_state.in_gloo_callback:
                tracer.undispatched.on_use_in_gloo_callback(args)
        except Exception as failure:
            report_failure(failure, "so a Triton kernel is not checked")

    return entry_point(guarded)


@entry_point
def _after_launcher_bypassed(tracer: Tracer, kernel: Any) -> None:
    tracer.emitter.not_modelled(
        f"`{kernel.name}` may be launched without Triton's launcher, and is then not checked"
    )


@_traces_launch
def _after_launch(
    tracer: Tracer, kernel: Any, grid: tuple[int, ...], stream: int, arguments: Sequence[Any]
) -> None:
    _state.traced = True
    if all(grid):
        analysis = _analysis_of(kernel, kernel.asm.get("ttir"))
        variables = list(_without_constants(kernel.src, arguments))
        launches.trace_analyzed(tracer, kernel.name, analysis, grid, stream, variables)


def _before_static_load(kernel: Any, *_: Any, **__: Any) -> None:
    """Reads the TTIR that Triton stores beside the binary. Loading forgets that path."""
    with contextlib.suppress(AttributeError, TypeError, OSError):
        _static_ttir[kernel] = Path(kernel.cubin_path).with_suffix(".ttir").read_text()


@_traces_launch
def _after_static_launch(
    tracer: Tracer, _: None, kernel: Any, x: int, y: int, z: int, stream: int, *arguments: Any
) -> None:
    analysis = _analysis_of(kernel, _static_ttir.get(kernel))
    if analysis is not None:
        _state.traced = True
        if x and y and z:
            launches.trace_analyzed(tracer, kernel.name, analysis, (x, y, z), stream, arguments)


@never_compiled
def _before_inductor_kernel(*_: Any, **__: Any) -> None:
    _state.traced = False


@_traces_launch
def _after_inductor_kernel(
    tracer: Tracer, _: Any, autotuner: Any, *arguments: Any, stream: int, **__: Any
) -> None:
    """Traces a kernel whose launcher or TTIR was not found, by Inductor's names for its inputs."""
    if _state.traced:
        return
    names = [] if autotuner.custom_kernel else autotuner.fn.arg_names
    inputs = [name.startswith("in_ptr") for name in names] + [False] * len(arguments)
    written = [
        not is_input
        for argument, is_input in zip(arguments, inputs, strict=False)
        if launches.tensors_among([argument])
    ]
    footprints = [Footprint(position, write) for position, write in enumerate(written)]
    name = autotuner.inductor_meta.get("kernel_name", autotuner.fn.__name__)
    launches.trace(tracer, name, stream, launches.tensors_among(arguments), footprints)


def _analysis_of(kernel: object, ttir_text: str | None) -> KernelAnalysis | None:
    if kernel not in _analyses:
        _analyses[kernel] = None
        try:
            _analyses[kernel] = None if ttir_text is None else KernelAnalysis(ttir_text)
        except Exception as failure:
            report_failure(failure, "so what a Triton kernel reads and writes is only assumed")
    return _analyses[kernel]


def _without_constants(source: Any, arguments: Sequence[Any]) -> Iterator[Any]:
    """The arguments that are parameters of the compiled kernel, with tuples flattened.

    Before Triton 3.3, the launcher is not given those that are declared constant, and the
    signature and the constants are keyed by a name or a position.
    """
    signature, constants = source.signature, getattr(source, "constants", {})
    names = source.fn.arg_names if hasattr(source, "fn") else list(signature)
    for key, value in zip(
        names if len(names) == len(arguments) else signature, arguments, strict=False
    ):
        position = key if isinstance(key, int) else names.index(key)
        aliases = (names[position], position, (position,))
        if not any(alias in constants for alias in aliases):
            yield from _flatten(signature.get(key, signature.get(position, "constexpr")), value)


def _flatten(kind: str | tuple[Any, ...], value: Any) -> Iterator[Any]:
    if isinstance(kind, tuple):
        for pair in zip(kind, value, strict=True):
            yield from _flatten(*pair)
    elif kind != "constexpr":
        yield value
