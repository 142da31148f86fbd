package dev.weir.run.opencl;

import dev.weir.run.direction.Directions;
import dev.weir.run.site.Binaries;

/** What the translators of one run's processes share. Safe for many threads. */
record RunContext(
    Directions directions,
    BlockingWrites blockingWrites,
    Binaries binaries,
    Observations observations) {
  RunContext(Directions directions, BlockingWrites blockingWrites) {
    this(directions, blockingWrites, new Binaries(), new Observations());
  }
}
