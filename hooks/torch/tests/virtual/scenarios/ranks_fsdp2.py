"""FSDP2 gives the loss that one CPU gets from all of the ranks' batches."""

import copy

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import CPUOffloadPolicy, OffloadPolicy, fully_shard


def train(model, batches, clip):
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    for batch in batches:
        errors = (model(batch) - batch).square()
        errors.mean().backward()
        if clip:
            nn.utils.clip_grad_norm_(model.parameters(), max_norm=1)
        optimizer.step()
        optimizer.zero_grad()
    return errors


def main(offload=False):
    rank = dist.get_rank()
    reference = nn.Sequential(*(nn.Sequential(nn.Linear(48, 48), nn.Tanh()) for _ in range(3)))
    model = copy.deepcopy(reference).cuda()
    for module in (*model, model):
        fully_shard(module, offload_policy=CPUOffloadPolicy() if offload else OffloadPolicy())

    batches = torch.randn(3, dist.get_world_size(), 6, 48)
    # Clipping offloaded gradients would need a collective on the CPU.
    loss = train(model, batches[:, rank].cuda(), clip=not offload).mean().item()
    expected = train(reference, batches, clip=not offload)[rank].mean().item()
    assert abs(loss - expected) < 1e-4, f"{loss} when sharded, and {expected} on the CPU"
    return loss
