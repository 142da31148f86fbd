package dev.weir.trace;

/** A listener's registration with a {@link Tracer}. */
public interface Subscription extends AutoCloseable {
  /**
   * Unsubscribes. Waits for a call in progress on another thread, so that the listener is never
   * running, or called again, once this returns. Any thread may call it, any number of times.
   */
  @Override
  void close();
}
