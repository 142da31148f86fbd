"""Feeds a trace to PyTorch's CUDA sanitizer, and prints what that took: csan_file_peer.py TRACE

Reading and parsing the file is timed. Starting Python and importing PyTorch are not. The peer has
no byte ranges, pools or ranks: it takes each access as one to the whole buffer, and a collective as
a launch on its stream.
"""

import gc
import json
import sys
import time
from typing import Any

from torch.cuda._sanitizer import EventHandler

Event = dict[str, Any]


class Feeder:
    """Passes ids to the handler as they are, since it only uses them as keys."""

    def __init__(self) -> None:
        self.handler: Any = EventHandler()

    def feed(self, event: Event) -> None:
        handler = self.handler
        match event["op"]:
            case "alloc":
                handler._handle_memory_allocation(event["buffer"])
            case "free":
                handler._handle_memory_deallocation(event["buffer"])
            case "launch":
                self.launch(event, event.get("reads", ()), event.get("writes", ()))
            case "pool":
                pass
            case "event_record":
                handler._handle_event_record(event["event"], event["stream"])
            case "event_wait":
                handler._handle_event_wait(event["event"], event["stream"])
            case "event_destroy":
                handler._handle_event_deletion(event["event"])
            case "event_sync":
                handler._handle_event_synchronization(event["event"])
            case "stream_create":
                handler._handle_stream_creation(event["stream"])
            case "stream_sync":
                handler._handle_stream_synchronization(event["stream"])
            case "device_sync":
                handler._handle_device_synchronization()
            case "collective":
                self.launch(event, event.get("inputs", ()), event.get("outputs", ()))
            case "work_call" if event["kind"] == "wait":
                handler._handle_event_wait(event["event"], event["stream"])

    def launch(self, event: Event, reads: list[Event], writes: list[Event]) -> None:
        written = {access["buffer"] for access in writes}
        read = {access["buffer"] for access in reads} - written
        aliases = dict.fromkeys(read | written, ("tensor",))
        stream = event["stream"]
        errors = self.handler._handle_kernel_launch(
            stream, read, written, written, event["name"], aliases
        )
        if "signals" in event:
            self.handler._handle_event_record(event["signals"], stream)
        if errors:
            raise AssertionError(f"the workload should be clean, but {event} is a race")


def main(trace: str) -> None:
    # PyTorch's own objects are not part of the peer's heap, so hide them from the collector.
    gc.freeze()
    start, cpu_start = time.perf_counter(), time.process_time()
    feeder = Feeder()
    with open(trace) as lines:
        for line in lines:
            feeder.feed(json.loads(line))
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    print(json.dumps({"seconds": seconds, "cpu": cpu_seconds}))


if __name__ == "__main__":
    main(sys.argv[1])
