/**
 * Copies tensors from a device to a dump in stream order, with their provenance. Start at {@link
 * DeviceDumper}.
 */
package dev.weir.runtime.dump;
