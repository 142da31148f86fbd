package dev.weir.run.opencl;

import dev.weir.trace.Origin;

/** A call of the OpenCL function of this name, with the fields that {@code functions.c} lists. */
record Call(String name, Origin origin, Fields in) {}
