"""Two branches of a model run on two streams, and so do their backward passes."""

import torch
from torch import nn


def main():
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()
    gate, value = branches = nn.ModuleList(nn.Linear(48, 48) for _ in range(2)).cuda()
    optimizer = torch.optim.SGD(branches.parameters(), lr=0.02)
    for _ in range(4):
        inputs = torch.randn(16, 48, device="cuda")
        side.wait_stream(default)
        with torch.cuda.stream(side):
            gates = gate(inputs).relu()
        inputs.record_stream(side)
        values = value(inputs).relu()
        default.wait_stream(side)
        gates.record_stream(default)
        loss = (gates * values).mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return loss.item()
