"""Mixed-precision training with dropout, a gradient scaler, clipping and a fused optimizer."""

import torch
from torch import nn

VOCABULARY, WIDTH = 40, 32


def main():
    blocks = (nn.TransformerEncoderLayer(WIDTH, 4, 48, batch_first=True) for _ in range(2))
    model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks, nn.Linear(WIDTH, VOCABULARY))
    model.cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, fused=True)
    scaler = torch.amp.GradScaler(init_scale=1024)
    batch, losses = torch.randint(VOCABULARY, (3, 12)), []
    for _ in range(3):
        tokens = batch.pin_memory().cuda(non_blocking=True)
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = nn.functional.cross_entropy(model(tokens).transpose(1, 2), tokens)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), max_norm=1)
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.detach())
    first, *_, last = torch.stack(losses).tolist()
    assert last < first, f"the loss went from {first} to {last}"
    return last
