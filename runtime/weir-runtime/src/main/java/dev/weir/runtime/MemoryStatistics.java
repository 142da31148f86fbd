package dev.weir.runtime;

/**
 * A {@link MemoryPool}'s books at one moment. A slab of values, or a block that a graph keeps,
 * counts as one live buffer.
 *
 * @param liveBytes what the open buffers asked for
 * @param cachedBytes what no open buffer or its padding takes up, though work may still use some
 * @param reservedBytes all that the pool holds of the driver's
 * @param allocations how many buffers it has ever given out
 * @param driverAllocations how often it has got memory from the driver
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
