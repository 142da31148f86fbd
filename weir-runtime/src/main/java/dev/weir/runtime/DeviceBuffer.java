package dev.weir.runtime;

import dev.weir.tensor.DataType;

/** Memory that only commands on its device's streams can reach. */
public final class DeviceBuffer extends Buffer {
  DeviceBuffer(Allocation allocation, DataType type, long start, long length, boolean owner) {
    super(allocation, type, start, length, owner);
  }

  @Override
  public DeviceBuffer slice(long offset, long length) {
    return new DeviceBuffer(allocation, type(), sliceStart(offset, length), length, false);
  }
}
