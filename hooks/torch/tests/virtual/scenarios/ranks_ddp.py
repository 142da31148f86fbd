"""DistributedDataParallel with several buckets. The ranks must end with the same weights."""

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks


def main(bucket_views=False, find_unused=False, compressed=False):
    module = nn.Sequential(nn.Linear(48, 64), nn.BatchNorm1d(64), nn.Linear(64, 48)).cuda()
    model = nn.parallel.DistributedDataParallel(
        module,
        device_ids=[torch.cuda.current_device()],
        bucket_cap_mb=0.01,
        gradient_as_bucket_view=bucket_views,
        find_unused_parameters=find_unused,
    )
    if compressed:
        model.register_comm_hook(state=None, hook=default_hooks.fp16_compress_hook)
    optimizer = torch.optim.AdamW(model.parameters())
    torch.manual_seed(dist.get_rank())
    for _ in range(3):
        inputs = torch.randn(6, 48, device="cuda")
        loss = nn.functional.mse_loss(model(inputs), inputs)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    weights = nn.utils.parameters_to_vector(module.parameters()).detach()
    of_rank_0 = weights.clone()
    dist.broadcast(of_rank_0, src=0)
    assert torch.equal(weights, of_rank_0)
    return loss.item(), weights.sum().item()
