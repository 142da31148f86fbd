"""What happens around each call into a backend: its entry, its stream order and its failure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from weir_torch._collectives import ddp, graphs
from weir_torch._collectives.communicators import Communicator
from weir_torch._collectives.interception import Invocation, Steps
from weir_torch._collectives.operations import Operation
from weir_torch._collectives.recorder import (
    Batch,
    Call,
    CollectiveRecorder,
    is_interruption,
    wait_on,
)
from weir_torch._collectives.stream_order import Launch

_ARGUMENT_ERRORS = (ValueError, TypeError, NotImplementedError)


def call_backend(
    recorder: CollectiveRecorder,
    invocation: Invocation,
    group: Any,
    communicator: Communicator,
    operations: Sequence[Operation],
    tensor: torch.Tensor,
) -> Steps:
    """Handles a call that makes one operation, or a batch of them, on the device of `tensor`."""
    is_collective = not operations[0].is_point_to_point
    if is_collective and communicator.collectives_inside:
        recorder.groups.lose(communicator, "two threads called it at once, in an unknown order")
    communicator.collectives_inside += is_collective
    recorder.groups.enter_backend(group, communicator)
    size = len(communicator.members)
    # The backend rejects a call that names no member.
    valid = all(each.peer is None or 0 <= each.peer < size for each in operations)
    calls: list[Call] = []
    if communicator.is_open and valid and not graphs.capture(recorder, communicator, operations):
        yield from _enter(recorder, invocation, communicator, operations, tensor, calls)
    else:
        yield
    communicator.collectives_inside -= is_collective
    counted = communicator.leave_backend(group)
    if invocation.error is None:
        ddp.hand_to_caller(recorder, calls)
        if recorder.thread.batch is not None:
            recorder.thread.batch.calls += calls
    elif not is_interruption(invocation.error):
        for call in calls:
            recorder.fail(call, invocation.error, _is_rejection(invocation.error, call, counted))
    elif not counted:
        recorder.groups.lose(communicator, "a signal may have kept a call from its backend")


def _enter(
    recorder: CollectiveRecorder,
    invocation: Invocation,
    communicator: Communicator,
    operations: Sequence[Operation],
    tensor: torch.Tensor,
    calls: list[Call],
) -> Steps:
    first, batch = operations[0], recorder.thread.batch
    is_batched = batch is not None or len(operations) > 1
    peer = first.peer if first.is_point_to_point and not is_batched else None
    on_host = tensor.is_cpu and not communicator.runs_on_streams
    launch = None if on_host else _launch_of(recorder, communicator, peer, batch, tensor)
    after = () if launch is None else launch.after
    calls += [recorder.enter(communicator, each, after) for each in operations]
    numbers = [each.number for each in calls]
    blocks = _blocks_inside(communicator, first, peer)
    outer = recorder.waits.begin(wait_on(calls, first.is_timed)) if blocks else None
    if launch is not None and communicator.runs_on_streams:
        launch.calls += numbers
        recorder.streams.begin(launch)
    yield
    if blocks:
        recorder.waits.end(outer)
    if invocation.error is None:
        communicator.connected.add(peer)
    if launch is not None and communicator.runs_on_streams:
        if invocation.error is not None:
            del launch.calls[-len(numbers) :]
        recorder.streams.end(launch, first.is_synchronous)


def _launch_of(
    recorder: CollectiveRecorder,
    communicator: Communicator,
    peer: int | None,
    batch: Batch | None,
    tensor: torch.Tensor,
) -> Launch:
    launches = {} if batch is None else batch.launches
    if communicator not in launches:
        launches[communicator] = recorder.streams.prepare((communicator, peer), tensor)
    return launches[communicator]


def _blocks_inside(communicator: Communicator, operation: Operation, peer: int | None) -> bool:
    """Whether the backend returns only once the other ranks have entered the call."""
    connects = communicator.connects_lazily and peer not in communicator.connected
    if operation.is_point_to_point:
        return connects and peer is not None  # a batch connects before all of it has been entered
    is_blocking_barrier = operation.kind == "barrier" and operation.is_synchronous
    return (
        connects
        or communicator.is_wrapped
        or operation.name == "monitored_barrier"
        or (is_blocking_barrier and communicator.runs_on_streams)
    )


def _is_rejection(error: BaseException, call: Call, counted: bool) -> bool:
    """Whether the call failed before it could reach a peer."""
    if isinstance(error, _ARGUMENT_ERRORS):
        return True
    is_remote = isinstance(error, torch.distributed.DistError)
    return not (counted or is_remote or call.communicator.is_wrapped) and call.seq != 0
