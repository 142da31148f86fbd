"""A side stream updates a tensor, and the default stream reads it."""

import torch


def main(no_wait=False):
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    values = torch.full((256,), 3.0, device="cuda")
    side.wait_stream(default)
    with torch.cuda.stream(side):
        values.add_(1)  # races if no_wait
    if not no_wait:
        default.wait_stream(side)
    return values.sum().item()  # races if no_wait
