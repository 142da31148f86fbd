package dev.weir.opencl;

import dev.weir.runtime.DeviceException;

/**
 * Checks allocations against a device's memory limits. OpenCL may allocate a buffer only at its
 * first use, which is too late for the memory pool to react to a failure.
 */
final class AllocationLimits {
  private final String deviceName;
  private final long largestAllocation;
  private final long globalBytes;

  // Guarded by this.
  private long reservedBytes;

  AllocationLimits(String deviceName, ClDevice device) {
    this.deviceName = deviceName;
    largestAllocation = device.largestAllocation();
    globalBytes = device.globalBytes();
  }

  /** Throws if one buffer cannot be this large. */
  void checkSize(long bytes) {
    if (bytes > largestAllocation) {
      throw new DeviceException(
          "device %s cannot allocate %s bytes, since its largest allocation has %s"
              .formatted(deviceName, bytes, largestAllocation));
    }
  }

  /** Counts a new device buffer, or throws if it does not fit. */
  synchronized void reserve(long bytes) {
    checkSize(bytes);
    if (bytes > globalBytes - reservedBytes) {
      throw new DeviceException(
          "device %s cannot allocate %s bytes: buffers hold %s, and it has %s"
              .formatted(deviceName, bytes, reservedBytes, globalBytes));
    }
    reservedBytes += bytes;
  }

  synchronized void release(long bytes) {
    reservedBytes -= bytes;
  }
}
