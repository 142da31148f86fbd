"""Collectives on gloo, for two ranks. Only the lines marked `found` are wrong."""

import threading
import time

import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

import gloo_threads

dist.init_process_group("gloo")
rank = dist.get_rank()


def exercise():
    x = torch.ones(8)
    work = dist.all_reduce(x, async_op=True)
    x.sum()  # found: race
    work.wait()
    x.add_(1)

    dist.all_reduce(x)
    x.add_(1)

    work = dist.all_reduce(x, async_op=True)
    while not work.is_completed():
        pass
    x.add_(1)

    futures(x)
    views_with_gaps()

    dist.all_reduce(x, async_op=True)
    dist.barrier()
    x.add_(1)

    parts = [torch.ones(8), torch.ones(8)]
    work = dist.all_gather(parts, x, async_op=True)
    x.sum()
    parts[1].sum()  # found: race
    work.wait()

    dist.reduce_scatter_tensor(torch.ones(4), x)

    work = dist.broadcast(x, 0, async_op=True)
    if rank == 0:
        x.sum()
    work.wait()

    work = dist.irecv(x, 0) if rank else dist.isend(x, 1)
    x.zero_()  # found: race
    work.wait()
    x.add_(1)

    functional.all_reduce(x, "sum", dist.group.WORLD).add(1)
    total = torch.ops._c10d_functional.all_reduce(x, "sum", dist.group.WORLD.group_name)
    x.add_(1)
    total.sum()  # found: race
    torch.ops._c10d_functional.wait_tensor(total)
    total.add_(1)

    for hooked in (False, True):
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
        if hooked:
            model.register_comm_hook(None, allreduce_hook)
        for _ in range(3):
            model(torch.ones(2, 4)).sum().backward()


def views_with_gaps():
    x = torch.ones(4, 2)
    work = dist.all_reduce(x[:, 0], async_op=True)  # gloo ignores the strides, and writes x[:2]
    x[:, 1].sum()  # found: race
    work.wait()

    work = dist.all_gather([x[:, 0], torch.ones(4)], torch.ones(4), async_op=True)
    x[:, 1].sum()
    work.wait()


def futures(x):
    future = dist.all_reduce(x, async_op=True).get_future()
    x.sum()  # found: race
    future.wait()
    x.add_(1)

    future = dist.all_reduce(x, async_op=True).get_future()
    future = future.then(lambda done: done.value()[0].div_(2))  # found on the device: not-modelled
    time.sleep(0.05)  # the callback has usually run by now, which must not hide the race
    x.sum()  # found: race
    future.wait()
    x.add_(1)

    y = torch.ones(8)
    torch.futures.wait_all([dist.all_reduce(each, async_op=True).get_future() for each in (x, y)])
    x.add_(y)

    first, second = (dist.all_reduce(each, async_op=True).get_future() for each in (x, y))
    second.then(lambda _: first.wait()).wait()
    x.add_(y)

    relayed = torch.futures.Future()
    dist.all_reduce(x, async_op=True).get_future().then(lambda _: relayed.set_result(None))
    relayed.wait()
    x.add_(1)

    called = threading.Event()
    dist.all_reduce(x, async_op=True).get_future().add_done_callback(lambda _: called.set())
    called.wait()
    x.add_(1)

    future = dist.all_reduce(x, async_op=True).get_future()
    while not future.done():
        pass
    x.add_(1)


def as_nccl_does(alone):
    """It forks a stream of its own through events, and C++ may join that unseen by Python."""
    own, done = torch.cuda.Stream(), torch.cuda.Event()

    def all_reduce(keys, *arguments):
        own.wait_stream(torch.cuda.current_stream())
        result = torch.ops.c10d.allreduce_.default.redispatch(cuda.BELOW & keys, *arguments)
        done.record(own)
        return result

    library = torch.library.Library("c10d", "IMPL")
    library.impl("allreduce_", all_reduce, "BackendSelect", with_keyset=True)
    x = torch.ones(8)
    dist.all_reduce(x, async_op=True, group=alone)
    x.sum()  # found on the device: race
    done.wait()
    x.add_(1)
    dist.all_reduce(torch.ones(8), async_op=True, group=alone)
    torch.ones(8)


alone = dist.new_group([1])
if rank == 1:  # so that one rank has the host's tensors, and the other a device's
    from mock_devices import cuda
exercise()
if rank == 1:
    as_nccl_does(alone)
gloo_threads.wait_until_idle()
del alone
gloo_threads.destroy_group()
