"""Features of PyTorch itself that use several streams or devices in one process."""

import tempfile

import torch
import torch.distributed.checkpoint as dcp
from small_models import batches, perceptron, sgd, train
from torch import nn
from torch.distributed.checkpoint.staging import DefaultStager, StagingOptions


def data_parallel(device):
    model = perceptron().to(device)
    return train(nn.DataParallel(model) if device == "cuda" else model, batches())


def save_on_cpu(device):
    with torch.autograd.graph.save_on_cpu(pin_memory=device == "cuda"):
        return train(perceptron().to(device), batches().to(device))


def pinned_data_loader(device):
    loader = torch.utils.data.DataLoader(
        batches().flatten(0, 1), 8, num_workers=1, pin_memory=device == "cuda"
    )
    return train(perceptron().to(device), (each.to(device, non_blocking=True) for each in loader))


def graphed_callables(device):
    model, inputs = perceptron().to(device), batches().to(device)
    if device == "cuda":
        model = torch.cuda.make_graphed_callables(model, (inputs[0].clone(),))
    return train(model, inputs)


def checkpoint_with_staging(device, before_saving=lambda: None):
    """Waits for the staging before the next step, as `async_save`'s tutorial does."""
    model, restored = perceptron().to(device), perceptron()
    optimizer = sgd(model)
    on_gpu = device == "cuda"
    stager = DefaultStager(StagingOptions(on_gpu, False, True, on_gpu))
    with tempfile.TemporaryDirectory() as folder:
        for batch in batches(2).to(device):
            train(model, [batch], optimizer)
            before_saving()
            saving = dcp.async_save(model.state_dict(), checkpoint_id=folder, async_stager=stager)
            saving.staging_completion.result()
            saving.upload_completion.result()
        dcp.load(restored.state_dict(), checkpoint_id=folder)
    stager.close()
    return list(restored.parameters())


def checkpoint_with_staging_after_a_sync(device):
    return checkpoint_with_staging(device, torch.get_device_module(device).synchronize)


def checkpoint(device):
    model, restored = perceptron().to(device), perceptron().to(device)
    train(model, batches().to(device))
    with tempfile.TemporaryDirectory() as folder:
        dcp.save(model.state_dict(), checkpoint_id=folder)
        dcp.load(restored.state_dict(), checkpoint_id=folder)
    return list(restored.parameters())
