package dev.weir.sanitizer.check;

import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Adds the events about unwritten memory to a {@link RandomTrace}. They cause no error. */
final class RandomInitialization {
  private RandomInitialization() {}

  static List<TraceEvent> addTo(List<TraceEvent> trace, long seed) {
    var random = new SplittableRandom(~seed);
    if (random.nextBoolean()) {
      return trace;
    }
    var extended = new ArrayList<TraceEvent>();
    var allocated = new ArrayList<String>();
    for (TraceEvent event : trace) {
      if (event instanceof TraceEvent.Launch launch) {
        announce(launch.reads(), launch.writes(), random, extended);
      } else if (event instanceof TraceEvent.HostAccess access) {
        announce(access.reads(), access.writes(), random, extended);
      }
      extended.add(event);
      if (event instanceof TraceEvent.Alloc alloc && random.nextInt(4) > 0) {
        allocated.add(alloc.buffer());
        extended.add(new TraceEvent.Uninitialized(alloc.buffer(), Origin.NONE));
      } else if (!allocated.isEmpty() && random.nextInt(25) == 0) {
        String id = allocated.get(random.nextInt(allocated.size()));
        extended.add(
            random.nextBoolean()
                ? new TraceEvent.Initialized(id, Origin.NONE)
                : new TraceEvent.Uninitialized(id, Origin.NONE));
      }
    }
    return extended;
  }

  private static void announce(
      List<Access> reads, List<Access> writes, SplittableRandom random, List<TraceEvent> trace) {
    if (!reads.isEmpty() && random.nextBoolean()) {
      trace.add(new TraceEvent.WillRead(reads, false, Origin.NONE));
    }
    if (!writes.isEmpty() && random.nextInt(4) == 0) {
      trace.add(new TraceEvent.WillRead(writes, true, Origin.NONE));
    }
  }
}
