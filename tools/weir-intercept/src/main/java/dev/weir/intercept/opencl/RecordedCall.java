package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;

/** A call of the OpenCL function of this name, with the fields that {@code functions.c} lists. */
record RecordedCall(String name, Origin origin, RecordReader in) {}
