"""A tensor is freed while a side stream reads it, and the allocator may hand its block out."""

import torch


def main(no_record=False):
    side = torch.cuda.Stream()
    values = torch.full((256,), 3.0, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        total = values.sum()  # races if no_record
    if not no_record:
        values.record_stream(side)
    del values
    successor = torch.full((256,), 7.0, device="cuda")  # races if no_record
    successor_total = successor.sum().item()
    side.synchronize()
    return total.item(), successor_total
