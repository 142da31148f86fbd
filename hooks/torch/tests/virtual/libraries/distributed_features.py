"""Training on two ranks. Each gets half of every batch, and the CPU trains on the whole."""

import os

import torch
import torch.distributed as dist
from small_models import WIDTH, batches, perceptron, sgd, train, with_tolerance
from torch import nn
from torch.distributed import fsdp, pipelining
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.distributed.optim import ZeroRedundancyOptimizer, _apply_optimizer_in_backward
from torch.distributed.tensor import parallel
from torch.nn.parallel import DistributedDataParallel

RANK = int(os.environ["RANK"])
torch.cuda.set_device(RANK)
if not dist.is_initialized():
    dist.init_process_group("nccl", device_id=torch.device("cuda", RANK))


def own_half():
    return batches().chunk(2, 1)[RANK].cuda()


def fsdp1(device, **options):
    model = perceptron()
    if device == "cpu":
        return train(model, batches())
    policy = ModuleWrapPolicy([nn.Linear])
    model = fsdp.FullyShardedDataParallel(model, auto_wrap_policy=policy, device_id=RANK, **options)
    train(model, own_half())
    return list(model.state_dict().values())


def fsdp1_with_offloading(device):
    offload = fsdp.CPUOffload(offload_params=True)
    return fsdp1(device, cpu_offload=offload, forward_prefetch=True, use_orig_params=True)


@with_tolerance(2e-2)
def fsdp1_in_mixed_precision(device):
    return fsdp1(device, mixed_precision=fsdp.MixedPrecision(torch.bfloat16, torch.float32))


@with_tolerance(2e-2)
def fsdp2_in_mixed_precision(device):
    model = perceptron()
    if device == "cpu":
        return train(model, batches())
    for part in *model, model:
        fsdp.fully_shard(part, mp_policy=fsdp.MixedPrecisionPolicy(torch.bfloat16, torch.float32))
    model[0].set_modules_to_forward_prefetch([model[1], model[2]])
    return [each.full_tensor() for each in train(model, own_half())]


def tensor_parallel(device):
    model = perceptron(2).to(device)
    if device == "cpu":
        return train(model, batches())
    plan = {"0.0": parallel.ColwiseParallel(), "1.0": parallel.RowwiseParallel()}
    parallel.parallelize_module(model, dist.init_device_mesh("cuda", (2,)), plan)
    return [each.full_tensor() for each in train(model, batches().cuda())]


def pipeline(device, schedule_type=pipelining.Schedule1F1B):
    model = perceptron()
    part = model[2 * RANK : 2 * RANK + 2].to(device)
    if device == "cpu":
        train(model, batches())
        return list(part.parameters())
    stage = pipelining.PipelineStage(part, RANK, 2, torch.device("cuda", RANK))
    schedule, optimizer = schedule_type(stage, 4, nn.functional.mse_loss), sgd(part)
    for batch in batches().cuda():
        optimizer.zero_grad()
        if RANK == 0:
            schedule.step(batch)
        else:
            schedule.step(target=torch.zeros_like(batch))
        optimizer.step()
    return list(part.parameters())


def sync_batch_norm_with_zero(device):
    model = nn.Sequential(perceptron(1), nn.BatchNorm1d(WIDTH), perceptron(1)).to(device)
    if device == "cpu":
        return train(model, batches()), list(model.buffers())
    model = DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(model))
    optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.5, momentum=0.5)
    return train(model, own_half(), optimizer), list(model.buffers())


def ddp_with_optimizer_in_backward(device):
    model = perceptron().to(device)
    if device == "cpu":
        return train(model, batches())
    _apply_optimizer_in_backward(torch.optim.SGD, model.parameters(), {"lr": 0.5, "momentum": 0.5})
    model = DistributedDataParallel(model)
    for batch in own_half():
        model(batch).square().mean().backward()
    return list(model.parameters())
