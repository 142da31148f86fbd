"""Runs CPU computations in the order of a virtual GPU's streams, and reports those that fail."""

from __future__ import annotations

import contextlib
import gc
import itertools
import re
from collections.abc import Callable, Iterator

import torch

from weir_torch import _call_stack, _process, _warnings
from weir_torch._patching import never_compiled
from weir_torch._signals import defers_signals
from weir_torch._virtual import library
from weir_torch._virtual.host_views import NotComputableError, host_view, unobserved

__all__ = ["NotComputableError", "enqueue", "host_view", "launches_expected", "not_computed"]


class DeviceAssertionError(Exception):
    """A task found elements that a CUDA kernel would fail an assertion on, such as a bad index."""


class _Task:
    """A computation that a stream or a graph holds."""

    __slots__ = ("compute", "device", "failure", "name", "site", "succeeded")

    def __init__(self, name: str, device: int, compute: Callable[[], object]) -> None:
        self.name = name
        self.device = device
        self.compute = compute
        self.succeeded = False
        self.failure: BaseException | None = None
        self.site: list[str] | None = None
        """The enqueueing call stack. It is costly, so a task that succeeds at once has none."""

    def report_failure(self) -> None:
        """Both the enqueueing and the running thread call this, and the later one reports."""
        if self.failure is None or self.site is None:
            return
        reason = str(self.failure).partition("\n")[0][:200].rstrip(".")
        if isinstance(self.failure, DeviceAssertionError):
            message = f"a device-side assertion failed in `{self.name}`: {reason}"
            _warnings.warn_at(f"{message}; every later call on that device fails", self.site)
            if _warnings.reaches_run():
                _process.print_message(": ".join([*self.site[:1], message]))
        elif isinstance(self.failure, NotComputableError):
            not_computed(self.name, reason, self.site)
        else:
            kind = type(self.failure).__name__
            not_computed(self.name, f"on the CPU it raised {kind}: {reason}", self.site)


_tasks: dict[int, _Task] = {}
_task_ids = itertools.count(1)
_finished = False


def enqueue(
    name: str, device: int, compute: Callable[[], object], stream: int | None = None
) -> None:
    """Runs `compute` on the CPU, in the order of the current stream of the device with this index.

    It may run before this call returns or later, on any thread, and again at each replay of a graph
    that captures it. It runs without modes, autocast or autograd. It must hold `host_view`s and not
    device tensors, and must not call CUDA. An exception from it becomes a warning at the line that
    enqueued it. `stream` is the handle of another of the device's streams, to use in its place.
    """
    if _finished:  # a finalizer is using the device, as Python shuts down
        unobserved(compute)
        return
    task_id = next(_task_ids)
    task = _tasks[task_id] = _Task(name, device, compute)
    if stream is None:
        stream = torch._C._cuda_getCurrentRawStream(device)
    error = library.enqueue_operator(stream, device, task_id)
    if error:
        raise torch.AcceleratorError(f"CUDA error: {torch.cuda.CudaError(error)}")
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
    library.begin_operator(False, False)
    try:
        yield
    finally:
        library.end_operator()


def connect() -> None:
    library.set_callbacks(*_CALLBACKS)


def finish() -> None:
    """Runs the pending tasks while Python still can, since another rank may need their results."""
    global _finished
    library.finish_operators()
    _finished = True


@never_compiled
@defers_signals
def _run(task_id: int) -> None:
    task = _tasks[task_id]
    # A collection could free a device tensor, while a thread that waits for this very task holds
    # the allocator's lock. The device runs one task at a time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        torch.get_num_threads()  # sets a new thread's count, on which round-off depends
        unobserved(task.compute)
        task.succeeded = True
    except BaseException as failure:  # ctypes would only print it
        if isinstance(failure, DeviceAssertionError):
            library.fail_assertion(task.device)
        # Its traceback leads to the frames of the program, and so to their tensors.
        failure.__traceback__ = failure.__context__ = failure.__cause__ = None
        task.failure = failure
        task.report_failure()
    finally:
        if collecting:
            gc.enable()


@never_compiled
@defers_signals
def _release(task_id: int) -> None:
    del _tasks[task_id]


@never_compiled
@defers_signals
def _on_unexpected_launch(kernel: bytes) -> None:
    signature = torch._C._demangle(kernel.decode(errors="replace"))
    name = re.split("[<(]", signature.replace("(anonymous namespace)::", ""))[0]
    not_computed(name.removeprefix("void "), "it is GPU code outside PyTorch's own dense operators")


_CALLBACKS = (
    library.TaskCallback(_run),
    library.TaskCallback(_release),
    library.LaunchCallback(_on_unexpected_launch),
)
