"""Races that involve Triton kernels and compiled regions, beside correct code that looks alike."""

import contextlib
import sys

import torch
import triton_sources as kernels
from torch import cuda
from triton.backends import Backend, backends
from triton.backends.nvidia.compiler import CUDABackend
from triton.backends.nvidia.driver import CudaDriver

if sys.argv[1:] == ["binaries"]:  # compile and launch as on a real GPU, though nothing is computed
    backends["nvidia"] = Backend(CUDABackend, CudaDriver)

side = cuda.Stream()


def ones(*shape, **options):
    return torch.ones(shape, device="cuda", **options)


@contextlib.contextmanager
def on_side_stream():
    side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        yield


def case(function):
    """Runs a case. It returns its tensors, so that none is freed before the streams are idle."""
    tensors = function()
    cuda.synchronize()
    del tensors


@case
def a_kernel_writes():
    x = ones(1000)
    with on_side_stream():
        kernels.scale[(8,)](x, 0, 1000, 2.0, 128)
    x.sum()  # error: race
    return x


@case
def kernels_share_an_input_and_split_an_output():
    x, y, z = ones(4, 100), ones(4, 100), ones(4, 100)
    with on_side_stream():
        kernels.softmax[(2,)](x, y, 4, 100)
        kernels.scale[(4,)](z, 0, 200, 2.0, 64)
    kernels.scale[(4,)](z, 200, 200, 2.0, 64)
    x.sum()
    return x, y, z


@case
def an_early_return_spares_the_last_rows():
    y = ones(4, 8)
    with on_side_stream():
        kernels.fill_rows[(4,)](y, 2, 8)
    y[2:].sum()
    y[1].sum()  # error: race
    return y


@case
def an_autotuned_kernel_reads_in_a_loop():
    a, b, c = ones(40, 70), ones(70, 50), ones(40, 50)
    kernels.matmul[(4,)](a, b, c, 40, 50, 70)
    with on_side_stream():
        b[-1, -1:].zero_()
    kernels.matmul[(4,)](a, b, c, 40, 50, 70)  # error: race
    return a, b, c


@case
def indices_are_not_known():
    x, indices, y = ones(8), ones(4, dtype=torch.int64), ones(4)
    with on_side_stream():
        x[4:].zero_()
    kernels.gather[(1,)](x, indices, y, 4)  # warning: race
    return x, indices, y


@case
def a_kernel_writes_pinned_memory():
    pinned = torch.ones(8).pin_memory()
    kernels.scale[(1,)](pinned, 0, 8, 2.0, 8)
    pinned.tolist()  # error: race
    return pinned


@case
def a_kernel_loads_its_pointer():
    x = ones(1)
    table = torch.tensor([x.data_ptr()], device="cuda")  # warning: not-modelled
    kernels.through_table[(1,)](table)  # warning: not-modelled
    return x, table


@case
def a_compiled_kernel_reads_part_of_its_input():
    first_half = torch.compile(lambda x: x[:64].sin())
    x = ones(128)
    first_half(x)
    with on_side_stream():
        x[64:].zero_()
    first_half(x)
    with on_side_stream():
        x[:1].zero_()
    first_half(x)  # error: race
    return x


@case
def a_compiled_backward_reads_a_saved_input():
    square, x, w = torch.compile(lambda x, w: (x * w).sum()), ones(8), ones(8, requires_grad=True)
    square(x, w).backward()
    loss, alias = square(x, w), x.data
    with on_side_stream():
        alias.zero_()
    loss.backward()  # error: race
    return x, w


@case
def a_compiled_region_calls_a_kernel_of_the_user():
    @torch.compile(fullgraph=True)
    def double_first_half(x):
        kernels.scale[(1,)](x, 0, 8, 2.0, 8)

    x = ones(16)
    with on_side_stream():
        double_first_half(x)
    x[8:].sum()
    x.sum()  # error: race
    return x


@case
def a_replayed_graph_writes_its_result():
    double, x = torch.compile(lambda x: x * 2, mode="reduce-overhead"), ones(8)
    for _ in range(3):
        double(x)
    y = double(x)
    with cuda.stream(side):
        y.sum()  # error: race
    return x, y
