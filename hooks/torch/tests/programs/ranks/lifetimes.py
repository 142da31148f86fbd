"""Jobs that create, use or leave their groups in unusual ways. The arguments name those to run.

None has a fault. A comment marks each line that must get a warning.
"""

import contextlib
import importlib
import os
import sys

import jobs
import torch
import torch.distributed as dist
from jobs import ones

import gloo_threads


def destroy():
    gloo_threads.wait_until_idle()
    dist.destroy_process_group()


def initialized_twice(rank, address):
    store = dist.FileStore(address.removeprefix("file://"))
    for size in (1, 2):
        jobs.initialize(None, store=dist.PrefixStore(str(size), store))
        dist.all_reduce(ones(size))
        destroy()


def backend_called_directly(rank, address):
    jobs.initialize(address)
    if rank == 0:
        dist.group.WORLD._get_backend(jobs.device()).allreduce([ones(1)]).wait()
    else:
        dist.all_reduce(ones(1))
    dist.broadcast(ones(2), 0)  # found: not-modelled
    destroy()


def crash(rank, address):
    jobs.initialize(address)
    try:
        if rank == 1:
            raise MemoryError
        dist.barrier()
    finally:
        destroy()


def failing_exit(rank, address):
    jobs.initialize(address)
    sys.exit(3) if rank else dist.barrier()


def failing_quit(rank, address):
    """As in a script, the exception has gone by the time that the process ends."""
    jobs.initialize(address)
    with contextlib.suppress(SystemExit):
        quit(3) if rank else dist.barrier()
    os._exit(0)


def bare_backend(rank, address):
    store = dist.FileStore(address.removeprefix("file://"))
    backend = dist.ProcessGroupGloo(store, rank, 2)  # found: not-modelled
    backend.allreduce([ones(1)]).wait()
    gloo_threads.wait_until_idle()


def fake_group(rank, address):
    fake = importlib.import_module("torch.testing._internal.distributed.fake_pg")
    jobs.initialize(None, "fake", store=fake.FakeStore())
    dist.all_reduce(ones(1 + rank))


def two_backends(rank, address):
    """Each backend has its own sequence, so the order between them may differ."""
    jobs.initialize(address, "cpu:gloo,cuda:nccl")
    dist.all_reduce(ones(1))
    tensors = [ones(2), torch.ones(3)]
    for work in [dist.all_reduce(each, async_op=True) for each in tensors[:: -1 if rank else 1]]:
        work.wait()
    destroy()


def eager_split(rank, address):
    jobs.initialize(address, device_id=jobs.device())
    for group in (dist.new_group([0, 1]), dist.split_group(split_ranks=[[0, 1]])):
        dist.all_reduce(ones(1), group=group)
    destroy()


def hccl(rank, address):
    """The mock's own calls move no data, so gloo serves as the rest of its backend."""
    torch_npu = importlib.import_module("torch_npu")

    class Backend(torch_npu.ProcessGroupHCCL, dist.ProcessGroupGloo):
        def __init__(self, *arguments):
            torch_npu.ProcessGroupHCCL.__init__(self)
            dist.ProcessGroupGloo.__init__(self, *arguments)
            created.append(self)

    created = []
    dist.Backend.register_backend("hccl", Backend, devices=["cpu"])
    jobs.initialize(address, "hccl")
    [backend], other = created, 1 - rank
    dist.all_reduce(ones(1))
    backend.batch_isend_irecv(["isend", "irecv"], [ones(2), ones(2)], [other, other]).wait()
    backend.all_gather_into_tensor_uneven(ones(3), ones(1 + rank), [1, 2]).wait()
    backend.reduce_scatter_tensor_uneven(ones(1 + rank), ones(3), [1, 2]).wait()
    destroy()


for name in sys.argv[1:]:
    with jobs.started(globals()[name]) as ranks:
        pass
    print(name, [each.exitcode for each in ranks], flush=True)
