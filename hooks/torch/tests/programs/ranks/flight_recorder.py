"""Usage: flight_recorder.py BACKEND OUT FAULT...

Runs a healthy job and each fault on three forked ranks, which leave their dumps in OUT/NAME. Then
prints the ranks that PyTorch's `fr_trace` blames for each fault, as JSON.
Rank 1 makes the mistakes.
"""

import io
import json
import logging
import os
import pickle
import re
import sys
import tempfile
import time
import traceback
from pathlib import Path

import torch
import torch._inductor.codecache  # A dump imports this, which takes seconds on each rank.
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d
from torch.distributed.flight_recorder import fr_trace
from torch.distributed.flight_recorder.components.fr_logger import FlightRecorderLogger

BACKEND, OUT, FAULTS = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
RANKS = 3
ON_GPU = BACKEND == "nccl"


def ones(*shape, dtype=torch.float32):
    return torch.ones(*shape, dtype=dtype, device="cuda" if ON_GPU else "cpu")


def healthy(rank):
    dist.broadcast(ones(2, 3), 1)
    dist.all_gather([ones(3) for _ in range(RANKS)], ones(3))
    dist.all_to_all_single(ones(6), ones(RANKS * (rank + 1)), [1, 2, 3], [rank + 1] * RANKS)
    dist.scatter(ones(2), [ones(2) for _ in range(RANKS)] if rank == 1 else None, 1)
    ring = [
        dist.P2POp(dist.isend, ones(9), (rank + 1) % RANKS),
        dist.P2POp(dist.irecv, ones(9), (rank - 1) % RANKS),
    ]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    dist.barrier()


def skip(rank):
    if rank != 1:
        dist.all_reduce(ones(4), async_op=True)


def shape(rank):
    dist.all_reduce(ones(2 if rank == 1 else 4), async_op=True)


def dtype(rank):
    dist.all_reduce(ones(4, dtype=torch.int32 if rank == 1 else torch.float32), async_op=True)


def operation(rank):
    if rank == 1:
        dist.broadcast(ones(4), 0, async_op=True)
    else:
        dist.all_reduce(ones(4), async_op=True)


def wait_for(*files):
    deadline = time.monotonic() + 200
    while not all(file.exists() for file in files):
        assert time.monotonic() < deadline, files
        time.sleep(0.02)


def run_rank(scenario, rank, folder, scratch):
    if ON_GPU:
        torch.cuda.set_device(rank)
    dist.init_process_group(BACKEND, f"file://{scratch}/store", rank=rank, world_size=RANKS)
    for _ in range(3):
        dist.all_reduce(ones(4))
    if scenario is healthy:
        healthy(rank)
    if ON_GPU:
        torch.cuda.synchronize()
    (scratch / f"ready{rank}").touch()
    wait_for(*(scratch / f"ready{each}" for each in range(RANKS)))
    if rank == 1:
        # If mismatched calls met, gloo could abort a rank before it had written its dump.
        wait_for(scratch / "others-ended")
    if scenario is not healthy:
        scenario(rank)
    dump = c10d._dump_nccl_trace if ON_GPU else c10d._dump_fr_trace
    (folder / f"trace_{rank}").write_bytes(dump())
    (scratch / f"dumped{rank}").touch()
    wait_for(scratch / "dumped0", scratch / "dumped2")


def run_ranks(scenario, folder, scratch):
    for rank in range(RANKS):
        if os.fork() == 0:
            try:
                run_rank(scenario, rank, folder, scratch)
            except BaseException:
                traceback.print_exc()
            os._exit(0)
    for _ in range(RANKS - 1):
        os.wait()
    (scratch / "others-ended").touch()
    os.wait()


def blamed_by_fr_trace(folder, scratch):
    """Gloo leaves the default group's name out of `pg_config`, without which `fr_trace` fails."""
    for file in folder.iterdir():
        dump = pickle.loads(file.read_bytes())
        if "" in dump["pg_config"]:
            dump["pg_config"] = {"0": dump["pg_config"][""] | {"desc": "default_pg"}}
        (scratch / file.name).write_bytes(pickle.dumps(dump))
    log = io.StringIO()
    FlightRecorderLogger().logger.addHandler(logging.StreamHandler(log))
    options = fr_trace.JobConfig().parse_args([str(scratch), "--prefix", "trace_"])
    dumps, version = fr_trace.read_dir(options)
    # It takes the first dump to be right, and a folder lists its files in any order.
    fr_trace.build_db(dict(sorted(dumps.items())), options, version)
    blamed = re.findall(r"(?:Culprit rank |missing ranks: \{)(\d+)", log.getvalue())
    return sorted(set(map(int, blamed)))


def main():
    os.environ.update(TORCH_FR_BUFFER_SIZE="2000", TORCH_NCCL_ASYNC_ERROR_HANDLING="0")
    blamed = {}
    for scenario in (healthy, *(globals()[name] for name in FAULTS)):
        folder = OUT / scenario.__name__
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as scratch:
            run_ranks(scenario, folder, Path(scratch))
            # `fr_trace` takes NCCL's ring of sends and receives for a mismatch.
            if scenario is not healthy:
                blamed[scenario.__name__] = blamed_by_fr_trace(folder, Path(scratch))
    print(json.dumps(blamed))


main()
