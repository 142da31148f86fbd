"""One measurement for virtual_gpu.py, printed as JSON: virtual_gpu_work.py WORK DEVICE

WORK is `transformer` or `small`, for a training step, or `start`, for one operator.
"""

import json
import sys
import time

import torch
from torch import nn

# The layers, the width, the batch's shape, and how many steps are timed.
MODELS = {"transformer": (4, 256, (8, 128), 8), "small": (2, 32, (4, 16), 40)}


def training(kind: str, device: str) -> dict[str, float]:
    layers, width, tokens, steps = MODELS[kind]
    layer = nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True)
    model = nn.TransformerEncoder(layer, layers).to(device)
    batch = torch.randn(*tokens, width, device=device)
    optimizer = torch.optim.AdamW(model.parameters())
    elapsed, cpu = [], []
    for _ in range(steps):
        start, cpu_start = time.perf_counter(), time.process_time()
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        if not loss.isfinite():  # which also waits for the device
            sys.exit("the loss is not finite")
        elapsed.append(time.perf_counter() - start)
        cpu.append(time.process_time() - cpu_start)
    return {"step": min(elapsed) * 1e3, "step_cpu": min(cpu) * 1e3}


def main(work: str, device: str) -> None:
    if work == "start":
        ones = torch.ones(1, device=device)
        print(json.dumps({"sum": (ones + ones).item()}))
    else:
        print(json.dumps(training(work, device)))


if __name__ == "__main__":
    main(*sys.argv[1:])
