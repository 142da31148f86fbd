package dev.weir.run.opencl;

/** What a pointer points at. */
record Place(MemoryObject object, long offset) {}
