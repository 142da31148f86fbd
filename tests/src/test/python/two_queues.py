"""A race in PyOpenCL; with the argument `fixed`, its fix."""

import sys

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
first, second = cl.CommandQueue(context), cl.CommandQueue(context)
source = "kernel void add(global int *p, global int *q) { q[0] = p[0] + 1; }"
add = cl.Program(context, source).build().add
x, y, z = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4) for _ in range(3))
result = np.array([40], np.int32)
cl.enqueue_copy(first, x, result)
made = add(first, (1,), None, x, y)
add(second, (1,), None, x, z)
cl.enqueue_copy(second, result, y, wait_for=[made] if "fixed" in sys.argv else [])
first.finish()
print(result[0])
