package dev.weir.runtime;

import dev.weir.tensor.DataType;
import org.jspecify.annotations.Nullable;

/** Memory that only commands on its device's streams can reach. */
public final class DeviceBuffer extends Buffer {
  DeviceBuffer(
      Allocation allocation, DataType type, long start, long length, @Nullable Buffer parent) {
    super(allocation, type, start, length, parent);
  }

  @Override
  public DeviceBuffer slice(long offset, long length) {
    return new DeviceBuffer(allocation, type(), sliceStart(offset, length), length, this);
  }

  /**
   * Says that a stream uses this buffer, so that a {@link Stream#free} on another does not let the
   * memory be reused before this one has done what it has been given by then. On a slice it stands
   * for the whole buffer; on a freed buffer it does nothing.
   */
  public void recordStream(Stream stream) {
    allocation.core.requireOwn(stream.lane.core, stream);
    allocation.recordStream(stream.lane, true);
  }

  /** Undoes {@link #recordStream}, once that stream's use is ordered before the free by a wait. */
  public void eraseStream(Stream stream) {
    allocation.core.requireOwn(stream.lane.core, stream);
    allocation.recordStream(stream.lane, false);
  }
}
