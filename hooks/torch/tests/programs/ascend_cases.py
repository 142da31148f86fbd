"""Programs on the torch_npu mock. Only the lines marked `found` are wrong.

ascend_cases.py NAME...         runs them, as under `weir run`
ascend_cases.py --watch FOLDER  watches each on each release, once the queue has started at each
                                level; FOLDER/NAME-RELEASE-LEVEL gets its run and its output
"""

import functools
import importlib
import os
import sys
import types
from pathlib import Path

import torch

RELEASES = ("7.3", "26.0", "26.1")


def load():
    global torch_npu, npu
    torch_npu = importlib.import_module("torch_npu")
    npu = importlib.import_module("torch_npu.operators")


def healthy():
    x, side = npu.empty(), torch.npu.Stream(0x7100)
    y = npu.matmul(x, "succeeds")
    side.wait_stream(torch.npu.current_stream())
    with side:
        z = npu.matmul(y, "succeeds")
    npu.record_stream(y, side)
    npu.record_stream(z, torch.npu.Stream(0x7200))
    npu.free(y)
    z.mul_(2)  # found in healthy: race
    side.query()
    z.mul_(2)
    print("level", torch_npu.queue.level, "drains", torch_npu.queue.drains)
    torch.npu.synchronize()


def catch_operator_error(then):
    x = npu.empty()
    try:
        npu.matmul(x, "fails")
        torch_npu.queue.catch_up()
        then(x)
        torch.npu.synchronize()
    except RuntimeError as error:
        print("caught", "aclnnMatmul failed" in str(error))


def failing():
    catch_operator_error(lambda x: x.mul_(2))


def failing_before_a_new_stream():
    catch_operator_error(lambda _: torch.npu.set_stream(torch.npu.Stream(0x7100)))


def failing_before_a_dump():
    import weir_torch

    class OnTheNpu(torch.Tensor):
        device = types.SimpleNamespace(type="npu", index=0)

        def cpu(self):
            torch.npu.current_stream().synchronize()
            return self

    dumped = torch.Tensor._make_subclass(OnTheNpu, npu.empty())
    catch_operator_error(lambda _: weir_torch.dump("x", dumped))


def dropout():
    x = npu.empty()
    for _ in range(2):
        result, mask = npu.dropout(x)
        result.mul_(mask)
        npu.free(mask)
    side = torch.npu.Stream(0x7100)
    with side:
        unrecorded = npu.empty().fill_(1)
    torch.npu.synchronize()
    x.mul_(unrecorded)
    npu.free(unrecorded)  # found in dropout: early-free
    with side:
        npu.empty().fill_(1)


def hccl():
    calls = importlib.import_module("torch_npu.distributed.distributed_c10d")
    sent, received = npu.empty(), npu.empty()
    work = calls.batch_isend_irecv(sent, received)
    sent.equal(sent)
    received.equal(received)  # found in hccl: race
    work.wait()
    for call in (calls.reduce_scatter_tensor_uneven, calls.all_gather_into_tensor_uneven):
        work = call(received, sent)
        sent.equal(sent)
        received.equal(sent)  # found in hccl: race
        work.wait()
        sent.add_(received)


def transfer():
    importlib.import_module("torch_npu.contrib.transfer_to_npu")


def ported():
    x, side, done = npu.empty(), torch.cuda.Stream(0x7100), torch.cuda.Event()
    default = torch.cuda.current_stream()
    torch.cuda.set_stream(side)
    x.fill_(1)
    done.record(side)
    torch.cuda.set_stream(default)
    x.mul_(2)  # found in ported: race
    done.query()
    x.mul_(2)
    print("would be resized", hasattr(x.untyped_storage(), "_weir_release_early"))


def sets_level_2():
    os.environ["TASK_QUEUE_ENABLE"] = "2"


def crashes():
    npu.matmul(npu.empty(), "crashes")
    torch.npu.synchronize()


def watch(out, case, release, level):
    import weir_torch

    os.environ |= {"MOCK_NPU_RELEASE": release, "TASK_QUEUE_ENABLE": level}
    load()
    torch.npu.current_stream()
    if case is ported:
        transfer()
    with weir_torch.watch(out, dump="1" if case is failing_before_a_dump else None):
        case()


def watch_all(folder):
    import forked_programs

    cases = [healthy, failing, failing_before_a_new_stream, failing_before_a_dump]
    runs = [(case, release, level) for case in cases for release in RELEASES for level in "012"]
    runs += [(case, release, "1") for case in (dropout, hccl, ported) for release in RELEASES]
    for case, release, level in [*runs, (healthy, "5.0", "1")]:
        out = folder / f"{case.__name__}-{release}-{level}"
        out.mkdir()
        forked_programs.run_in_child(
            functools.partial(watch, out, case, release, level), out / "output"
        )


if sys.argv[1] == "--watch":
    watch_all(Path(sys.argv[2]))
else:
    load()
    for name in sys.argv[1:]:
        globals()[name]()
