"""Ends processes in many ways, and prints each one's id beside the way."""

import multiprocessing
import os
import signal
import sys


def work(way):
    import torch

    import mock_devices.cuda  # noqa: F401

    torch.ones(1)
    os.write(1, f"{os.getpid()} {way}\n".encode())
    if way == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if way == "gave up":
        os._exit(1)
    if way == "raised":
        sys.exit(1)


def in_child(way, method="fork"):
    child = multiprocessing.get_context(method).Process(target=work, args=[way])
    child.start()
    child.join()


class Data:
    def __len__(self):
        return 100

    def __getitem__(self, index):
        if index == 0:
            work("loaded data")
        return index


if __name__ == "__main__":
    in_child("imported PyTorch after the fork")
    work("returned")
    for way in ("forked", "raised", "killed", "gave up"):
        in_child(way)
    in_child("spawned", "spawn")
    if not os.fork():
        work("left through os._exit")
        os._exit(0)
    os.wait()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(work, ["was in a pool"])
        pool.apply_async(signal.pause)

    from torch.utils.data import DataLoader

    batches = iter(DataLoader(Data(), num_workers=1, collate_fn=len))
    next(batches)
