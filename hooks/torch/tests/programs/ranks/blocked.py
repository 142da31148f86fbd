"""Jobs that hang in each kind of wait, under `watch`. Each is killed once its ranks have stalled.

FOLDER/NAME gets each job's run. In all of them, rank 1 waits in a barrier that rank 0 never enters.
"""

import concurrent.futures
import contextlib
import datetime
import functools
import importlib
import multiprocessing.pool
import queue
import signal
import sys
import threading
import time
from pathlib import Path

import jobs
import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel

import weir_torch

SHORT_TIMEOUT = datetime.timedelta(minutes=5)
short_timeout_groups = []


def future(model):
    started = dist.all_reduce(torch.ones(1), async_op=True).get_future()
    started.then(lambda _: None).wait()  # waits: future


def functional_result(model):
    total = functional.all_reduce(torch.ones(1), "sum", dist.group.WORLD)
    total.add(1)  # waits: functional_result


def any_source(model):
    dist.recv(torch.ones(1))  # waits: any_source


def group_creation(model):
    dist.new_group(timeout=SHORT_TIMEOUT)  # waits: group_creation


def ddp_constructor(model):
    DistributedDataParallel(torch.nn.Linear(2, 2))  # waits: ddp_constructor


def ddp_backward(model):
    model(torch.ones(2)).sum().backward()  # waits: ddp_backward


def ddp_comm_hook(model):
    model.register_comm_hook(None, allreduce_hook)
    model(torch.ones(2)).sum().backward()  # waits: ddp_comm_hook


def idle_threads(model):
    executor, pool = concurrent.futures.ThreadPoolExecutor(), multiprocessing.pool.ThreadPool(1)
    executor.submit(int).result()
    pool.apply(int)
    threading.Thread(target=queue.Queue().get, daemon=True).start()
    batches = iter(torch.utils.data.DataLoader(range(99), num_workers=1))
    dist.all_reduce(next(batches))  # waits: idle_threads


def joined_thread(model):
    def call():
        dist.all_reduce(torch.ones(1))  # waits: joined_thread

    thread = threading.Thread(target=call)
    thread.start()
    thread.join()


def sleeping_thread(model):
    threading.Timer(600, dist.barrier).start()
    dist.all_reduce(torch.ones(1))  # waits: sleeping_thread


def awaited_signal(model):
    alarm = threading.Event()
    signal.signal(signal.SIGALRM, lambda *_: alarm.set())
    threading.Thread(target=dist.barrier).start()
    alarm.wait()


def other_backward(model):
    busy, waiting = torch.ones(1, requires_grad=True), torch.ones(1, requires_grad=True)
    busy.register_hook(functools.partial(next, iter(queue.SimpleQueue().get, None)))  # no frame
    waiting.register_hook(dist.all_reduce)
    threading.Thread(target=busy.backward).start()
    waiting.backward()


def timeout(model):
    work = dist.all_reduce(torch.ones(1), async_op=True)
    work.wait(SHORT_TIMEOUT)  # waits: timeout


def caught_group_timeout(model):
    with contextlib.suppress(RuntimeError):
        dist.recv(torch.ones(1), 1, short_timeout_groups[0])


def run_engine_directly(model):
    """As Megatron does. No later wait may list the calls of this pass."""
    loss, engine = model(torch.ones(2)).sum(), torch.autograd.Variable._execution_engine
    engine.run_backward((loss,), (torch.ones(()),), False, False, (), True, True)


def run_rank(out, program, rank, address):
    jobs.initialize(address)
    short_timeout_groups.append(dist.new_group(timeout=SHORT_TIMEOUT))
    with weir_torch.watch(out):
        other, model = dist.new_group(), DistributedDataParallel(torch.nn.Linear(2, 2))
        run_engine_directly(DistributedDataParallel(torch.nn.Linear(2, 2)))
        dist.barrier()
        dist.barrier(other)
        (out / f"ready{rank}").touch()
        dist.barrier(other) if rank else program(model)


def has_stalled(out, rank):
    if not (out / f"ready{rank}").exists():
        return False
    last = (out / f"rank{rank}/process-1.jsonl").read_text().splitlines()[-1]
    return '"stall"' in last and last.endswith("}]}")


# Each rank would spend seconds on these, which DDP and `watch` import at their first use.
for module in ("torch._dynamo", "weir_torch._session"):
    importlib.import_module(module)
for name in sys.argv[2:]:
    out = Path(sys.argv[1], name)
    with jobs.started(functools.partial(run_rank, out, globals()[name])) as ranks:
        while not all(has_stalled(out, rank) for rank in range(2)):
            assert all(each.is_alive() for each in ranks)
            time.sleep(0.1)
        for each in ranks:
            each.terminate()
