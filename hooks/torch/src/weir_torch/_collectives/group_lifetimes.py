"""Intercepts the creation and the destruction of process groups."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed import distributed_c10d as c10d

from weir_torch import _call_stack
from weir_torch._collectives import exit_kind, groups
from weir_torch._collectives.communicators import Communicator
from weir_torch._collectives.groups import GroupDescription
from weir_torch._collectives.interception import (
    Invocation,
    Steps,
    surround,
    surround_for_exact_type,
)
from weir_torch._collectives.operations import Operation
from weir_torch._collectives.recorder import CollectiveRecorder, wait_on
from weir_torch._collectives.waits import Wait

Prepare = Callable[[CollectiveRecorder], None]

_NATIVE_BACKENDS = {"gloo", "nccl", "hccl"}
"""Their groups are joined before they are created, since that can hang. Others, afterwards."""

_BACKEND_OWNERS = {c10d.__name__, "torch.distributed.rpc.backend_registry"}
"""The modules whose backends go into a process group, or get no calls from the program."""


def install(prepare: Prepare) -> None:
    """`prepare` runs when this process becomes one of several ranks."""
    signature = inspect.signature(c10d._new_process_group_helper)
    surround(c10d, "_new_process_group_helper", functools.partial(_create, signature, prepare))
    surround(c10d, "_update_default_pg", functools.partial(_set_default, prepare))
    surround(c10d, "_new_group_with_tag", _adopt_result)
    surround_for_exact_type(c10d.ProcessGroup, "split_group", _split)
    surround(c10d, "_set_pg_timeout", _set_timeout)
    surround(c10d, "_abort_process_group", _abort)
    for name in ("ProcessGroupGloo", "ProcessGroupNCCL"):
        if hasattr(torch.distributed, name):
            surround(getattr(torch.distributed, name), "__init__", _create_backend)
    exported = torch.distributed.destroy_process_group is c10d.destroy_process_group
    surround(c10d, "destroy_process_group", _destroy)
    if exported:
        torch.distributed.destroy_process_group = c10d.destroy_process_group


def adopt_world(recorder: CollectiveRecorder, prepare: Prepare, has_history: bool) -> None:
    """Joins the groups that exist already."""
    default = c10d._world.default_pg
    if default not in c10d._world.pg_map or default.size() < 2:
        return
    backend, store = c10d._world.pg_map[default]
    if backend in groups.SIMULATED_BACKENDS:
        return
    recorder.groups.start_world(store, default.rank(), initializing=not has_history)
    prepare(recorder)
    for group in list(c10d._world.pg_map):
        recorder.groups.adopt(group, has_history)
    if any(each.next_seq > 1 for each in recorder.groups.open):
        recorder.last_number += 1  # which says that earlier sends and receives are unknown


def _create(
    signature: inspect.Signature,
    prepare: Prepare,
    recorder: CollectiveRecorder,
    invocation: Invocation,
) -> Steps:
    arguments = signature.bind(*invocation.args, **invocation.kwargs).arguments
    size, rank = arguments.get("group_size", 0), arguments.get("group_rank")
    if rank is None or size < 2 or arguments.get("pg_tag"):  # a tag may find an existing group
        return
    try:
        backends = groups.backends_of(arguments["backend"])
    except (ValueError, AssertionError):  # PyTorch is about to raise the same
        return
    if not set(backends.values()) <= _NATIVE_BACKENDS:
        return
    members = list(arguments["global_ranks_in_group"])
    is_default = not members
    if is_default:
        recorder.groups.start_world(arguments["store"], rank, initializing=True)
        prepare(recorder)
    description = GroupDescription(
        arguments["group_name"], arguments.get("group_desc"), members or [*range(size)], backends
    )
    communicators = recorder.groups.join(description, {})
    joined = list(dict.fromkeys(communicators.values()))
    for each in joined:
        each.set_timeout(arguments.get("timeout"))
    operation = Operation("create-group", "init_process_group" if is_default else "new_group")
    blocking = [each for each in joined if _connects_at_once(each, arguments.get("device_id"))]
    yield from _block_in(recorder, invocation, blocking, operation)
    if invocation.error is None:
        recorder.groups.attach(invocation.result[0], communicators)
    elif is_default:
        recorder.groups.end_world("error")
    else:
        recorder.groups.leave(joined, "error")


def _create_backend(_: CollectiveRecorder, invocation: Invocation) -> Steps:
    """The calls on a backend that no process group holds pass through no operator."""
    if any(f.f_globals.get("__name__") in _BACKEND_OWNERS for f in _call_stack.caller_frames()):
        return
    yield
    if invocation.error is None and invocation.args[0].size() > 1:
        groups.warn_unmatched("a backend that the program has created itself")


def _connects_at_once(communicator: Communicator, device: torch.device | None) -> bool:
    """Whether creation waits for all members. If not, a member need never create the group."""
    if communicator.backend == "gloo":
        return os.environ.get("TORCH_GLOO_LAZY_INIT", "0").lower() in ("0", "n", "no", "f", "false")
    return communicator.backend == "nccl" and device is not None


def _block_in(
    recorder: CollectiveRecorder,
    invocation: Invocation,
    communicators: list[Communicator],
    operation: Operation,
) -> Steps:
    calls = [recorder.enter(each, operation) for each in communicators]
    outer = recorder.waits.begin(wait_on(calls))
    yield
    if invocation.error is not None:
        for each in calls:
            recorder.fail(each, invocation.error)
    recorder.waits.end(outer)


def _set_default(prepare: Prepare, recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """Every way to create or destroy the default group ends here, under whatever name."""
    yield
    if invocation.argument(0, "pg") is None:
        recorder.groups.end_world(exit_kind.of_destruction())
    elif not recorder.groups.in_world:
        adopt_world(recorder, prepare, has_history=False)


def _adopt_result(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    yield
    if isinstance(invocation.result, c10d.ProcessGroup):
        recorder.groups.adopt(invocation.result)


def _split(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """NCCL's split is a collective of the parent. The new group is joined at its first use."""
    parents = [each for each in recorder.groups.of(invocation.args[0]) if each.backend == "nccl"]
    yield from _block_in(recorder, invocation, parents, Operation("other", "split_group"))


def _set_timeout(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    for each in recorder.groups.of(invocation.argument(1, "group") or c10d._world.default_pg):
        each.set_timeout(invocation.argument(0, "timeout"))
    yield


def _destroy(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """A backend finishes its collectives before it shuts down."""
    recorder.groups.check_counts()
    leaving = _communicators_of(recorder, invocation.argument(0, "group"))
    recorder.groups.leave(leaving, exit_kind.of_destruction())
    last_calls = [each.last_collective for each in leaving if each.last_collective is not None]
    outer = recorder.waits.begin(Wait(last_calls))
    yield
    recorder.waits.end(outer)
    if not recorder.groups.in_world:
        recorder.watchdog.stop()  # since Python warns of a fork while other threads run


def _abort(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    recorder.groups.leave(_communicators_of(recorder, invocation.argument(0, "group")), "error")
    yield


def _communicators_of(recorder: CollectiveRecorder, group: Any) -> list[Communicator]:
    """Destroying the default group destroys all the others."""
    if group is None or group is c10d._world.default_pg:
        return list(recorder.groups.open)
    return recorder.groups.of(group)
