"""Streams and events of torch.accelerator, with no use of torch.cuda."""

import torch


def main(poll=False, no_wait=False):
    default, side = torch.accelerator.current_stream(), torch.Stream()
    values = torch.full((16,), 3.0, device="cuda")
    side.wait_stream(default)
    with side:
        values.add_(1)  # races if no_wait
    updated = side.record_event()
    if poll:
        while not updated.query():
            pass
    elif not no_wait:
        default.wait_event(updated)
    return values.sum().item()  # races if no_wait
