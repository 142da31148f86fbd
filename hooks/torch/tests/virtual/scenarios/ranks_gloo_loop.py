"""Gloo reduces GPU tensors on threads of its own, whose timing differs from call to call."""

import torch
import torch.distributed as dist


def main():
    gloo = dist.new_group(backend="gloo")
    counter = torch.zeros(16, device="cuda")
    for _ in range(100):
        dist.all_reduce(counter, op=dist.ReduceOp.MAX, group=gloo)
        counter.add_(dist.get_rank())
    dist.all_reduce(counter, op=dist.ReduceOp.MAX, group=gloo)
    return counter[0].item()
