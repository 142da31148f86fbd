"""Interrupts training at many points, and then races in its last atexit handler."""

import atexit
import functools
import multiprocessing
import os
import signal
import sys
import time


@atexit.register
def race():
    written = torch.ones(8)
    with torch.cuda.stream(torch.cuda.Stream()):
        written.mul_(2)  # found: race
    torch.cuda.synchronize()


import torch  # noqa: E402

import mock_devices.cuda  # noqa: E402, F401


def stop(error, *_):
    raise error


def serve(ready):
    torch.ones(2)
    ready.set()
    signal.pause()


def start_daemon():
    context = multiprocessing.get_context("fork")
    ready = context.Event()
    daemon = context.Process(target=serve, args=[ready], daemon=True)
    daemon.start()
    ready.wait()
    return daemon


start_daemon()
killed = start_daemon()
os.kill(killed.pid, signal.SIGKILL)
killed.join()

model = torch.nn.Linear(4, 4)
handlers = [
    signal.default_int_handler,
    lambda *_: sys.exit(0),
    functools.partial(stop, TimeoutError),
]
for attempt in range(60):
    handler = handlers[attempt % 3]
    signal.signal(signal.SIGALRM, handler)
    assert signal.getsignal(signal.SIGALRM) is handler
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.002 + attempt * 0.0001)
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            model(torch.ones(2, 4)).relu().sum()
        print("lost")
    except (KeyboardInterrupt, SystemExit, TimeoutError):
        print("arrived")
