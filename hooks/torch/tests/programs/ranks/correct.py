"""Correct uses of collectives, on the backend that BACKEND names. Weir must find nothing."""

import contextlib
import copy
import sys
import threading
import time

import jobs
import torch
import torch.distributed as dist
from jobs import ones
from torch import nn
from torch.distributed import _functional_collectives as functional
from torch.distributed import pipelining
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.distributed.tensor import parallel
from torch.nn.parallel import DistributedDataParallel

import gloo_threads

ON_GLOO = jobs.BACKEND == "gloo"
IS_RECENT = torch.__version__ >= "2.8"
FEATURES = []


def feature(available=True):
    return lambda function: FEATURES.append(function) if available else None


def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 4)).to(jobs.device())


def plain_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 4)).to(jobs.device())


def train(module, steps=3):
    for _ in range(steps):
        module(ones(2, 4).cumsum(0)).sum().backward()


def mesh():
    return init_device_mesh(jobs.device().type, (2,), mesh_dim_names=("tp",))


@feature()
def each_collective(rank):
    x = ones(4)
    dist.all_reduce(x, dist.ReduceOp.MAX)
    dist.group.WORLD.allreduce(x).wait()
    dist.broadcast(x, 1)
    dist.reduce(x, 0)
    dist.all_gather([ones(4), ones(4)], x)
    dist.all_gather_into_tensor(ones(8), x)
    dist.reduce_scatter_tensor(ones(2), x)
    dist.gather(x, [ones(4), ones(4)] if rank == 1 else None, 1)
    dist.scatter(x, [ones(4), ones(4)] if rank == 0 else None, 0)
    dist.all_to_all_single(ones(4), x)
    dist.barrier()


@feature()
def objects(rank):
    value = "x" * (1 + 100 * rank)
    dist.all_gather_object([None, None], value)
    dist.broadcast_object_list([value], 0)
    dist.gather_object(value, [None, None] if rank == 0 else None, 0)
    dist.scatter_object_list([None], ["a", "bbb"] if rank == 0 else None, 0)


@feature()
def uneven_all_to_all(rank):
    sends, receives = ([1, 3], [1, 2]) if rank == 0 else ([2, 0], [3, 0])
    dist.all_to_all_single(ones(sum(receives), 2), ones(sum(sends), 2), receives, sends)


@feature()
def point_to_point(rank):
    other = 1 - rank
    (dist.recv if rank else dist.send)(ones(3), other)
    batch = [dist.P2POp(dist.isend, ones(2), other), dist.P2POp(dist.irecv, ones(2), other)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()


@feature(ON_GLOO)
def any_source_and_tags(rank):
    if rank == 0:
        for work in [dist.isend(ones(tag), 1, tag=tag) for tag in (1, 2)]:
            work.wait()
    else:
        dist.recv(ones(2), tag=2)
        dist.recv(ones(1), 0, tag=1)
    dist.monitored_barrier()


@feature()
def coalescing(rank):
    with dist._coalescing_manager(device=None if ON_GLOO else jobs.device()):
        dist.all_reduce(ones(2))
        dist.all_reduce(ones(3))


@feature()
def rejected_call(rank):
    if rank == 1:
        with contextlib.suppress(RuntimeError, ValueError):
            dist.all_gather_into_tensor(ones(3), ones(4))
    dist.all_reduce(ones(5))


@feature()
def subgroups(rank):
    alone, both = dist.new_group([0]), dist.new_group([0, 1])
    if rank == 0:
        dist.all_reduce(ones(1), group=alone)
    # Gloo runs the groups' calls independently, so their order may differ.
    groups = [both, None] if rank and ON_GLOO else [None, both]
    for work in [dist.all_reduce(ones(2), group=each, async_op=True) for each in groups]:
        work.wait()


@feature()
def functional_collectives(rank):
    world = dist.group.WORLD
    functional.all_reduce(ones(4), "max", world).add(1)
    functional.all_gather_tensor(ones(4), 0, world).add(1)


@feature()
def ddp(rank):
    train(DistributedDataParallel(model(), bucket_cap_mb=1e-4))
    train(DistributedDataParallel(model(), find_unused_parameters=True))
    train(DistributedDataParallel(model(), static_graph=True))


@feature()
def ddp_comm_hooks(rank):
    wrapped = DistributedDataParallel(model())
    wrapped.register_comm_hook(None, default_hooks.allreduce_hook)
    train(wrapped)


@feature(ON_GLOO)
def ddp_hook_that_chains_collectives(rank):
    wrapped = DistributedDataParallel(plain_model())
    state = powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2, min_compression_rate=0.1)
    wrapped.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
    train(wrapped, steps=4)


@feature()
def uneven_inputs(rank):
    wrapped = DistributedDataParallel(model())
    with wrapped.join():
        train(wrapped, steps=2 + 2 * rank)


@feature(IS_RECENT)
def fsdp2(rank):
    from torch.distributed.fsdp import fully_shard

    train(fully_shard(plain_model(), mesh=mesh()))


@feature(not ON_GLOO)
def fsdp1(rank):
    train(FullyShardedDataParallel(plain_model(), device_id=jobs.device()))


@feature()
def tensor_parallel(rank):
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    train(parallel.parallelize_module(plain_model(), mesh(), plan))


@feature(IS_RECENT)
def pipeline(rank):
    layer = copy.deepcopy(plain_model()[2 * rank])
    stage = pipelining.PipelineStage(layer, rank, 2, jobs.device())
    schedule = pipelining.Schedule1F1B(stage, 4, loss_fn=nn.functional.mse_loss)
    for _ in range(2):
        schedule.step(ones(8, 4)) if rank == 0 else schedule.step(target=ones(8, 4))


@feature(IS_RECENT)
def compiled_on_one_rank(rank):
    def total(x):
        x = x * 2
        dist.all_reduce(x)
        return x + 1

    function = torch.compile(total, backend="aot_eager", fullgraph=True) if rank else total
    assert function(ones(2)).tolist() == [5, 5]


@feature(not ON_GLOO)
def graph_on_one_rank(rank):
    x, graph = ones(2), torch.cuda.CUDAGraph()
    if rank == 0:
        with torch.cuda.graph(graph):
            dist.all_reduce(x)
    for _ in range(3):
        graph.replay() if rank == 0 else dist.all_reduce(x)
    assert x.tolist() == [8, 8]


@feature(ON_GLOO)
def forked_data_loader(rank):
    for batch in torch.utils.data.DataLoader(range(2), num_workers=1):
        dist.all_reduce(batch)


@feature()
def slow_rank(rank):
    time.sleep(4 * rank)
    x = ones(1)
    dist.all_reduce(x)
    assert x.item() == 2


@feature(ON_GLOO)
def helper_thread_makes_the_call_late(rank):
    other = dist.new_group()
    if rank == 0:
        helper = threading.Timer(5, dist.barrier, [other])
        helper.start()
        dist.barrier()
        helper.join()
    else:
        dist.barrier(other)
        dist.barrier()


def main(rank):
    for each in FEATURES:
        if each.__name__ in sys.argv or len(sys.argv) == 1:
            each(rank)
            print(f"rank {rank} ran {each.__name__}", flush=True)
    assert [each.name for each in threading.enumerate() if "Dummy" in each.name] == []
    gloo_threads.wait_until_idle()
    dist.destroy_process_group()


sys.exit(not jobs.run(main))
