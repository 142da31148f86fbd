"""Starts and stops the recording of collectives.

Until a process becomes one of several ranks, only the creation of groups is intercepted.
"""

from __future__ import annotations

import functools
import sys
import threading

from weir_torch._channel import Channel
from weir_torch._collectives import (
    ddp,
    exit_kind,
    fsdp,
    graphs,
    group_lifetimes,
    handles,
    hccl,
    operators,
    recorder,
)
from weir_torch._collectives.recorder import CollectiveRecorder
from weir_torch._import_hooks import after_import
from weir_torch._trace import device_callbacks

_is_forked_rank = False
"""Whether the groups that PyTorch lists were inherited from a parent, which is the rank."""


def start(channel: Channel, started_late: bool) -> None:
    current = recorder.current = CollectiveRecorder(channel, started_late)
    try:
        _intercept_groups()
        if started_late and not _is_forked_rank:
            group_lifetimes.adopt_world(current, _prepare_rank, has_history=True)
    except Exception as failure:
        current.handle_failure(failure)


def stop(process_ends: bool) -> None:
    """A process that only stops being watched has not left its groups."""
    ended = _detach()
    if ended is None or not ended.groups.open:
        return
    try:
        ended.writer.resume()
        ended.groups.check_counts()
        if process_ends and not _other_threads_go_on():
            ended.groups.end_world(exit_kind.of_exit(), exit_kind.exit_site)
    except Exception as failure:
        ended.handle_failure(failure)


def abandon() -> None:
    """Drops the parent's state in a forked child."""
    global _is_forked_rank
    ended = _detach()
    _is_forked_rank |= ended is not None and ended.groups.in_world
    exit_kind.reset()


def _detach() -> CollectiveRecorder | None:
    ended, recorder.current = recorder.current, None
    device_callbacks.stream_listener = None
    if ended is not None:
        ended.watchdog.stop()
    return ended


def _other_threads_go_on() -> bool:
    """`multiprocessing` may run a child's exit handlers before it waits for the child's threads."""
    main = threading.main_thread()
    others = (each for each in threading.enumerate() if each is not main and not each.daemon)
    return threading.current_thread() is main and any(each.is_alive() for each in others)


def _prepare_rank(current: CollectiveRecorder) -> None:
    global _is_forked_rank
    _is_forked_rank = False
    _intercept_calls()
    device_callbacks.stream_listener = current.streams
    current.watchdog.start()


@functools.cache
def _intercept_groups() -> None:
    group_lifetimes.install(_prepare_rank)
    exit_kind.install()


@functools.cache
def _intercept_calls() -> None:
    operators.install()
    handles.install()
    ddp.install()
    fsdp.install()
    graphs.install("cuda", "CUDAGraph")
    after_import("torch_npu", _intercept_npu)


def _intercept_npu() -> None:
    hccl.install(sys.modules["torch_npu"]._C)
    graphs.install("npu", "NPUGraph")
