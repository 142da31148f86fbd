"""Makes a long trace from a short one: repeated_trace.py RECORDED LONG EVENTS

The recording is of PyTorch, with at most one process group.

Its work is repeated, at the same addresses and with the same call stacks. Each round has
its own tensors and events, and numbers its collectives on from the last round's. It ends with a
device synchronization and the free of each tensor that is still alive.
"""

import json
import math
import re
import sys
from pathlib import Path
from typing import Any

Event = dict[str, Any]

# These are written only in the first round, and those only after the last.
OPENING = {"trace", "stream_create", "stream_owner", "group_join"}
CLOSING = {"group_leave", "exit"}

# The numbers that go on counting from round to round: in ids, and in a collective's fields.
COUNTED = re.compile(r'"(?:tensor#|event)(\d+)"|"(?:call|seq|after)":\[?([\d,]*\d)')


def clean_up(events: list[Event]) -> list[Event]:
    freed = {event["buffer"] for event in events if event["op"] == "free"}
    allocated = [event["buffer"] for event in events if event["op"] == "alloc"]
    frees = [{"op": "free", "buffer": buffer} for buffer in allocated if buffer not in freed]
    return [{"op": "device_sync"}, *frees]


def as_lines(events: list[Event]) -> str:
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)


def renumber(lines: str, id_shift: int, call_shift: int) -> str:
    def shifted(match: re.Match[str]) -> str:
        ids, calls = match.groups()
        shift = id_shift if ids else call_shift
        numbers = ",".join(str(int(number) + shift) for number in (ids or calls).split(","))
        return match[0].replace(ids or calls, numbers)

    return COUNTED.sub(shifted, lines)


def repeat(recorded: Path, long: Path, least_events: int) -> None:
    events: list[Event] = [json.loads(line) for line in recorded.read_text().splitlines()]
    first = [event for event in events if event["op"] not in CLOSING] + clean_up(events)
    later = [event for event in first if event["op"] not in OPENING]
    lines = as_lines(later)
    ids = max(int(number) for number, _ in COUNTED.findall(lines) if number)
    calls = sum(event["op"] == "collective_enter" for event in events)
    long.parent.mkdir(parents=True, exist_ok=True)
    with long.open("w") as out:
        out.write(as_lines(first))
        for rounds_before in range(1, math.ceil(least_events / len(later))):
            out.write(renumber(lines, rounds_before * ids, rounds_before * calls))
        out.write(as_lines([event for event in events if event["op"] in CLOSING]))


if __name__ == "__main__":
    repeat(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
