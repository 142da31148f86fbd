package dev.weir.runtime.tracing;

/**
 * The rows of a two-dimensional access, counted from its first byte.
 *
 * @param pitch the bytes from the start of one row to the start of the next, at least {@code
 *     rowBytes}
 */
public record RowLayout(long rowBytes, long pitch, long rows) {}
