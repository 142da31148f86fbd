package dev.weir.intercept.opencl;

/** What a pointer points at. */
record ResolvedPointer(MemoryObject object, long offset) {}
