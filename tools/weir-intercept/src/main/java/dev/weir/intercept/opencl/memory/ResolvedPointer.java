package dev.weir.intercept.opencl.memory;

/** The object that an address lies in, and its offset there. */
public record ResolvedPointer(MemoryObject object, long offset) {}
