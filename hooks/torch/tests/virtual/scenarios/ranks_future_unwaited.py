"""Getting an all-reduce's future does not wait for it."""

import torch
import torch.distributed as dist


def main():
    values = torch.full((16,), dist.get_rank() + 1.0, device="cuda")
    future = dist.all_reduce(values, async_op=True).get_future()  # races
    total = values.sum().item()  # races
    torch.cuda.synchronize()
    del future
    return total
