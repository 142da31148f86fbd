/**
 * Splits the driver's allocations into blocks, and decides which stream may reuse a free block.
 * Start at {@link BlockPool}.
 */
package dev.weir.runtime.pool;
