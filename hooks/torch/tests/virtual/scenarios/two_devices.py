"""A tensor goes to a second GPU, is updated there on a side stream, and comes back."""

import torch


def main(wrong_device=False):
    default, side = torch.cuda.default_stream(1), torch.cuda.Stream(1)
    away = torch.full((16,), 2.0, device="cuda:0").to("cuda:1", non_blocking=True)
    side.wait_stream(default)
    with torch.cuda.stream(side):
        away.mul_(3)  # races if wrong_device
    torch.cuda.synchronize(0 if wrong_device else 1)
    back = away.to("cuda:0")  # races if wrong_device

    # An event orders the second GPU's streams while the first is the current device.
    halved = away / 2
    side.wait_event(default.record_event())
    with torch.cuda.stream(side):
        halved.sub_(1)
    side.synchronize()
    return back.sum().item(), halved.sum().item()
