package dev.weir.intercept.opencl;

/**
 * A process that used OpenCL, and some or all of whose calls were not recorded.
 *
 * @param byLoader its loader is the cause, so the layer never started
 */
public record Untraced(long pid, String reason, boolean byLoader) {}
