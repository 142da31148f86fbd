package dev.weir.trace;

import dev.weir.trace.process.ProcessTrace;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * A registry of listeners, and the one timeline on which they receive a program's events.
 *
 * {@snippet :
 * try (var _ = tracer.subscribe("waits", TraceEvent.EventWait.class, System.out::println)) {
 *   runModel();
 * }
 * }
 *
 * <p>Any thread may subscribe, unsubscribe and emit. Listeners run on the emitting thread, one at a
 * time, in the order in which they subscribed, and all see events in the same order; so a listener
 * needs no lock of its own, and should be quick. One that throws is logged by name on the {@code
 * dev.weir.trace} logger and stays subscribed; the emitter and the other listeners go on.
 */
public final class Tracer {
  private final ReentrantLock timeline = new ReentrantLock();
  private final Queue<TraceEvent> backlog = new ArrayDeque<>();
  private volatile Listener<?>[] listeners = {};
  private long emitted;

  /** Makes a tracer with no listener. */
  public Tracer() {}

  /**
   * This process's own, which devices use unless they are handed another, and which {@code weir
   * run} listens to. It emits {@link TraceEvent.Exit} when the JVM shuts down other than by a
   * signal.
   */
  public static Tracer ofProcess() {
    return ProcessTrace.tracer();
  }

  /**
   * Subscribes to one type of event, to a family such as {@link TraceEvent.Sync}, or with {@code
   * TraceEvent.class} to all.
   *
   * @param name what to call the listener when it fails; several may share a name
   */
  public <E extends TraceEvent> Subscription subscribe(
      String name, Class<E> type, Consumer<? super E> action) {
    var listener =
        new Listener<E>(
            Objects.requireNonNull(name, "name"),
            Objects.requireNonNull(type, "type"),
            Objects.requireNonNull(action, "action"));
    timeline.lock();
    try {
      Listener<?>[] more = Arrays.copyOf(listeners, listeners.length + 1);
      more[more.length - 1] = listener;
      listeners = more;
    } finally {
      timeline.unlock();
    }
    return listener;
  }

  /** Whether anyone listens. A producer asks first, so that it builds no event for nobody. */
  public boolean isActive() {
    return listeners.length > 0;
  }

  /** Whether the current thread is inside one of this tracer's listeners. */
  public boolean isInListener() {
    return timeline.isHeldByCurrentThread();
  }

  /**
   * Delivers an event. One emitted by a listener is delivered after the event in hand.
   *
   * @return its number among this tracer's events, from 1
   */
  public long emit(TraceEvent event) {
    Objects.requireNonNull(event, "event");
    if (isInListener()) {
      backlog.add(event);
      return ++emitted;
    }
    timeline.lock();
    try {
      long number = ++emitted;
      for (TraceEvent next = event; next != null; next = backlog.poll()) {
        for (Listener<?> listener : listeners) {
          listener.deliver(next);
        }
      }
      return number;
    } finally {
      timeline.unlock();
    }
  }

  /** Its mutable fields are guarded by the timeline's lock. */
  private final class Listener<E extends TraceEvent> implements Subscription {
    private final String name;
    private final Class<E> type;
    private final Consumer<? super E> action;
    private boolean closed;
    private long failures;

    Listener(String name, Class<E> type, Consumer<? super E> action) {
      this.name = name;
      this.type = type;
      this.action = action;
    }

    void deliver(TraceEvent event) {
      if (closed || !type.isInstance(event)) {
        return;
      }
      try {
        action.accept(type.cast(event));
      } catch (Throwable failure) {
        log(event, failure);
      }
    }

    /** Logs failures 1, 2, 4, 8 and so on, so that one that always fails floods nothing. */
    private void log(TraceEvent event, Throwable failure) {
      if (Long.bitCount(++failures) == 1) {
        String message =
            "trace listener `%s` failed on %s (failure %s)"
                .formatted(name, event.getClass().getSimpleName(), failures);
        try {
          if (event instanceof TraceEvent.Exit) {
            // The JDK's logging has a shutdown hook of its own, and may be gone by now.
            System.err.println("WARNING: " + message + ": " + failure);
          } else {
            System.getLogger("dev.weir.trace").log(Level.WARNING, message, failure);
          }
        } catch (Throwable _) {
          System.err.println("WARNING: " + message + ": " + failure.getClass().getName());
        }
      }
    }

    @Override
    public void close() {
      timeline.lock();
      try {
        closed = true;
        listeners =
            Arrays.stream(listeners).filter(each -> !each.closed).toArray(Listener<?>[]::new);
      } finally {
        timeline.unlock();
      }
    }
  }
}
