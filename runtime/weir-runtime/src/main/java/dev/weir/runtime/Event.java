package dev.weir.runtime;

import dev.weir.runtime.device.EventDispatcher;
import dev.weir.runtime.stream.EventState;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;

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
