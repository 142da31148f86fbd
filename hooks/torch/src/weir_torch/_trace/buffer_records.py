"""What the hook knows of one block or buffer, and the trace's form of an access to a buffer."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass

import torch

from weir_torch import _warnings
from weir_torch._channel import TraceEvent
from weir_torch._trace import byte_ranges
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.pools import PrivatePool


@dataclass(slots=True, eq=False)
class UnusedBlock:
    """A block that the allocator has handed out, and that no operator has used yet."""

    stream: str | Callable[[], str]
    """A name, or a function that gives it outside a callback."""
    device: int
    private_pool: PrivatePool | None
    operator_events: list[TraceEvent] | None
    """The `inner_events` of the operator that allocated it, if one did."""
    previous_event: TraceEvent | None
    """The last of those before the allocation."""


@dataclass(slots=True, eq=False)
class TrackedBuffer:
    """A storage that the trace knows by `name`. `start` is its real address."""

    name: str
    start: int
    size: int
    stream: str | None = None
    """The stream on which it was allocated, if the allocation was seen."""
    pool: str | None = None
    """Its pool, if the caching allocator reported its allocation and so will report its release."""
    pinned: bool = False
    in_graph: bool = False
    storage: weakref.ref[torch.UntypedStorage] | None = None
    used_on: frozenset[str] = frozenset()
    """The streams other than its own on which it has been used."""
    recorded: bool = False
    autograd_origin: str | None = None
    """If it was allocated in backward, the stream that autograd had chosen at that point."""
    device: int = 0
    output_of: tuple[weakref.ref[torch.nn.Module], str] | None = None
    """The module that returned it, and its place in the result."""
    labelled: bool = False
    whole_access: str = ""
    """An access to all of its bytes, as JSON. Most accesses are that one."""


def encode_access(
    buffer: TrackedBuffer, access: TensorAccess, follows_strides: bool = True
) -> TraceEvent:
    """The trace's form of an access: the bytes of the buffer that the tensor covers.

    Work that may not follow the strides of a view with gaps is assumed to access the gaps too.
    """
    offset, assumed = access.offset, access.assumed
    size, dense = byte_ranges.byte_span(access.tensor)
    if not dense and not follows_strides:
        assumed = dense = True
    if offset + size > buffer.size:
        _warnings.warn(
            "a tensor reaches past the storage that was first seen at its address, "
            "and the rest of it is not checked"
        )
        offset = min(offset, buffer.size)
        size, assumed, dense = buffer.size - offset, assumed or not dense, True
    event = {"buffer": buffer.name, "offset": offset, "bytes": size}
    if not dense:
        event |= byte_ranges.strided_runs(access.tensor)
    return event | {"assumed": True} if assumed else event
