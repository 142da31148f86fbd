"""Starts and ends the watching of a process."""

from __future__ import annotations

import atexit
import contextlib
import functools
import multiprocessing.util
import os
from collections.abc import Iterator
from pathlib import Path

import torch

from weir_torch import _process, _sites
from weir_torch._dump import training
from weir_torch._dump.settings import Settings
from weir_torch._dump.store import Store
from weir_torch._patching import never_compiled, surround
from weir_torch._trace import install, tracer
from weir_torch._trace.channel import Channel, FileChannel, SocketChannel

_watching = False
_from_environment = False


def start_from_environment() -> None:
    """Watches the rest of this process, as `weir run` asks."""
    global _from_environment
    socket, run = os.environ.get("WEIR_TRACE_SOCKET"), os.environ.get("WEIR_RUN_DIR")
    if socket and run:
        _from_environment = True
        settings = Settings.from_environment()
        traced = os.environ.get("WEIR_TORCH_NO_TRACE") != "1"
        _start(
            SocketChannel(socket) if traced else None,
            None if settings is None else Store(Path(run), settings),
            late=False,
        )


@contextlib.contextmanager
def watch(out: str | os.PathLike[str], trace: bool, dump: Settings | None) -> Iterator[None]:
    if _watching:
        _process.say(f"this process is watched already, so nothing is kept in {os.fspath(out)}")
        yield
        return
    run = Path(out).absolute()
    folder = run / f"rank{_process.place()[0]}"
    _process.make_folders(run)
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        raise FileExistsError(
            f"{folder}: holds another run, which Weir never overwrites; remove it or choose another"
        ) from None
    _start(
        FileChannel(folder / "process-1.jsonl") if trace else None,
        None if dump is None else Store(run, dump),
        late=True,
    )
    try:
        yield
    finally:
        _stop()


def _start(channel: Channel | None, store: Store | None, late: bool) -> None:
    global _watching
    _prepare()
    _watching = True
    if store is not None:
        training.start(store, late)
    if channel is not None:
        tracer.start(channel)
        install.everything()


def _stop() -> None:
    global _watching
    _watching = False
    training.stop()
    if tracer.current is not None:
        tracer.stop()
        install.withdraw()


@functools.cache
def _prepare() -> None:
    atexit.register(_stop)
    os.register_at_fork(after_in_child=_forked)
    # A forked child of multiprocessing leaves through os._exit, past atexit.
    multiprocessing.util.register_after_fork(
        _stop, lambda stop: multiprocessing.util.Finalize(None, stop, exitpriority=-100)
    )
    for name in ("backward", "grad"):
        surround(torch.autograd, name, before=_note_backward)
    if torch.distributed.is_available():
        surround(torch.distributed, "destroy_process_group", before=_note_group)


def _forked() -> None:
    """What is open belongs to the parent. Under `weir run` the child has a trace of its own."""
    global _watching
    _watching = False
    training.abandon()
    tracer.abandon()
    if _from_environment:
        start_from_environment()


@never_compiled
def _note_backward(*_: object, **__: object) -> None:
    if not _sites.in_backward():
        _sites.last_backward = _sites.here()


@never_compiled
def _note_group(*_: object, **__: object) -> None:
    _process.note_group()
