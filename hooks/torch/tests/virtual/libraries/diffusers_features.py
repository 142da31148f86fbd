"""diffusers' group offloading, which prefetches weights on a second stream."""

from unittest import mock

import torch
from diffusers import PixArtTransformer2DModel
from diffusers.hooks.group_offloading import ModuleGroup


def group_offloading(device, **options):
    model = PixArtTransformer2DModel(
        num_attention_heads=2,
        attention_head_dim=8,
        num_layers=3,
        sample_size=4,
        out_channels=4,
        cross_attention_dim=16,
    ).eval()
    options = {"offload_type": "block_level", "num_blocks_per_group": 1, **options}
    if device == "cuda":
        model.enable_group_offload(torch.device("cuda"), use_stream=True, **options)
    sample, step = torch.randn(1, 4, 4, 4).to(device), torch.tensor([3], device=device)
    text = torch.randn(1, 3, 16).to(device)
    with torch.no_grad():
        for _ in range(3):
            sample = model(sample, text, step, {"resolution": None, "aspect_ratio": None}).sample
    return sample


def leaf_offloading(device):
    return group_offloading(device, offload_type="leaf_level", low_cpu_mem_usage=True)


def offloading_with_record_stream(device):
    return group_offloading(device, record_stream=True)


def offloading_that_records_the_compute_stream(device):
    transfer = ModuleGroup._transfer_tensor_to_device

    def transfer_and_record(group, tensor, source):
        transfer(group, tensor, source)
        tensor.data.record_stream(torch.cuda.default_stream())

    with mock.patch.object(ModuleGroup, "_transfer_tensor_to_device", transfer_and_record):
        return offloading_with_record_stream(device)
