"""Writes a simulated job with one planted fault, as traces or as Flight Recorder dumps.

Each rank is in three overlapping groups: all ranks, its 8 tensor-parallel neighbours, and every
eighth rank. Near the end, one rank passes a tensor of another size to one all-reduce.
"""

import json
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

TENSOR_RANKS = 8
SCRIPT = "/work/train.py"
START_NANOS = 1_750_000_000_000_000_000


@dataclass(frozen=True)
class Call:
    scope: str
    kind: str
    elements: int
    line: int


STEP = (
    Call("tp", "all_gather", 512, 31),
    Call("tp", "all_reduce", 4096, 34),
    Call("dp", "reduce_scatter", 256, 52),
    Call("dp", "all_reduce", 1024, 55),
    Call("world", "all_reduce", 1, 60),
)
FAULTY_CALL = STEP[3]


@dataclass(frozen=True)
class Job:
    ranks: int
    calls: int
    """For each rank. It is a multiple of the calls in a step."""

    @property
    def culprit(self) -> int:
        return self.ranks - 3

    def groups(self, rank: int) -> dict[str, tuple[str, list[int]]]:
        """The name and the members of each of a rank's groups."""
        row, column = divmod(rank, TENSOR_RANKS)
        tensor = list(range(row * TENSOR_RANKS, (row + 1) * TENSOR_RANKS))
        return {
            "world": ("0", list(range(self.ranks))),
            "dp": (str(1 + column), list(range(column, self.ranks, TENSOR_RANKS))),
            "tp": (str(1 + TENSOR_RANKS + row), tensor),
        }

    def calls_of(self, rank: int) -> Iterator[tuple[Call, int]]:
        """A rank's calls, each with its number in its group."""
        counts = dict.fromkeys(("world", "dp", "tp"), 0)
        steps = self.calls // len(STEP)
        for step in range(steps):
            for call in STEP:
                counts[call.scope] += 1
                faulty = rank == self.culprit and step == steps - 2 and call is FAULTY_CALL
                yield replace(call, elements=1000) if faulty else call, counts[call.scope]

    def sizes(self, call: Call) -> tuple[int, int]:
        """The number of elements in a call's input and in its output."""
        members = {"world": self.ranks, "dp": self.ranks // TENSOR_RANKS, "tp": TENSOR_RANKS}
        whole = call.elements * members[call.scope]
        return (
            whole if call.kind == "reduce_scatter" else call.elements,
            whole if call.kind == "all_gather" else call.elements,
        )


def write_traces(job: Job, folder: Path) -> None:
    """Writes a trace for each rank. Their calls differ only in the names of their groups."""
    correct = _trace_calls(job, (job.culprit + 1) % job.ranks)
    for rank in range(job.ranks):
        events: list[dict[str, Any]] = [{"op": "trace", "version": 1, "rank": rank}]
        calls = _trace_calls(job, rank) if rank == job.culprit else correct
        leaves = []
        for scope, (name, members) in job.groups(rank).items():
            events.append({"op": "group_join", "group": name, "rank": rank, "members": members})
            leaves.append({"op": "group_leave", "group": name, "kind": "exit"})
            calls = calls.replace(f"<{scope}>", name)
        text = _lines(events) + calls + _lines([*leaves, {"op": "exit"}])
        (folder / f"rank{rank}.jsonl").write_text(text)


def write_dumps(job: Job, folder: Path) -> None:
    """Writes a pickle for each rank, as NCCL's Flight Recorder does with a ring that holds all."""
    for rank in range(job.ranks):
        groups = job.groups(rank)
        described = {
            scope: (name, "default_pg" if scope == "world" else f"mesh_{scope}")
            for scope, (name, _) in groups.items()
        }
        config = {
            name: {"name": name, "desc": described[scope][1], "ranks": str(members)}
            for scope, (name, members) in groups.items()
        }
        entries = [
            _entry(job, call, seq, number, rank)
            | {"process_group": described[call.scope], "pg_id": list(groups).index(call.scope)}
            for number, (call, seq) in enumerate(job.calls_of(rank))
        ]
        dump = {"version": "2.10", "pg_config": config, "pg_status": {}, "entries": entries}
        (folder / f"trace_{rank}").write_bytes(pickle.dumps(dump, protocol=2))


def _trace_calls(job: Job, rank: int) -> str:
    events = []
    for number, (call, seq) in enumerate(job.calls_of(rank), start=1):
        inputs, outputs = ([{"dtype": "float32", "shape": [size]}] for size in job.sizes(call))
        events.append(
            {"op": "collective_enter", "call": number, "group": f"<{call.scope}>", "seq": seq}
            | {"kind": call.kind.replace("_", "-"), "inputs": inputs, "outputs": outputs}
            | {"site": [f"{SCRIPT}:{call.line}", f"{SCRIPT}:90"]}
        )
    return _lines(events)


def _lines(events: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)


@cache
def _frame(line: int) -> dict[str, Any]:
    """PyTorch's pickles share their frames too."""
    return {"name": "train", "filename": SCRIPT, "line": line}


@cache
def _title(kind: str) -> str:
    return f"nccl:{kind}"


def _entry(job: Job, call: Call, seq: int, number: int, rank: int) -> dict[str, Any]:
    inputs, outputs = job.sizes(call)
    created = START_NANOS + number * 1_000_000 + rank
    return {
        "frames": [_frame(call.line), _frame(90)],
        "record_id": number,
        "collective_seq_id": seq,
        "p2p_seq_id": 0,
        "op_id": seq,
        "profiling_name": _title(call.kind),
        "time_created_ns": created,
        "input_sizes": [[inputs]],
        "input_dtypes": ["Float"],
        "output_sizes": [[outputs]],
        "output_dtypes": ["Float"],
        "state": "completed",
        "time_discovered_started_ns": None,
        "time_discovered_completed_ns": created + 500_000,
        "retired": True,
        "timeout_ms": 600_000,
        "is_p2p": False,
    }
