"""Runs CPU computations in the order of a virtual GPU's streams, and reports those that fail."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator

import torch

from weir_torch import _call_stack, _warnings
from weir_torch._patching import never_compiled
from weir_torch._signals import defers_signals
from weir_torch._virtual import library
from weir_torch._virtual.host_views import NotComputableError, host_view, unobserved

__all__ = ["NotComputableError", "enqueue", "host_view", "launches_expected", "not_computed"]


class _Task:
    """A computation that a stream or a graph holds."""

    __slots__ = ("compute", "failure", "name", "site", "succeeded")

    def __init__(self, name: str, compute: Callable[[], object]) -> None:
        self.name = name
        self.compute = compute
        self.succeeded = False
        self.failure: str | None = None
        self.site: list[str] | None = None
        """The enqueueing call stack. It is costly, so a task that succeeds at once has none."""

    def report_failure(self) -> None:
        """Both the enqueueing and the running thread call this, and the later one reports."""
        if self.failure is not None and self.site is not None:
            not_computed(self.name, self.failure, self.site)


_tasks: dict[int, _Task] = {}
_task_ids = itertools.count(1)


def enqueue(name: str, device: int, compute: Callable[[], object]) -> None:
    """Runs `compute` on the CPU, in the order of the current stream of the device with this index.

    It may run before this call returns or later, on any thread, and again at each replay of a graph
    that captures it. It runs without modes, autocast or autograd. It must hold `host_view`s and not
    device tensors, and must not call CUDA. An exception from it becomes a warning at the line that
    enqueued it.
    """
    task_id = next(_task_ids)
    task = _tasks[task_id] = _Task(name, compute)
    error = library.enqueue_operator(torch._C._cuda_getCurrentRawStream(device), device, task_id)
    if error:
        raise torch.cuda.CudaError(error)
    if not task.succeeded:
        task.site = _call_stack.user_frames()
        task.report_failure()


def not_computed(name: str, reason: str, site: list[str] | None = None) -> None:
    """Warns that some work's results are wrong, by default at the user's current line."""
    _warnings.warn_at(
        f"the virtual GPU did not compute `{name}`, so its results are wrong: {reason}",
        _call_stack.user_frames() if site is None else site,
    )


@contextlib.contextmanager
def launches_expected() -> Iterator[None]:
    """Lets a block launch kernels without a warning, because the caller computes their results."""
    library.begin_operator(False)
    try:
        yield
    finally:
        library.end_operator()


def connect() -> None:
    library.set_callbacks(*_CALLBACKS)


@never_compiled
@defers_signals
def _run(task_id: int) -> None:
    task = _tasks[task_id]
    try:
        unobserved(task.compute)
        task.succeeded = True
    except BaseException as failure:  # ctypes would only print it
        task.failure = describe(failure)
        task.report_failure()


def describe(failure: BaseException) -> str:
    first_line = str(failure).partition("\n")[0]
    if isinstance(failure, NotComputableError):
        return first_line
    return f"on the CPU it raised {type(failure).__name__}: {first_line:.200}"


@never_compiled
@defers_signals
def _release(task_id: int) -> None:
    del _tasks[task_id]


@never_compiled
@defers_signals
def _on_unexpected_launch(kernel: bytes) -> None:
    name = torch._C._demangle(kernel.decode(errors="replace"))
    not_computed(f"{name:.120}", "it is GPU code outside PyTorch's own dense operators")


_CALLBACKS = (
    library.TaskCallback(_run),
    library.TaskCallback(_release),
    library.LaunchCallback(_on_unexpected_launch),
)
