"""Training, while a side stream uploads and normalizes the next batch."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def prefetched(loader, no_wait, no_record):
    default, uploads = torch.cuda.current_stream(), torch.cuda.Stream()
    channel_means = torch.tensor([0.1, 0.2, 0.3]).reshape(3, 1, 1).cuda()

    def upload(batch):
        if batch is None:
            return None
        with torch.cuda.stream(uploads):
            images, targets = (each.cuda(non_blocking=True) for each in batch)  # races if no_record
            images -= channel_means  # races if no_wait
        return images, targets

    batches = iter(loader)
    upcoming = upload(next(batches))
    while upcoming:
        current = upcoming
        if not no_wait:
            default.wait_stream(uploads)
        if not no_record:
            for tensor in current:
                tensor.record_stream(default)
        upcoming = upload(next(batches, None))
        yield current


def main(no_wait=False, no_record=False):
    # A racy batch of class labels could stop a real GPU at an assertion, so these are numbers.
    dataset = TensorDataset(torch.randn(48, 3, 6, 6), torch.randn(48, 2))
    loader = DataLoader(dataset, batch_size=8, num_workers=1, pin_memory=True)
    layers = nn.Conv2d(3, 5, 3), nn.BatchNorm2d(5), nn.ReLU(), nn.Flatten(), nn.Linear(80, 2)
    model = nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for images, targets in prefetched(loader, no_wait, no_record):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(images), targets)  # races if no_wait
        loss.backward()
        optimizer.step()
    return loss.item()
