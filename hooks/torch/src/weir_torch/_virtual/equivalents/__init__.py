"""CPU computations of the operators that only CUDA has, or whose results differ from the CPU's.

Importing this package registers them all. They keep to three rules:

- Like CUDA's kernels, they compute 16-bit tensors in float32 and round once.
- A backward operator reads only its arguments. Whatever it needs of the forward operator, such as a
  dropout seed, travels in device memory, so that races and graph replays affect it as on a GPU.
- None uses autograd, since a task may run on the autograd engine's own thread.
"""

from weir_torch._virtual.equivalents import (
    activations,
    batch_norm,
    convolutions,
    ctc_loss,
    cudnn_attention,
    efficient_attention,
    embedding_bag,
    flash_attention,
    indexing,
    int4_matmul,
    layer_norm,
    nested_attention,
    optimizers,
    recurrent_cells,
    recurrent_layers,
    spatial_transformer,
)

__all__ = [
    "activations",
    "batch_norm",
    "convolutions",
    "ctc_loss",
    "cudnn_attention",
    "efficient_attention",
    "embedding_bag",
    "flash_attention",
    "indexing",
    "int4_matmul",
    "layer_norm",
    "nested_attention",
    "optimizers",
    "recurrent_cells",
    "recurrent_layers",
    "spatial_transformer",
]
