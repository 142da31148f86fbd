"""One of two ranks, under any launcher. The arguments are rank 1's fault and a rendezvous file."""

import os
import sys
import time

import torch
import torch.distributed as dist

fault, store = sys.argv[1:]
names = ("RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID")
rank = next(int(os.environ[name]) for name in names if name in os.environ)
fault = fault if rank == 1 else "none"

dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
gradient = torch.ones(900 if fault == "shape" else 1000)
dist.barrier()
if fault == "slow":
    time.sleep(600)  # slow
if fault != "skip":
    dist.all_reduce(gradient, dist.ReduceOp.MAX if fault == "op" else dist.ReduceOp.SUM)  # reduce
dist.broadcast(torch.zeros(4), 0)  # broadcast
dist.destroy_process_group()
