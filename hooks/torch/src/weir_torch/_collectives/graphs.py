"""A collective that a graph captures does not run then. It is entered at each replay."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from weir_torch import _call_stack
from weir_torch._collectives.communicators import Communicator
from weir_torch._collectives.interception import Invocation, Steps, surround
from weir_torch._collectives.operations import Operation
from weir_torch._collectives.recorder import Capture, CapturedCall, CollectiveRecorder
from weir_torch._trace import backends


def install(device_type: str, graph_class: str) -> None:
    api = getattr(torch, device_type)
    graph = getattr(api, graph_class, None)
    if graph is not None and not vars(graph).get("_weir_has_collectives"):
        graph._weir_has_collectives = True  # `transfer_to_npu` gives one class both names
        surround(graph, "capture_begin", functools.partial(_begin_capture, api))
        surround(graph, "capture_end", _end_capture)
        surround(graph, "replay", functools.partial(_replay, torch.device(device_type)))


def capture(
    recorder: CollectiveRecorder, communicator: Communicator, operations: Sequence[Operation]
) -> bool:
    """Stores the operations and returns True, if a graph is capturing them."""
    current = recorder.capture
    if current is None or not communicator.runs_on_streams or not current.is_on_current_stream():
        return False
    unit, site = recorder.thread.batch or object(), recorder.site()
    current.calls += [CapturedCall(communicator, each, unit, site) for each in operations]
    return True


def _begin_capture(api: Any, recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    yield
    if invocation.error is None:
        recorder.capture = Capture(api.is_current_stream_capturing)


def _end_capture(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    ended, recorder.capture = recorder.capture, None
    yield
    if ended is not None:
        recorder.graphs[invocation.args[0]] = ended.calls


def _replay(device: torch.device, recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """The order between a graph's calls on different groups is not followed."""
    captured = recorder.graphs.get(invocation.args[0])
    if captured is None and recorder.started_late:
        for group in [each for each in recorder.groups.open if each.runs_on_streams]:
            recorder.groups.lose(group, "a graph that was captured before `watch` may hold some")
    if not captured:
        return
    backend, launches = backends.for_device(device), []
    replayed_at = _call_stack.user_first_frames()[:1]
    for _, unit in itertools.groupby(captured, key=lambda each: (id(each.unit), each.communicator)):
        calls = [each for each in unit if each.communicator.is_open]
        if calls:
            communicator, first = calls[0].communicator, calls[0].operation
            peer = first.peer if first.is_point_to_point and len(calls) == 1 else None
            launch = recorder.streams.prepare_on((communicator, peer), backend, -1)
            for each in calls:
                site = each.site + replayed_at
                call = recorder.enter(communicator, each.operation, launch.after, site)
                launch.calls.append(call.number)
            recorder.streams.end(launch, is_synchronous=False)
            launches.append(launch)
    yield
    recorder.streams.join_caller(launches)
