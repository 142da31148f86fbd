"""One model is trained on the CPU and on the GPU, to the same loss."""

import copy
import os

import torch
from torch import nn

# A real GPU rounds differently, and convolves in TF32.
TOLERANCE = 5e-6 if "WEIR_VIRTUAL_GPUS" in os.environ else 1e-2


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU())
        self.encoder = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
        self.head = nn.Linear(16, 4)

    def forward(self, images):
        tokens = self.patches(images).flatten(2).mT
        return self.head(self.encoder(tokens).mean(dim=1))


def train(model, images, labels):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(5):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
    return loss.item()


def main():
    model, images, labels = Classifier(), torch.randn(6, 3, 5, 5), torch.randint(4, (6,))
    on_gpu = train(copy.deepcopy(model).cuda(), images.cuda(), labels.cuda())
    on_cpu = train(model, images, labels)
    assert abs(on_gpu - on_cpu) < TOLERANCE, f"{on_gpu} on the GPU, and {on_cpu} on the CPU"
    return on_gpu
