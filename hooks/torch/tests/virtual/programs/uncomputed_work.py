"""Work that a virtual GPU cannot compute, or that fails there. Each is reported at its line."""

import ctypes

import torch

library = torch.library.Library("example", "DEF")
library.define("scale(Tensor x) -> Tensor")


@torch.library.impl(library, "scale", "CUDA")
def scale(x):
    """Stands for an extension that calls cuBLAS itself."""
    handle = ctypes.c_void_p(torch.cuda.current_blas_handle())
    result = x.clone()
    ctypes.CDLL(None).cublasSdot_v2(handle, 4, None, 1, None, 1, None)  # found: not-modelled
    return result


x = torch.ones(4, device="cuda")
torch.ops.example.scale(x)
torch.quantize_per_tensor(x, 0.1, 0, torch.quint8)  # found: not-modelled
graph, integers = torch.cuda.CUDAGraph(), x.long()
with torch.cuda.graph(graph):
    integers % (integers - 1)  # found: not-modelled
graph.replay()
print(x.sum().item())

try:
    x[torch.tensor([9], device="cuda")]  # found: not-modelled
    torch.cuda.synchronize()
except RuntimeError as error:
    print(str(error).splitlines()[0])
try:
    x.sum().item()
except RuntimeError as error:
    print(str(error).splitlines()[0])
