"""Takes the hook to each of its bounds: limits.py FOLDER, for each case's run and output."""

import functools
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path
from unittest import mock

import torch

import cases
import forked_programs
import weir_torch
from gpu import ones
from weir_torch._trace import fast_path, tracer

CASES = []
case = CASES.append


def race():
    x, _ = cases.written_on_a_side_stream(8)
    x.mul_(2)
    torch.cuda.synchronize()


@case
def a_graphs_input_freed_long_ago():
    inputs = [ones(8)]
    graph, _ = cases.captured(lambda: inputs[0] * 2)
    inputs.clear()
    for _ in range(66_000):
        torch.empty(1)
    graph.replay()


@case
def many_warnings():
    x = ones(8)
    for number in range(1010):
        exec(compile("x.data_ptr()", f"file{number}.py", "exec"), {"x": x})


@case
def a_longer_storage_at_a_known_address():
    x = ones(8)
    start = torch._C.TensorBase.data_ptr(x)
    longer = torch._C._construct_storage_from_data_pointer(start, x.device, 64)
    torch.empty(0).set_(longer).sum()


@case
def two_devices():
    with mock.patch.object(torch._C, "_cuda_getDevice", lambda: 1):
        x, _ = cases.written_on_a_side_stream(1024)
        del x
        torch.cuda.empty_cache()
        ones(1024)
    with mock.patch.object(torch.Tensor, "get_device", lambda _: 2):
        torch.empty(2)
    ones(3)


@case
def a_failure_in_choosing_dispatch_keys():
    with mock.patch(
        "weir_torch._trace.dispatch_keys._keys_to_restore", side_effect=AttributeError("planted")
    ):
        print(ones(2).cumsum(0).tolist())


@case
def a_signal_handlers_exception():
    def expire(*_):
        raise TimeoutError

    signal.signal(signal.SIGUSR1, expire)
    x = ones(8)
    pointer = fast_path.data_ptr

    def interrupted(tensor):
        signal.raise_signal(signal.SIGUSR1)
        return pointer(tensor)

    try:
        with mock.patch.object(fast_path, "data_ptr", interrupted):
            x.neg()
        time.sleep(60)
    except TimeoutError:
        print("timed out")


@case
def a_file_that_cannot_be_written():
    ones(8)
    os.close(tracer.current.emitter.channel._descriptor)
    print(ones(2).tolist())


@case
def a_forked_child():
    child = multiprocessing.get_context("fork").Process(target=race)
    child.start()
    child.join()


@case
def spawned_children():
    unstarted = mock.Mock(_start_method="spawn", sentinel=0)
    torch.multiprocessing.ProcessContext([unstarted], [])


@case
def folders_named_like_libraries():
    for folder in ("torch_npu", "torchinductor_notes"):
        exec(compile("x.data_ptr()", f"/work/{folder}/mine.py", "exec"), {"x": ones(8)})


def watch(out, body):
    with weir_torch.watch(out):
        body()


for each in CASES:
    out = Path(sys.argv[1], each.__name__)
    out.mkdir()
    forked_programs.run_in_child(functools.partial(watch, out, each), out / "output")
