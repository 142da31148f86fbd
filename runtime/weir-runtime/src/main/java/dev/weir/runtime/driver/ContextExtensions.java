package dev.weir.runtime.driver;

import dev.weir.runtime.spi.Context;
import dev.weir.trace.TraceEvent;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What a wrapper of a {@link Context} needs from the runtime beyond the calls of the SPI. A wrapper
 * implements this beside {@code Context}, so the runtime need not know which wrappers exist. A
 * driver's own context has no extensions.
 */
public interface ContextExtensions {
  /** Changes nothing. */
  ContextExtensions NONE = new ContextExtensions() {};

  /** The extensions of a context, or {@link #NONE}. */
  static ContextExtensions of(Context context) {
    return context instanceof ContextExtensions extensions ? extensions : NONE;
  }

  /** The byte that every new buffer must be filled with, if there is one. */
  default @Nullable Byte poison() {
    return null;
  }

  /** Receives each trace event. A command's event comes just before the command is enqueued. */
  default void onTraceEvent(TraceEvent event) {}

  /** Runs at the end of each call, after the device's lock is released. It may block. */
  default void afterCall() {}

  /** Answers the program's query of a stream or an event. The device's lock is not held. */
  default boolean query(BooleanSupplier isComplete) {
    return isComplete.getAsBoolean();
  }

  /**
   * Runs the program's wait with a timeout. The device's lock is not held. Within it, {@link
   * #afterCall} must stop blocking once {@code isOver} holds.
   */
  default boolean timedWait(BooleanSupplier isOver, BooleanSupplier wait) {
    return wait.getAsBoolean();
  }
}
