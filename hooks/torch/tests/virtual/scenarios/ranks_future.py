"""A callback on an all-reduce's future turns the sum into a mean."""

import torch
import torch.distributed as dist


def to_mean(future):
    [total] = future.value()
    return total.div_(dist.get_world_size())  # races if no_wait


def main(no_wait=False):
    values = torch.full((16,), dist.get_rank() + 1.0, device="cuda")
    mean = dist.all_reduce(values, async_op=True).get_future().then(to_mean)
    if not no_wait:
        mean.wait()
    total = values.sum().item()  # races if no_wait
    torch.cuda.synchronize()
    return total
