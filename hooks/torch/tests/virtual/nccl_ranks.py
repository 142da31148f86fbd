"""Calls the virtual library's NCCL through ctypes, from forked ranks and without PyTorch."""

import ctypes
import multiprocessing
import os
import time
import traceback
from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np

SUM, PRODUCT, MAX, MIN, AVERAGE = range(5)
INVALID_ARGUMENT, INVALID_USAGE, REMOTE_ERROR = 4, 5, 6
NOT_READY = 600
TYPES = "int8 uint8 int32 uint32 int64 uint64 float16 float32 float64 bfloat16 e4m3 e5m2".split()  # noqa: SIM905
FLOAT32 = TYPES.index("float32")
DEADLINE_SECONDS = 120


class UniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_byte * 128)]


class CallError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code


class Library:
    """Each attribute is a function that takes numpy arrays for buffers, and raises CallError."""

    def __init__(self, file):
        os.environ.update(WEIR_VIRTUAL_GPUS="4", WEIR_VIRTUAL_GPU_MEMORY=str(1 << 30))
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        self.raw = ctypes.CDLL(str(file))
        self.raw.ncclGetLastError.restype = ctypes.c_char_p

    def __getattr__(self, name):
        def call(*arguments):
            passed = (each.ctypes if isinstance(each, np.ndarray) else each for each in arguments)
            if code := getattr(self.raw, name)(*passed):
                raise CallError(code, self.last_error())

        return call

    def last_error(self):
        return self.raw.ncclGetLastError(None).decode()

    def new(self, function, *arguments, kind=c_void_p):
        """Calls a function whose first argument receives its result."""
        result = kind()
        getattr(self, function)(byref(result), *arguments)
        return result

    def new_stream(self):
        non_blocking = 1
        return self.new("cudaStreamCreateWithFlags", non_blocking)


class Rank:
    """One communicator, and a stream for it."""

    def __init__(self, library, comm, barrier=None):
        self.library, self.comm, self.barrier = library, comm, barrier
        self.rank, self.size = self.query("ncclCommUserRank"), self.query("ncclCommCount")
        self.stream = library.new_stream()

    def query(self, function):
        answer = c_int()
        getattr(self.library, function)(self.comm, byref(answer))
        return answer.value

    def issue(self, name, buffers, count, *options, data_type=FLOAT32, stream=None):
        arguments = *buffers, c_size_t(count), data_type, *options, self.comm, stream or self.stream
        getattr(self.library, f"nccl{name}")(*arguments)

    def all_reduce(self, values, op=SUM, **options):
        self.issue("AllReduce", (values, values), values.size, op, **options)

    def send(self, values, peer, **options):
        self.issue("Send", (values,), values.size, peer, **options)

    def receive(self, values, peer, **options):
        self.issue("Recv", (values,), values.size, peer, **options)

    def synchronize(self):
        self.library.cudaDeviceSynchronize()

    def is_pending(self, stream=None):
        return self.library.raw.cudaStreamQuery(stream or self.stream) == NOT_READY

    def await_failure(self):
        """Returns the asynchronous error and its message."""
        while not (code := self.query("ncclCommGetAsyncError")):
            time.sleep(0.001)
        return code, self.library.last_error()

    def abort(self):
        self.library.ncclCommAbort(self.comm)
        self.synchronize()


def run_processes(file, count, body, killed=()):
    """Calls `body(library, index, unique_id, barrier)` in each process, and raises what they do."""
    context = multiprocessing.get_context("fork")
    ids, failures, barrier = context.SimpleQueue(), context.SimpleQueue(), context.Barrier(count)

    def process_main(index):
        try:
            library = Library(file)
            if index == 0:
                for each in [bytes(library.new("ncclGetUniqueId", kind=UniqueId))] * count:
                    ids.put(each)
            body(library, index, UniqueId.from_buffer_copy(ids.get()), barrier)
        except BaseException:
            failures.put(f"process {index}: {traceback.format_exc()[-3000:]}")
            barrier.abort()

    processes = [context.Process(target=process_main, args=(index,)) for index in range(count)]
    for process in processes:
        process.start()
    deadline = time.monotonic() + DEADLINE_SECONDS
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()
    messages = list(iter(lambda: None if failures.empty() else failures.get(), None))
    assert not messages, "\n".join(messages)
    assert [each.exitcode for each in processes] == [-9 * (i in killed) for i in range(count)]


def run_ranks(file, size, body, killed=()):
    """Calls `body(rank)` in a process for each rank of one communicator."""

    def join(library, index, unique_id, barrier):
        body(Rank(library, library.new("ncclCommInitRank", size, unique_id, index), barrier))

    run_processes(file, size, join, killed)
