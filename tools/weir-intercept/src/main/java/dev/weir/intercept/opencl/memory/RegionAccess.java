package dev.weir.intercept.opencl.memory;

import dev.weir.intercept.translate.StridedRegion;

/**
 * A command's read or write of a region of a memory object.
 *
 * @param assumed whether the region or the access mode is a guess
 * @param viaHostPointer whether it is made through a host pointer, which a mapping permits
 */
public record RegionAccess(
    MemoryObject object,
    StridedRegion region,
    boolean write,
    boolean assumed,
    boolean viaHostPointer) {}
