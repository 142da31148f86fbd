"""Jobs with one fault each. The arguments name the ones to run, all at once.

A comment gives the name of the job, and so marks the lines that its finding must show.
"""

import multiprocessing
import sys

import jobs
import torch
import torch.distributed as dist
from jobs import ones
from torch.distributed import _functional_collectives as functional
from torch.nn.parallel import DistributedDataParallel

NAMES = sys.argv[1:]

before_fault = multiprocessing.get_context("fork").Barrier(2 * len(NAMES))
"""Weir stops all the jobs when one hangs, so none may get there much before the others."""


def steps(rank, odd_call):
    """Rank 1 makes `odd_call` in place of the third step's all-reduce."""
    for step in range(4):
        gradient = ones(1000)
        if step == 2:
            before_fault.wait()
        if rank == 1 and step == 2:
            odd_call()
        else:
            dist.all_reduce(gradient)  # skip shape dtype op
        dist.broadcast(ones(4), 0)  # skip
        dist.barrier()
        gradient[0].item()
    dist.destroy_process_group()


def skip(rank):
    steps(rank, lambda: None)


def shape(rank):
    steps(rank, lambda: dist.all_reduce(ones(900)))  # shape


def dtype(rank):
    steps(rank, lambda: dist.all_reduce(ones(1000, dtype=torch.int32)))  # dtype


def op(rank):
    steps(rank, lambda: dist.all_reduce(ones(1000), dist.ReduceOp.MAX))  # op


def two_groups():
    groups = dist.new_group(), dist.new_group()
    for each in groups:
        dist.all_reduce(ones(1), group=each)
    return groups


def across_groups(rank):
    first, second = two_groups()
    x = ones(2)
    if rank == 0:
        dist.all_reduce(x, group=first)  # across_groups
        dist.all_reduce(x, group=second)
    else:
        dist.all_reduce(x, group=second)  # across_groups
        dist.all_reduce(x, group=first)
    x.tolist()


def both_send(rank):
    x = ones(2)
    before_fault.wait()
    dist.send(x, 1 - rank)  # both_send
    dist.recv(x, 1 - rank)
    x.tolist()


def exited(rank):
    x = ones(2)
    dist.all_reduce(x)
    x.tolist()
    before_fault.wait()
    if rank == 1:
        sys.exit()  # leaves
    dist.all_reduce(x)  # exited
    x.tolist()


def ddp_backward(rank):
    _, other = two_groups()
    model = DistributedDataParallel(torch.nn.Linear(2, 2).to(jobs.device()))
    loss = model(ones(1, 2)).sum()
    if rank == 0:
        loss.backward()  # ddp_backward
    else:
        functional.all_reduce(loss.detach(), "sum", other).item()  # ddp_backward
    loss.item()


def other_expert(rank):
    from torch.distributed.fsdp import fully_shard

    mesh = dist.init_device_mesh(jobs.device().type, (2,))
    experts = [fully_shard(torch.nn.Linear(2, 2), mesh=mesh) for _ in range(2)]
    experts[rank](ones(1, 2)).tolist()
    dist.barrier()


jobs.run(*(globals()[name] for name in NAMES))
