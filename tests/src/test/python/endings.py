"""Children of multiprocessing use OpenCL, and end by os._exit with their objects alive."""

import multiprocessing

kept: list[object] = []


def work() -> None:
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    kept.append(cl.CommandQueue(context))


child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
