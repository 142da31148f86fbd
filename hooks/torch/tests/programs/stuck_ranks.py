"""Forks ranks that each get stuck in another way. With `fail`, the last of them then raises.

With `handlers`, the program takes every signal for itself instead.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from pathlib import Path

import torch
import torch.multiprocessing

READY = Path(sys.argv[1])


def sleep_in_python(ready):
    os.mkdir(ready), time.sleep(600)  # stuck: sleep_in_python


def hold_the_gil(ready):
    libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    os.mkdir(ready), libc.pthread_mutex_lock(mutex)  # stuck: hold_the_gil


def join_a_thread(ready):
    worker = threading.Thread(target=sleep_in_python, args=(ready,), daemon=True)
    worker.start(), worker.join()  # stuck: join_a_thread


class Endless(torch.utils.data.IterableDataset):
    def __init__(self, ready):
        self.ready = ready

    def __iter__(self):
        os.mkdir(self.ready)
        multiprocessing.parent_process().join()
        os._exit(0)


def wait_for_a_batch(ready):
    loader = torch.utils.data.DataLoader(Endless(ready), num_workers=1)
    next(iter(loader))  # stuck: wait_for_a_batch


WAYS = [sleep_in_python, hold_the_gil, sleep_in_python, join_a_thread, wait_for_a_batch]


def wait_for_the_others():
    while len(list(READY.iterdir())) < len(WAYS):
        time.sleep(0.05)


def run(rank):
    if rank == len(WAYS):
        wait_for_the_others()
        raise ValueError("out of cheese")  # stuck: run
    WAYS[rank](READY / str(rank))


def take_every_signal():
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        assert signal.getsignal(number) is not None
        signal.signal(number, lambda got, _: (print("got", got, flush=True), os._exit(0)))
    sleep_in_python(READY / "0")


if sys.argv[2] == "handlers":
    take_every_signal()
count = len(WAYS) + (sys.argv[2] == "fail")
torch.multiprocessing.start_processes(run, nprocs=count, start_method="fork")
