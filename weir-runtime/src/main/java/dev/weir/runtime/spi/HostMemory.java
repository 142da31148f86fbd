package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;

/** An allocation that the host can reach too. */
public interface HostMemory extends Memory {
  /** Its bytes, for any thread. Once the memory is closed, touching them throws. */
  MemorySegment segment();
}
