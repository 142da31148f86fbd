package dev.weir.trace.process;

import dev.weir.trace.TraceEvent;

/**
 * Stands between the process-wide tracer and the devices that use it. Unlike a listener, it knows
 * which device an event is of, and can emit another event before it.
 */
public interface DeviceObserver {
  /** Takes the events of one device, from any thread. */
  @FunctionalInterface
  interface Sink {
    /** Passes an event on to the tracer, and returns the number that the tracer gave it. */
    long emit(TraceEvent event);

    /** Notes that the device has closed. */
    default void close() {}
  }

  /**
   * Called on the thread that opens a device, before the device's first event.
   *
   * @param restartIds lets names that earlier devices used be ids again. It may be run only during
   *     this call, and only if no other device is open
   */
  Sink deviceOpened(Runnable restartIds);
}
