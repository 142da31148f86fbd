package dev.weir.junit.suite;

import dev.weir.trace.TraceEvent;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/**
 * Remembers which tests enqueued one device's latest commands. A command's fault is reported later,
 * on a thread of the runtime's, and by then another test may be running.
 */
final class RecentLaunches {
  private static final int REMEMBERED = 4096;

  private record Launch(List<String> site, List<TestScope> callers) {}

  private final Deque<Launch> newestFirst = new ArrayDeque<>();

  void add(TraceEvent.Launch launch, List<TestScope> callers) {
    newestFirst.addFirst(new Launch(launch.origin().site(), callers));
    if (newestFirst.size() > REMEMBERED) {
      newestFirst.removeLast();
    }
  }

  /** The tests that may have enqueued the command whose fault this event is, if it is one. */
  @SuppressWarnings("ReferenceEquality") // The events of one call share one list.
  Optional<List<TestScope>> callersBehind(TraceEvent event) {
    if (!(event instanceof TraceEvent.Report || event instanceof TraceEvent.NonFinite)) {
      return Optional.empty();
    }
    return newestFirst.stream()
        .filter(launch -> launch.site == event.origin().site())
        .findFirst()
        .map(Launch::callers);
  }
}
