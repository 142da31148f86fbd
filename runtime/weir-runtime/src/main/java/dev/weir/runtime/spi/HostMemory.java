package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;

/** An allocation that the host can access too. */
public interface HostMemory extends Memory {
  /** Its bytes, which any thread may access. After the memory is closed, an access throws. */
  MemorySegment segment();

  /** Repeats a pattern in host memory, by writing it once and then doubling what is written. */
  static void fill(MemorySegment bytes, byte[] pattern) {
    long size = bytes.byteSize();
    if (size > 0) {
      bytes.copyFrom(MemorySegment.ofArray(pattern));
    }
    for (long filled = pattern.length; filled < size; filled *= 2) {
      MemorySegment.copy(bytes, 0, bytes, filled, Math.min(filled, size - filled));
    }
  }
}
