package dev.weir.runtime.driver;

import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;

/** Copies between regions of {@link HostMemory}, on the calling thread. */
public final class HostCopies {
  private HostCopies() {}

  /** It also accepts a single row. */
  public static void copy(Command.Copy2D copy) {
    Region from = copy.from();
    Region to = copy.to();
    MemorySegment source = ((HostMemory) from.memory()).segment();
    MemorySegment target = ((HostMemory) to.memory()).segment();
    for (long row = 0; row < copy.rows(); row++) {
      MemorySegment.copy(
          source,
          from.offset() + row * copy.fromPitch(),
          target,
          to.offset() + row * copy.toPitch(),
          from.bytes());
    }
  }
}
