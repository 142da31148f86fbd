"""Each way to wait for a collective, for two ranks. Only the lines marked `fix` are wrong.

A case makes its access too early, and then again after the wait that should make it safe.
"""

import datetime
import os
import time
from unittest import mock

import torch
import torch.distributed as dist
from torch import cuda, nn
from torch.cuda import comm, nccl
from torch.distributed import _functional_collectives as functional
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.distributed_c10d import _coalescing_manager
from torch.distributed.fsdp import fully_shard

rank = int(os.environ["RANK"])
cuda.set_device(rank)
dist.init_process_group("nccl", device_id=torch.device("cuda", rank))
gloo = dist.new_group(backend="gloo")
side = cuda.Stream()
CASES = []
case = CASES.append


def ones():
    return torch.ones(8, device="cuda")


def sum_on_side(x):
    with cuda.stream(side):
        x.sum()


@case
def wait_orders_only_the_current_stream(x):
    work = dist.all_reduce(x, async_op=True)
    x.sum()  # fix: work.wait()
    work.wait()
    x.sum()
    sum_on_side(x)  # fix: work.wait()
    work.wait(datetime.timedelta(seconds=100))
    sum_on_side(x)


@case
def blocking_wait(x):
    with mock.patch.dict(os.environ, TORCH_NCCL_BLOCKING_WAIT="1"):
        dist.all_reduce(x, group=dist.new_group(), async_op=True).wait()
    sum_on_side(x)


@case
def synchronous_calls(x):
    dist.all_reduce(x)
    sum_on_side(x)  # fix: .wait_stream(default_stream
    cuda.synchronize()
    for source in range(2):
        if rank == source:
            dist.send(x, 1 - rank)
        else:
            dist.recv(x, 1 - rank)
            sum_on_side(x)  # fix: .wait_stream(default_stream
        cuda.synchronize()


@case
def input_from_another_stream(x):
    with cuda.stream(side):
        x.add_(1)
    dist.all_reduce(x, async_op=True).wait()  # fix: .wait_stream(stream


@case
def polling(x):
    work = dist.all_reduce(x, async_op=True)
    while not work.is_completed():
        time.sleep(0.001)
    sum_on_side(x)
    cuda.synchronize()
    dist.all_reduce(x, async_op=True).get_future_result().wait()
    sum_on_side(x)


@case
def futures(x):
    future = dist.all_reduce(x, async_op=True).get_future()
    assert future.done()
    x.sum()  # fix: future.wait()
    future.wait()
    x.sum()


@case
def callbacks(x):
    first = dist.all_reduce(x, async_op=True).get_future()
    second = first.then(lambda done: done.value()[0].div_(2))
    first.wait()
    x.sum()  # fix: future.wait()
    torch.futures.wait_all([second])
    x.sum()


@case
def a_callback_does_not_follow_the_current_stream(x):
    future = dist.all_reduce(x, async_op=True).get_future()
    scale = ones()
    future.then(lambda _: x.mul_(scale)).wait()  # fix: current_stream().wait_stream(default_stream


@case
def a_future_keeps_its_value_from_reuse(_):
    work = dist.all_reduce(ones(), async_op=True)
    result = work.get_future().then(lambda done: done.value()[0] * 2)
    work.wait()
    del work
    ones()
    result.wait()


@case
def barriers(x):
    dist.all_reduce(x, async_op=True)
    dist.barrier(gloo)
    x.sum()  # fix: work.wait()
    dist.barrier()
    sum_on_side(x)
    cuda.synchronize()
    x.add_(1)
    dist.barrier(async_op=True).wait()
    sum_on_side(x)


@case
def batches(x):
    received = ones()
    [work] = dist.batch_isend_irecv(
        [dist.P2POp(dist.isend, x, 1 - rank), dist.P2POp(dist.irecv, received, 1 - rank)]
    )
    x.sum()
    received.sum()  # fix: work.wait()
    work.wait()
    received.sum()
    work.wait(datetime.timedelta(seconds=100))
    sum_on_side(received)


@case
def coalescing(x):
    y = ones()
    with _coalescing_manager(async_ops=True) as manager:
        dist.all_reduce(x)
        dist.all_reduce(y)
    y.sum()  # fix: work.wait()
    manager.wait()
    x.add_(y)
    with _coalescing_manager(device=x.device, async_ops=True) as manager:
        dist.broadcast(x, 0, async_op=True)
        dist.broadcast(y, 1, async_op=True)
    (x if rank == 0 else y).sum()
    (y if rank == 0 else x).sum()  # fix: work.wait()
    while not manager.works[0].is_completed():
        time.sleep(0.001)
    sum_on_side(y if rank == 0 else x)


@case
def functional_collectives(x):
    total = torch.ops._c10d_functional.all_reduce(x, "sum", dist.group.WORLD.group_name)
    x.add_(1)
    total.sum()  # fix: wait_tensor(result)
    functional.wait_tensor(total).sum()
    gathered = functional.all_gather_tensor(x, 0, dist.group.WORLD)
    x.add_(1)  # fix: wait_tensor(result)
    gathered.sum()
    x.add_(1)


@case
def gloo_orders_nothing_by_itself(x):
    work = dist.all_reduce(x, group=gloo, async_op=True)
    dist.monitored_barrier(gloo)
    time.sleep(0.2)  # its thread is usually done by now, and has made the default stream wait
    x.sum()  # fix: work.wait()
    work.wait()
    x.sum()
    dist.all_reduce(x, group=gloo, async_op=True).get_future().wait()
    x.sum()
    sum_on_side(x)  # fix: work.wait()


@case
def gloo_in_a_loop(x):
    for _ in range(40):
        dist.all_reduce(x, group=gloo)
        x.zero_()
    side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        functional.all_reduce(x, "sum", gloo).add(1)
        dist.broadcast(x, 0, group=gloo)
        x.zero_()


@case
def in_a_graph(x):
    graph = cuda.CUDAGraph()
    with cuda.graph(graph):
        dist.all_reduce(x, async_op=True).wait()
        dist.all_reduce(x)
    for _ in range(2):
        graph.replay()
    x.sum()
    sum_on_side(x)  # fix: .wait_stream(default_stream


@case
def between_the_devices_of_one_process(_):
    parts = [torch.ones(8, device=device) for device in ("cuda:0", "cuda:1")]
    mine, others = parts[rank], parts[1 - rank]
    nccl.broadcast(parts, root=rank)
    cuda.synchronize()
    with cuda.stream(cuda.Stream(others.device)):
        others.sum()  # fix: .wait_stream(default_stream
    for collective in (nccl.all_reduce, lambda parts: nccl.reduce(parts, root=rank)):
        cuda.synchronize(others.device)
        collective(parts)
        sum_on_side(mine)  # fix: .wait_stream(default_stream
        cuda.synchronize()
    cuda.synchronize(others.device)
    with cuda.stream(side):
        mine.add_(1)
    comm.broadcast_coalesced([mine], [rank, 1 - rank])  # fix: .wait_stream(stream
    cuda.synchronize()
    mine.add_(1)
    comm.broadcast(mine, [rank, 1 - rank])
    cuda.synchronize(others.device)
    sum_on_side(mine)


@case
def ddp_hooks(x):
    low_rank = powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2, min_compression_rate=0.5)
    for group, state, hook in (
        (None, None, default_hooks.fp16_compress_hook),
        (None, low_rank, powerSGD_hook.powerSGD_hook),
        (gloo, gloo, default_hooks.allreduce_hook),
        (gloo, None, None),
    ):
        model = nn.parallel.DistributedDataParallel(nn.Linear(8, 8).cuda(), process_group=group)
        if hook is not None:
            model.register_comm_hook(state, hook)
        for _ in range(3):
            model(x).sum().backward()
            model.module.weight.grad.sum()


@case
def fsdps_streams(x):
    model = fully_shard(nn.Linear(8, 8).cuda())
    shard = model.weight.to_local().detach()
    with cuda.stream(side):
        side.wait_stream(cuda.default_stream())
        shard.zero_()
    model(x[None])  # fix: .synchronize()
    side.synchronize()
    with cuda.stream(side):
        shard.zero_()  # fix: torch.cuda.synchronize()


for each in CASES:
    tensor = ones()
    cuda.synchronize()
    each(tensor)
    cuda.synchronize()
dist.destroy_process_group()
