"""Two ranks use the device and dump before they join their group. Only rank 1 has a race.

late_group.py FILE spawn          under `mp.spawn`, where a rank is its index
late_group.py FILE plain          as plain processes, whose ranks cannot be known beforehand
late_group.py FILE spawn FOLDER   each under `watch`
"""

import contextlib
import multiprocessing
import sys

import torch
import torch.distributed as dist

import gloo_threads
import mock_devices.cuda  # noqa: F401
import weir_torch

rendezvous, way, *folder = sys.argv[1:]
has_begun = multiprocessing.Event()


def work(rank):
    if rank == 0:
        has_begun.wait()  # so that rank 1 is the first to take a folder
    with weir_torch.watch(*folder, dump="1,2") if folder else contextlib.nullcontext():
        x = torch.ones(8)
        if rank == 1:
            with torch.cuda.stream(torch.cuda.Stream()):
                x.add_(1)
        torch.cuda.synchronize()
        weir_torch.dump(f"early{rank}", x)
        weir_torch.end_step()
        weir_torch.dump(f"open{rank}", x)
        has_begun.set()
        dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
        weir_torch.dump(f"late{rank}", x)
        dist.monitored_barrier()
        gloo_threads.destroy_group()


if way == "spawn":
    torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
else:
    for rank in range(2):
        multiprocessing.get_context("fork").Process(target=work, args=[rank]).start()
