"""Runs jobs whose ranks are forked from one Python, since importing PyTorch is slow."""

import contextlib
import datetime
import functools
import multiprocessing
import os
import tempfile

import torch
import torch.distributed as dist

BACKEND = os.environ.get("BACKEND", "gloo")
ON_CUDA = "WEIR_VIRTUAL_GPUS" in os.environ


@contextlib.contextmanager
def started(program, size=2):
    """Calls `program(rank, address)` in each rank of a new job, and gives the ranks' processes."""
    with tempfile.TemporaryDirectory() as folder:
        fork = multiprocessing.get_context("fork")
        ranks = [
            fork.Process(target=_run_rank, args=(program, rank, size, f"file://{folder}/store"))
            for rank in range(size)
        ]
        for each in ranks:
            each.start()
        yield ranks
        for each in ranks:
            each.join()


def run(*programs):
    """Runs a job of `program(rank)` for each at once, and returns whether all ranks ended well."""
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(started(functools.partial(_in_group, each))) for each in programs
        ]
    return all(rank.exitcode == 0 for ranks in jobs for rank in ranks)


def initialize(address, backend=BACKEND, **options):
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group(backend, address, datetime.timedelta(minutes=10), size, rank, **options)


def device():
    return torch.device("cuda", torch.cuda.current_device()) if ON_CUDA else torch.device("cpu")


def ones(*shape, **options):
    return torch.ones(*shape, device=device(), **options)


def _in_group(program, rank, address):
    initialize(address)
    program(rank)


def _run_rank(program, rank, size, address):
    os.environ |= {"RANK": str(rank), "WORLD_SIZE": str(size)}
    if ON_CUDA:
        torch.cuda.set_device(rank)
    program(rank, address)
