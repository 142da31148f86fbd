package dev.weir.runtime;

import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * What callbacks may have told the program: that the work before them is complete.
 *
 * <p>Nothing shows whether one did. Tracing each as a sync would let a callback that only logs hide
 * a missing wait between two streams; tracing none would accuse a program that waits on its own
 * latch and then reads its result. So the news is held, and becomes a sync only when the host next
 * touches a buffer that a stream has used. All devices that share a tracer share one of these.
 */
final class Hearsay {
  /** Older news becomes a sync at once, so that a program which never reads holds no more. */
  private static final int MOST_HELD = 1_024;

  private record News(String event, Origin origin) {}

  private final Queue<News> held = new ArrayDeque<>();

  /** A callback has shown that what this event stands for is complete. */
  synchronized void hear(String event, Origin origin, Tracer tracer) {
    held.add(new News(event, origin));
    if (held.size() > MOST_HELD) {
      believe(held.remove(), tracer);
    }
  }

  /** The host is about to act as if it had heard. */
  synchronized void believeAll(Tracer tracer) {
    while (!held.isEmpty()) {
      believe(held.remove(), tracer);
    }
  }

  private static void believe(News news, Tracer tracer) {
    Origin origin = Recorder.now(news.origin.site());
    tracer.emit(new TraceEvent.EventSync(news.event, origin));
    tracer.emit(new TraceEvent.EventDestroy(news.event, origin));
  }
}
