package dev.weir.runtime;

import dev.weir.runtime.device.BufferDispatcher;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.tensor.DataType;

/**
 * Device memory, which only commands on its device's streams can access. {@link Buffer} describes
 * its owner, its threads and its close.
 */
public final class DeviceBuffer extends Buffer {
  DeviceBuffer(BufferDispatcher buffers, BufferAllocation allocation, DataType type, long length) {
    super(buffers, allocation, type, length);
  }

  private DeviceBuffer(DeviceBuffer parent, long offset, long length) {
    super(parent, offset, length);
  }

  private DeviceBuffer(DeviceBuffer parent, DataType type) {
    super(parent, type);
  }

  @Override
  public DeviceBuffer as(DataType type) {
    return new DeviceBuffer(this, type);
  }

  @Override
  public DeviceBuffer slice(long offset, long length) {
    return new DeviceBuffer(this, offset, length);
  }

  /**
   * Declares that a stream uses this buffer. After a {@link Stream#free} on another stream, the
   * memory is then not reused until this stream has finished the work that was enqueued on it
   * before the free. On a slice it applies to the whole buffer. On a freed buffer it does nothing.
   */
  public void recordStream(Stream stream) {
    buffers.recordStream(allocation, stream.state, true);
  }

  /** Undoes {@link #recordStream}, for when a wait orders that stream's use before the free. */
  public void eraseStream(Stream stream) {
    buffers.recordStream(allocation, stream.state, false);
  }
}
