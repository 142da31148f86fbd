package dev.weir.runtime.memory;

import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** Someone else's memory. They may free it as soon as the buffer is closed, so closing waits. */
record WrappedStore(Memory memory, PendingWork users, HostWaiter waiter) implements BackingStore {
  @Override
  public long offset() {
    return 0;
  }

  @Override
  public OptionalLong address() {
    return memory.address();
  }

  @Override
  public MemorySegment nativeHandle(long bytes) {
    return memory.nativeHandle();
  }

  @Override
  public void release() {
    try (memory) {
      waiter.drain(users);
    }
  }
}
