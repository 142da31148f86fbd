"""Starts and stops tracing and dumping in a process, and restarts them in a forked child."""

from __future__ import annotations

import atexit
import contextlib
import functools
import multiprocessing.util
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import torch

from weir_torch import (
    _call_stack,
    _exit_hooks,
    _npu_environment,
    _private_files,
    _process,
    _rank,
    _shake,
    _signals,
    _thread_dumps,
    _warnings,
)
from weir_torch._channel import Channel, FileChannel, SocketChannel
from weir_torch._dump import training_hooks
from weir_torch._dump.settings import DumpSettings
from weir_torch._dump.writer import DumpWriter
from weir_torch._numerics import events, program_hooks
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.steps import StepTracker
from weir_torch._patching import intercept, never_compiled
from weir_torch._trace import installer, tracer

if torch.distributed.is_available():
    from weir_torch._collectives import installer as collectives

_CHECKS = ("numerics", "precision")

_start_in_child: Callable[[], None] | None = None
"""Starts a forked child's own trace and dump. It is None unless this process is being watched."""

_from_environment = False

_channel: Channel | None = None
"""Carries this process's events. Collectives use it even when operators are not traced."""


def start_from_environment() -> None:
    """Watches the rest of this process, with the settings from `weir run`'s environment."""
    global _from_environment, _start_in_child
    socket, run = os.environ["WEIR_TRACE_SOCKET"], Path(os.environ["WEIR_RUN_DIR"])
    settings = DumpSettings.from_environment()
    traced = os.environ.get("WEIR_TORCH_NO_TRACE") != "1"
    checks = [name for name in _CHECKS if os.environ.get(f"WEIR_CHECK_{name.upper()}") == "1"]

    def start() -> None:
        channel = (_shake.ShakenChannel if _shake.ACTIVE else SocketChannel)(socket)
        _start(channel, traced, run, settings, checks, started_late=False)

    _from_environment, _start_in_child = True, start
    start()
    _thread_dumps.install()
    if traced:
        installer.enable()
    if not traced and _npu_environment.kernel_check_requested():
        _warnings.warn("--kernel-check does nothing for PyTorch under --no-torch-trace")


def end_of_process() -> None:
    """Ends the session. `sitecustomize` calls this after the program's own `atexit` handlers."""
    _thread_dumps.at_exit()
    _stop()


@contextlib.contextmanager
def watch(
    out: str | os.PathLike[str], trace: bool, dump: DumpSettings | None, checks: Collection[str]
) -> Iterator[None]:
    global _start_in_child
    if _start_in_child is not None:
        _process.print_message(
            f"this process is watched already, so nothing is kept in {os.fspath(out)}"
        )
        yield
        return
    rank = _rank.current().rank
    folder = _private_files.create_rank_folder(out, rank)

    def start(process: int) -> None:
        channel = FileChannel(folder / f"process-{process}.jsonl")
        _start(channel, trace, folder.parent, dump, checks, started_late=True)

    _rank.pinned_rank, _start_in_child = rank, lambda: start(os.getpid())
    try:
        start(1)
        if trace:
            installer.enable()
        yield
    except BaseException as failure:
        if not isinstance(failure, SystemExit) or failure.code not in (0, None):
            _warnings.warn(
                f"the watched block ended with {type(failure).__name__}, "
                "so what it had yet to do is not checked"
            )
        raise
    finally:
        _stop(even_if_empty=True, process_ends=False)


def _start(
    channel: Channel,
    traced: bool,
    run: Path,
    dump: DumpSettings | None,
    checks: Collection[str],
    started_late: bool,
) -> None:
    global _channel
    _channel = channel
    _install_process_hooks()
    if traced:
        tracer.start(channel)
    if (traced or _from_environment) and torch.distributed.is_available():
        collectives.start(channel, started_late)
    if checks:
        events.start(channel, shared_with_tracer=traced)
    steps = StepTracker()
    observers: list[Observer] = []
    if dump is not None:
        observers += training_hooks.start(DumpWriter(run, dump), steps)
    if "precision" in checks:
        # Its references take a while to import, and only this option needs them.
        from weir_torch._numerics.precision.checker import PrecisionChecker

        observers.append(PrecisionChecker(events.send))
    if "numerics" in checks:
        from weir_torch._numerics.non_finite import installer as non_finite

        observers.append(non_finite.start(steps))
    if observers:
        program_hooks.start(observers, steps, started_late)


@_signals.defers_signals
def _stop(even_if_empty: bool = False, process_ends: bool = True) -> None:
    global _channel, _start_in_child
    if _start_in_child is None:
        return
    _start_in_child = None
    if torch.distributed.is_available():
        collectives.stop(process_ends)
    _shake.drain()
    _update_rank()
    program_hooks.stop()
    training_hooks.stop()
    events.stop()
    if tracer.current is not None:
        tracer.stop(even_if_empty)
        installer.disable()
    if _channel is not None:
        _channel.close(even_if_empty=False)
        _channel = None
    _rank.pinned_rank = None


@functools.cache
def _install_process_hooks() -> None:
    _signals.install()
    _exit_hooks.on_daemon_killed(_warn_daemon_killed)
    if not _from_environment:
        atexit.register(_stop)
    _exit_hooks.on_normal_exit(_stop)
    _exit_hooks.on_worker_result(tracer.mark_complete)
    multiprocessing.util.register_after_fork(_complete_early_if_daemon, _complete_early_if_daemon)
    os.register_at_fork(after_in_child=_restart_after_fork)
    for name in ("backward", "grad"):
        intercept(torch.autograd, name, before=_remember_backward_stack)
    intercept(torch.multiprocessing.ProcessContext, "__init__", before=_warn_if_spawned)
    if torch.distributed.is_available():
        # Every way to create the default group calls this, whatever name the program imported.
        intercept(torch.distributed.distributed_c10d, "_update_default_pg", after=_update_rank)


def _warn_daemon_killed(pid: int, signal: int) -> None:
    if _from_environment or _start_in_child is not None:
        _warnings.warn(f"process {pid} was killed by signal {signal}, so its trace may stop early")


def _complete_early_if_daemon(_: object) -> None:
    """A daemon's parent routinely ends it with SIGTERM, and itself warns of any other signal."""
    if _channel is not None:
        _channel.complete_from_start = multiprocessing.current_process().daemon


def _restart_after_fork() -> None:
    """Drops the parent's open trace and dump, and starts the child's own."""
    program_hooks.abandon()
    events.abandon()
    tracer.abandon()
    if torch.distributed.is_available():
        collectives.abandon()
    if _channel is not None:
        _channel.abandon()
    if _start_in_child is not None:
        _start_in_child()
        if tracer.current is not None:
            installer.after_fork()


@never_compiled
def _remember_backward_stack(*_: object, **__: object) -> None:
    if not _call_stack.in_backward():
        _call_stack.note_backward()


@never_compiled
def _warn_if_spawned(_: object, processes: list[Any], *__: object, **___: object) -> None:
    unwatched = any(getattr(each, "_start_method", "fork") != "fork" for each in processes)
    if unwatched and _start_in_child is not None and not _from_environment:
        _warnings.warn(
            "`watch` does not reach the processes that are spawned inside it; "
            "call it in each of them, or use `weir run`"
        )


@never_compiled
def _update_rank(*_: object) -> None:
    """Moves what this process has written so far to its rank, which it may just have learned."""
    try:
        rank = _rank.current().rank
        training_hooks.move_to_rank()
        if _channel is not None:
            _channel.move_to_rank(rank)
    except Exception as failure:
        tracer.report_failure(failure, "so this process may be listed under the wrong rank")
