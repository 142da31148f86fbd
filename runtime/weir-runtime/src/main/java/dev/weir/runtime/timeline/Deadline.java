package dev.weir.runtime.timeline;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** When a wait of the host gives up: after a time, or when its thread is interrupted. Immutable. */
public final class Deadline {
  /** For a wait that neither time nor an interrupt ends. */
  public static final Deadline NONE = new Deadline(0, Long.MAX_VALUE);

  private final long startNanos;
  private final long timeoutNanos;

  private Deadline(long startNanos, long timeoutNanos) {
    this.startNanos = startNanos;
    this.timeoutNanos = timeoutNanos;
  }

  /** A deadline that counts from now. A negative timeout counts as zero. */
  public static Deadline after(Duration timeout) {
    long nanos = TimeUnit.NANOSECONDS.convert(Objects.requireNonNull(timeout, "timeout"));
    return new Deadline(System.nanoTime(), Math.max(0, nanos));
  }

  /** Whether the current thread must stop waiting. Its interrupt status stays as it is. */
  public boolean isOver() {
    return isTimed() && (remainingNanos() <= 0 || Thread.currentThread().isInterrupted());
  }

  /** Whether it is not {@link #NONE}. */
  public boolean isTimed() {
    return this != NONE;
  }

  long remainingNanos() {
    return isTimed() ? timeoutNanos - (System.nanoTime() - startNanos) : Long.MAX_VALUE;
  }

  /** A deadline with the same start, whose timeout is no less than {@code nanos}. */
  Deadline atLeast(long nanos) {
    return timeoutNanos >= nanos ? this : new Deadline(startNanos, nanos);
  }
}
