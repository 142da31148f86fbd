package dev.weir.runtime.stream;

import dev.weir.runtime.Priority;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.trace.StreamKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One of the driver's streams, and who holds it. Guarded by the device's gate. */
final class Physical {
  /** What streams must agree on to share one. */
  record Key(StreamKind kind, Priority priority, Set<String> flags) {
    static Key of(StreamOptions options) {
      return new Key(options.kind(), options.priority(), options.driverFlags());
    }
  }

  final int id;
  final Key key;
  final CommandQueue queue;
  final List<Lease> leases = new ArrayList<>(2);

  /** Someone else made it, so it is neither shared nor kept, and counts toward no limit. */
  final boolean foreign;

  boolean exclusive;

  /** The driver could not say whether its work is done, so it is not used again. */
  boolean broken;

  @Nullable Progress lastGiver;

  Physical(int id, Key key, CommandQueue queue, boolean foreign) {
    this.id = id;
    this.key = key;
    this.queue = queue;
    this.foreign = foreign;
  }

  long tasks() {
    long tasks = 0;
    for (Lease lease : leases) {
      tasks += lease.tasks;
    }
    return tasks;
  }

  /** Whether work of a destroyed stream is still on it, which may be stuck. */
  boolean isClogged() {
    return leases.stream().anyMatch(lease -> lease.lingering);
  }

  boolean isOpenTo(Lease.Holder holder) {
    return !exclusive
        && !broken
        && leases.stream().noneMatch(lease -> lease.holder.equals(holder) && lease.isStream());
  }
}
