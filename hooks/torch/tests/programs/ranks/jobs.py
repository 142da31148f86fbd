"""Runs jobs whose ranks are forked from one Python, since importing PyTorch is slow."""

import datetime
import multiprocessing
import os
import tempfile

import torch
import torch.distributed as dist

BACKEND = os.environ.get("BACKEND", "gloo")


def run(program, size=2, backend=BACKEND, **options):
    """Calls `program(rank)` in each rank of a new job, and returns the ranks' exit codes."""
    with tempfile.TemporaryDirectory() as folder:
        context = multiprocessing.get_context("fork")
        ranks = [
            context.Process(target=_run_rank, args=(program, rank, size, backend, folder, options))
            for rank in range(size)
        ]
        for each in ranks:
            each.start()
        for each in ranks:
            each.join()
    return [each.exitcode for each in ranks]


def device():
    return torch.device("cuda", torch.cuda.current_device()) if "nccl" in BACKEND else "cpu"


def ones(*shape, **options):
    return torch.ones(*shape, device=device(), **options)


def _run_rank(program, rank, size, backend, folder, options):
    os.environ |= {"RANK": str(rank), "WORLD_SIZE": str(size)}
    if "nccl" in backend:
        torch.cuda.set_device(rank)
    if options.pop("eager", False):
        options["device_id"] = device()
    timeout = datetime.timedelta(seconds=600)
    address = f"file://{folder}/store"
    dist.init_process_group(backend, address, timeout, size, rank, **options)
    program(rank)
