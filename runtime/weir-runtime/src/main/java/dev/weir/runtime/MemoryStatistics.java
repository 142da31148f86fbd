package dev.weir.runtime;

/**
 * A snapshot of a {@link MemoryPool}'s statistics. A slab of values, or a block that a graph keeps,
 * counts as one live buffer.
 *
 * @param liveBytes the total size of the open buffers
 * @param cachedBytes the bytes that no open buffer or its padding occupies, though pending work may
 *     still use some
 * @param reservedBytes all the memory that the pool holds from the driver
 * @param allocations how many buffers it has allocated in all
 * @param driverAllocations how many times it has allocated memory from the driver
 */
public record MemoryStatistics(
    long liveBytes,
    long liveBuffers,
    long cachedBytes,
    long reservedBytes,
    long peakLiveBytes,
    long peakReservedBytes,
    long allocations,
    long driverAllocations) {}
