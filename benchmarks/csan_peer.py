"""Times PyTorch's CUDA sanitizer on a Weir trace, and prints its launches per second.

    csan_peer.py TRACE shallow|stubbed

The trace is turned into calls beforehand, so only the EventHandler is timed. It has no byte
ranges, and takes each access as one to the whole buffer. `stubbed` turns its stack capture off.
"""

import gc
import json
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

from torch.cuda._sanitizer import EventHandler

Call = tuple[Callable[..., Any], tuple[Any, ...]]


def to_calls(trace: Path, handler: EventHandler) -> list[Call]:
    pointers: dict[str, int] = {}
    calls: list[Call] = []
    for line in trace.read_text().splitlines():
        fields: dict[str, Any] = json.loads(line)
        match fields:
            case {"op": "stream_create", "stream": stream}:
                calls.append((handler._handle_stream_creation, (number(stream),)))
            case {"op": "event_create", "event": event}:
                calls.append((handler._handle_event_creation, (number(event),)))
            case {"op": "event_record", "event": event, "stream": stream}:
                calls.append((handler._handle_event_record, (number(event), number(stream))))
            case {"op": "event_wait", "event": event, "stream": stream}:
                calls.append((handler._handle_event_wait, (number(event), number(stream))))
            case {"op": "alloc", "buffer": buffer}:
                pointers[buffer] = fields.get("address", number(buffer))
                calls.append((handler._handle_memory_allocation, (pointers[buffer],)))
            case {"op": "free", "buffer": buffer}:
                calls.append((handler._handle_memory_deallocation, (pointers.pop(buffer),)))
            case {"op": "launch", "stream": stream, "name": name}:
                reads = {pointers[access["buffer"]] for access in fields["reads"]}
                writes = {pointers[access["buffer"]] for access in fields["writes"]}
                aliases = {pointer: ["tensor"] for pointer in reads | writes}
                arguments = (number(stream), reads, writes, writes, name, aliases)
                calls.append((handler._handle_kernel_launch, arguments))
            case other:
                raise ValueError(f"the peer has no call for {other}")
    return calls


def number(identifier: str) -> int:
    return int(identifier[1:])


def main(trace: str, stacks: str) -> None:
    handler = EventHandler()
    calls = to_calls(Path(trace), handler)
    launches = sum(function == handler._handle_kernel_launch for function, _ in calls)
    if stacks == "stubbed":
        empty = traceback.StackSummary()
        mock.patch.object(traceback.StackSummary, "extract", lambda *_, **__: empty).start()
    # The prepared calls are not part of the peer's heap, so hide them from the garbage collector.
    gc.freeze()
    start = time.perf_counter()
    for function, arguments in calls:
        if function(*arguments):
            raise AssertionError("the workload should be clean")
    print(launches / (time.perf_counter() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
