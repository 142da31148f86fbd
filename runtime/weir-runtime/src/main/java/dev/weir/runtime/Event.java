package dev.weir.runtime;

import dev.weir.runtime.device.EventDispatcher;
import dev.weir.runtime.stream.EventState;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A point in a stream. It stands for all the work that had been enqueued on that stream when the
 * event was last recorded. An event that was never recorded stands for no work, and so is complete.
 *
 * <p>An event from {@link Owner#event} lives until it or its owner is closed. One from {@link
 * Stream#record()} needs no closing: it is released when it is garbage collected, or when its
 * stream's owner is closed. Any thread may use an event. Only {@link #synchronize} and {@link
 * #elapsedSince} wait for the device.
 */
public final class Event implements AutoCloseable {
  final EventState state;
  private final EventDispatcher events;

  Event(EventDispatcher events, EventState state) {
    this.events = events;
    this.state = state;
  }

  /** Its name in findings. */
  public String name() {
    return state.id();
  }

  /**
   * Whether its work is complete. A true answer counts as a synchronization.
   *
   * @throws DeviceException if that work failed
   */
  public boolean query() {
    try {
      return events.query(state);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Waits for its work. An interrupt does not end the wait, and the interrupt status stays set.
   *
   * @throws DeviceException if that work failed
   */
  public void synchronize() {
    try {
      events.synchronize(state);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Waits for its work, but no longer than a timeout, and returns whether that work is complete.
   * Only a true answer counts as a synchronization. After a false answer or an interrupt, the work
   * goes on, and may still use its buffers.
   *
   * @param timeout if it is zero or negative, the call does not wait for unfinished work
   * @throws InterruptedException if the thread is interrupted before or during the wait. Its
   *     interrupt status is then cleared
   * @throws DeviceException if that work failed
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    try {
      return events.synchronize(state, timeout);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * A future for the work that it stands for now. It does not block. Recording or closing the event
   * afterwards does not change the future.
   *
   * {@snippet :
   * stream.copy(logits, result);
   * return stream.record().completion().thenApply(_ -> result.toFloatArray());
   * }
   *
   * <p>The future always ends. It fails with a {@link DeviceException} if the work fails or is
   * aborted, or if a wrapped event is closed before it is complete. Cancelling or completing the
   * future does not affect the work.
   *
   * <p>Dependent actions run on one of the runtime's daemon threads, or on a thread that calls the
   * future. They may call the device and may block, which delays no stream and no other future.
   * Closing a model or a device does not wait for them, so join them first if they use its buffers.
   *
   * <p>It counts as a synchronization when the program learns through it that the work is complete:
   * by {@code join}, {@code get}, a query such as {@code isDone}, or a dependent stage. It does not
   * count if it is ignored, cancelled or timed out.
   *
   * @throws IllegalStateException if the event is closed or was last recorded in a graph's capture,
   *     or during a capture
   */
  public CompletableFuture<Void> completion() {
    try {
      return events.completion(state);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Waits for both events, which must be recorded, and returns the device's time between them. */
  public Duration elapsedSince(Event start) {
    try {
      return Duration.ofNanos(events.nanosBetween(start.state, state));
    } finally {
      Reference.reachabilityFence(start);
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Its latest recording's handle in the vendor's API, valid until it is recorded again or closed.
   */
  public MemorySegment nativeHandle() {
    return state.nativeHandle();
  }

  /**
   * Releases it without waiting. Waits that are already enqueued stay. Closing again does nothing.
   */
  @Override
  public void close() {
    events.close(state);
  }

  @Override
  public String toString() {
    return state.toString();
  }
}
