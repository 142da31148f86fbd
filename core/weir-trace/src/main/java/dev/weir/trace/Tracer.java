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
 * Delivers a program's trace events to its listeners, in one order for all threads.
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
  private final ReentrantLock deliveryLock = new ReentrantLock();
  private final Queue<TraceEvent> reentrantEvents = new ArrayDeque<>();
  private volatile RegisteredListener<?>[] listeners = {};
  private long emitted;

  /** Creates a tracer with no listener. */
  public Tracer() {}

  /**
   * The process-wide tracer. Devices use it unless they are opened with another, and {@code weir
   * run} listens to it. It emits {@link TraceEvent.Exit} when the JVM shuts down other than by a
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
        new RegisteredListener<E>(
            Objects.requireNonNull(name, "name"),
            Objects.requireNonNull(type, "type"),
            Objects.requireNonNull(action, "action"));
    deliveryLock.lock();
    try {
      RegisteredListener<?>[] more = Arrays.copyOf(listeners, listeners.length + 1);
      more[more.length - 1] = listener;
      listeners = more;
    } finally {
      deliveryLock.unlock();
    }
    return listener;
  }

  /**
   * Whether it has a listener. A producer checks this first, to avoid building events that nobody
   * receives.
   */
  public boolean isActive() {
    return listeners.length > 0;
  }

  /** Whether the current thread is inside one of this tracer's listeners. */
  public boolean isInListener() {
    return deliveryLock.isHeldByCurrentThread();
  }

  /**
   * Delivers an event. An event that a listener emits is delivered after the current one.
   *
   * @return its number among this tracer's events, from 1
   */
  public long emit(TraceEvent event) {
    Objects.requireNonNull(event, "event");
    if (isInListener()) {
      reentrantEvents.add(event);
      return ++emitted;
    }
    deliveryLock.lock();
    try {
      long number = ++emitted;
      for (TraceEvent next = event; next != null; next = reentrantEvents.poll()) {
        for (RegisteredListener<?> listener : listeners) {
          listener.deliver(next);
        }
      }
      return number;
    } finally {
      deliveryLock.unlock();
    }
  }

  /** A listener and its failure count. The mutable fields are guarded by the delivery lock. */
  private final class RegisteredListener<E extends TraceEvent> implements Subscription {
    private final String name;
    private final Class<E> type;
    private final Consumer<? super E> action;
    private boolean closed;
    private long failures;

    RegisteredListener(String name, Class<E> type, Consumer<? super E> action) {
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

    /**
     * Logs failures 1, 2, 4, 8 and so on, so that a listener that always fails does not flood the
     * log.
     */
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
      deliveryLock.lock();
      try {
        closed = true;
        listeners =
            Arrays.stream(listeners)
                .filter(each -> !each.closed)
                .toArray(RegisteredListener<?>[]::new);
      } finally {
        deliveryLock.unlock();
      }
    }
  }
}
