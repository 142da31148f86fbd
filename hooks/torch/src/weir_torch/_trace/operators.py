"""Describes an operator that has just run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from weir_torch import _sites
from weir_torch._trace import backend, extent
from weir_torch._trace.channel import Event
from weir_torch._trace.extent import Touch
from weir_torch._trace.memory import Buffer, Memory, access
from weir_torch._trace.order import Order
from weir_torch._trace.schemas import Plan
from weir_torch._trace.timeline import Timeline
from weir_torch._trace.views import Views

_OWN_FRAMES = 5
"""From `Call.site` up to the dispatch mode there are at least so many, and none is the user's."""


@dataclass(slots=True)
class Call:
    plan: Plan
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    result: Any
    held: list[Event]
    """The order that it made while it ran. Its own events are put in among these."""
    switched: bool = False
    """Whether it was seen to change streams."""
    _site: list[str] | None = None

    def site(self) -> list[str]:
        if self._site is None:
            self._site = _sites.here(_OWN_FRAMES)
        return self._site

    def value(self, name: str) -> Any:
        return self.plan.value(name, self.args, self.kwargs)

    def command(self, op: str, **fields: object) -> Event:
        return {"op": op, "name": self.plan.name, **fields, "site": self.site()}

    def strays_from(self, stream: str) -> bool:
        """Whether it is an extension's, and used other streams without forking and joining them."""
        if self.plan.namespace == "aten":
            return False
        waits = [event["stream"] for event in self.held if event["op"] == "event_wait"]
        forked = any(waiter != stream for waiter in waits)
        joined = forked and (waits[-1] == stream or self.held[-1]["op"].endswith("_sync"))
        return (forked or self.switched) and not joined

    def place(self, launch: Event) -> None:
        """Its work comes after its own waits, and before it first hands on or awaits that work."""
        for index, event in enumerate(self.held):
            if event["op"] == "device_sync" or (
                event["op"] in ("event_record", "stream_sync")
                and event["stream"] == launch["stream"]
            ):
                self.held.insert(index, launch)
                return
        self.held.append(launch)


def add(command: Event, buffer: Buffer, touch: Touch) -> None:
    side = "writes" if touch.write else "reads"
    command.setdefault(side, []).append(access(buffer, touch))


def _not_among(given: Sequence[Touch], results: Sequence[torch.Tensor]) -> list[Touch]:
    """The results that have a storage of their own."""
    made = []
    for tensor in results:
        if not given or tensor is not given[0].tensor:
            touch = Touch(tensor, True)
            # An empty view has no pointer of its own.
            start = touch.start if tensor.numel() else tensor.untyped_storage().data_ptr()
            if start not in [each.start for each in given]:
                made.append(touch)
    return made


class Operators:
    def __init__(self, timeline: Timeline, order: Order, memory: Memory, views: Views) -> None:
        self._timeline = timeline
        self._order = order
        self._memory = memory
        self._views = views

    def describe(self, call: Call) -> None:
        if call.plan.name == "record_stream":
            self.record_stream(*call.args)
            return
        touches = call.plan.touches(call.args, call.kwargs)
        results = extent.gather(call.result, [])
        made = _not_among(touches, results)
        stream = self.stream_of(touches + made)
        if stream is None and not self._memory.host:
            return
        if results and not made and not any([touch.write for touch in touches]):
            return  # a view, though its schema does not say so
        for touch in made:
            if touch.owner is not None and touch.start:
                buffer = self._memory.on_device(touch.tensor, touch.start, stream, call.site())
                # Dropout makes its mask on a second stream, and records the caller's.
                elsewhere = buffer.stream not in (None, stream) and not call.switched
                if elsewhere and touch.owner.hides_records and stream is not None:
                    self._memory.record_stream(buffer, stream)
        if call.plan.fills_results:
            touches += made
        if stream is None:
            self.on_host(call, touches)
        else:
            self._launch(call, stream, touches, made)

    def stream_of(self, touches: Sequence[Touch]) -> str | None:
        """A copy between devices runs on its source's stream, so what is read decides."""
        owner = tensor = None
        for touch in touches:
            if touch.owner is not None and (owner is None or not touch.write):
                owner, tensor = touch.owner, touch.tensor
                if not touch.write:
                    break
        return None if owner is None else self._order.current_for(owner, tensor)

    def on_host(self, call: Call, touches: Sequence[Touch]) -> None:
        command = None
        for touch in touches:
            buffer = self._memory.on_host(touch.start)
            if buffer is not None:
                command = command or call.command("host_access")
                add(command, buffer, touch)
        if command is not None:
            call.held.append(command)

    def _launch(
        self, call: Call, stream: str, touches: Sequence[Touch], made: Sequence[Touch]
    ) -> None:
        launch = call.command("launch", stream=stream)
        on_host = []
        strays = call.strays_from(stream)
        if strays:
            self._timeline.not_modelled(
                f"`{call.plan.name}` uses another stream than its caller's, "
                "and what it does there is not checked"
            )
        for touch in touches:
            touch.assumed |= strays
            if not touch.start:
                continue
            if touch.owner is None:
                on_host.append(touch)
                continue
            buffer = self._memory.on_device(touch.tensor, touch.start)
            if buffer.stream is not None and buffer.stream != stream:
                self._memory.used(buffer, stream)
            add(launch, buffer, touch)
        if "reads" not in launch and "writes" not in launch:
            return
        if on_host and "non_blocking" in call.plan.places:
            self._cross(call, launch, on_host, alike=len({t.tensor.dtype for t in touches}) == 1)
        elif on_host:
            self.on_host(call, on_host)
        call.place(launch)
        if call.plan.waits_midway and call.held[-1] is not launch:
            # Only then does it write its results. Which arguments it still uses is not known.
            rest = call.command("launch", stream=stream)
            for touch in touches:
                if touch.owner is not None and touch.start:
                    touch.assumed = touch not in made
                    add(rest, self._memory.on_device(touch.tensor, touch.start), touch)
            call.held.append(rest)

    def _cross(self, call: Call, launch: Event, on_host: Sequence[Touch], alike: bool) -> None:
        """Adds the host's side of a copy between it and a device."""
        waits = not call.value("non_blocking")
        for touch in on_host:
            tensor, start = touch.tensor, touch.start
            buffer = self._memory.on_host(start)
            with torch._C._DisableTorchDispatch():
                lasts = not waits and tensor.is_pinned()
            if lasts:
                buffer = self._memory.follow_on_host(tensor, start, pinned=True)
                self._views.in_flight(start)
            if buffer is not None and buffer.pinned:
                # One that changes the type or the layout may go through a temporary on the host.
                direct = alike and tensor.is_contiguous()
                add(launch, buffer, Touch(tensor, touch.write, assumed=not direct))
            else:
                # The driver stages pageable memory, and waits for a copy into it.
                self.on_host(call, [touch])
                waits = waits or touch.write
        if waits and not any(event["op"] == "stream_sync" for event in call.held):
            call.held.append({"op": "stream_sync", "stream": launch["stream"]})

    def record_stream(self, tensor: torch.Tensor, stream: Any) -> None:
        for part in extent.gather(tensor, []):
            owner = backend.of(part)
            start = part.untyped_storage().data_ptr()  # an empty view records its storage too
            if owner is not None and start:
                name = self._order.stream(owner, owner.handle_of(stream), stream.device_index)
                self._memory.record_stream(self._memory.on_device(part, start), name)
