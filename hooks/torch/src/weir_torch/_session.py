"""Starts and ends the watching of a process."""

from __future__ import annotations

import atexit
import contextlib
import functools
import multiprocessing.util
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from weir_torch import _endings, _npu_settings, _process, _rank, _signals, _sites, _warnings
from weir_torch._dump import training
from weir_torch._dump.settings import Settings
from weir_torch._dump.store import Store
from weir_torch._patching import never_compiled, surround
from weir_torch._trace import install, tracer
from weir_torch._trace.channel import Channel, FileChannel, SocketChannel

_start_in_child: Callable[[], None] | None = None
"""While this process is watched, how a forked child starts a trace and a dump of its own."""

_from_environment = False


def start_from_environment() -> None:
    """Watches the rest of this process, as `weir run` asks."""
    global _from_environment, _start_in_child
    socket, run = os.environ["WEIR_TRACE_SOCKET"], Path(os.environ["WEIR_RUN_DIR"])
    settings = Settings.from_environment()
    traced = os.environ.get("WEIR_TORCH_NO_TRACE") != "1"

    def start() -> None:
        _start(SocketChannel(socket) if traced else None, run, settings, late=False)

    _from_environment, _start_in_child = True, start
    start()
    if traced:
        install.everything()
    if not traced and _npu_settings.checks_kernels():
        _warnings.warn("--kernel-check does nothing for PyTorch under --no-torch-trace")


def end_of_process() -> None:
    """`sitecustomize` calls it after the program's own `atexit` handlers."""
    _stop()


@contextlib.contextmanager
def watch(out: str | os.PathLike[str], trace: bool, dump: Settings | None) -> Iterator[None]:
    global _start_in_child
    if _start_in_child is not None:
        _process.say(f"this process is watched already, so nothing is kept in {os.fspath(out)}")
        yield
        return
    rank = _rank.place().rank
    folder = _process.claim_folder(out, rank)

    def start(process: int) -> None:
        channel = FileChannel(folder / f"process-{process}.jsonl") if trace else None
        _start(channel, folder.parent, dump, late=True)

    _rank.claimed, _start_in_child = rank, lambda: start(os.getpid())
    try:
        start(1)
        if trace:
            install.everything()
        yield
    except BaseException as failure:
        if not isinstance(failure, SystemExit) or failure.code not in (0, None):
            _warnings.warn(
                f"the watched block ended with {type(failure).__name__}, "
                "so what it had yet to do is not checked"
            )
        raise
    finally:
        _stop(even_if_empty=True)


def _start(channel: Channel | None, run: Path, dump: Settings | None, late: bool) -> None:
    _prepare()
    if dump is not None:
        training.start(Store(run, dump), late)
    if channel is not None:
        tracer.start(channel)


@_signals.uninterrupted
def _stop(even_if_empty: bool = False) -> None:
    global _start_in_child
    if _start_in_child is None:
        return
    _start_in_child = None
    _follow_rank()
    training.stop()
    if tracer.current is not None:
        tracer.stop(even_if_empty)
        install.withdraw()
    _rank.claimed = None


@functools.cache
def _prepare() -> None:
    _signals.defer_handlers()
    _endings.when_daemon_is_killed(_warn_of_kill)
    if not _from_environment:
        atexit.register(_stop)
    _endings.at_normal_end(_stop)
    _endings.when_worker_delivers(tracer.mark_complete)
    multiprocessing.util.register_after_fork(_as_daemon, _as_daemon)
    os.register_at_fork(after_in_child=_forked)
    for name in ("backward", "grad"):
        surround(torch.autograd, name, before=_note_backward)
    surround(torch.multiprocessing.ProcessContext, "__init__", before=_note_spawn)
    if torch.distributed.is_available():
        # Every way to make the default group passes here, whatever name the program knows it by.
        surround(torch.distributed.distributed_c10d, "_update_default_pg", after=_follow_rank)


def _warn_of_kill(pid: int, signal: int) -> None:
    if _from_environment or _start_in_child is not None:
        _warnings.warn(f"process {pid} was killed by signal {signal}, so its trace may stop early")


def _as_daemon(_: object) -> None:
    """Its parent ends it by SIGTERM as a matter of course, and warns of any other signal."""
    if tracer.current is not None:
        tracer.current.timeline.channel.complete_at_once = multiprocessing.current_process().daemon


def _forked() -> None:
    """What is open belongs to the parent."""
    training.abandon()
    tracer.abandon()
    if _start_in_child is not None:
        _start_in_child()
        if tracer.current is not None:
            install.after_fork()


@never_compiled
def _note_backward(*_: object, **__: object) -> None:
    if not _sites.in_backward():
        _sites.last_backward = _sites.here()


@never_compiled
def _note_spawn(_: object, processes: list[Any], *__: object, **___: object) -> None:
    unwatched = any(getattr(each, "_start_method", "fork") != "fork" for each in processes)
    if unwatched and _start_in_child is not None and not _from_environment:
        _warnings.warn(
            "`watch` does not reach the processes that are spawned inside it; "
            "call it in each of them, or use `weir run`"
        )


@never_compiled
def _follow_rank(*_: object) -> None:
    """What a process did before it learned its rank goes under that rank too."""
    try:
        rank = _rank.place().rank
        training.refile()
        if tracer.current is not None:
            tracer.current.timeline.channel.refile(rank)
    except Exception as fault:
        tracer.report(fault, "so this process may be listed under the wrong rank")
