package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Gives pending work a little time when the JVM exits. A platform that is still compiling or
 * running a kernel while the process runs its destructors can crash it.
 */
final class ExitDrain {
  private static final Duration GRACE = Duration.ofSeconds(3);

  private static final Map<Object, Queue> OPEN = new HashMap<>();

  private record Queue(ClContext context, long handle) {}

  static {
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(ExitDrain::drain, "weir-opencl-exit"));
    } catch (IllegalStateException _) {
      // The JVM is exiting already, and the hook that opened this device will wait for its own
      // work.
    }
  }

  private ExitDrain() {}

  static synchronized void add(Object owner, ClContext context, long handle) {
    OPEN.put(owner, new Queue(context, handle));
  }

  static synchronized void remove(Object owner) {
    OPEN.remove(owner);
  }

  private static synchronized void drain() {
    long deadline = System.nanoTime() + GRACE.toNanos();
    for (Queue queue : OPEN.values()) {
      try (var end = new ClFence(queue.context, Cl.MARKER.enqueue(queue.handle, 0, 0))) {
        LaunchCalls.flush(queue.handle);
        var _ = end.await(deadline - System.nanoTime());
      } catch (DeviceException _) {
        // A queue that has failed runs nothing more.
      }
    }
  }
}
