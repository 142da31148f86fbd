package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Waits briefly for pending work when the JVM exits. A platform that is still compiling or running
 * a kernel while the process runs its destructors can crash it.
 */
final class ExitDrain {
  private static final Duration GRACE = Duration.ofSeconds(3);

  private static final Map<Object, OpenQueue> OPEN = new HashMap<>();

  private record OpenQueue(NativeContext context, long handle) {}

  static {
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(ExitDrain::drain, "weir-opencl-exit"));
    } catch (IllegalStateException _) {
      // The JVM is already exiting. The shutdown hook that opened this device waits for its work.
    }
  }

  private ExitDrain() {}

  static synchronized void add(Object owner, NativeContext context, long handle) {
    OPEN.put(owner, new OpenQueue(context, handle));
  }

  static synchronized void remove(Object owner) {
    OPEN.remove(owner);
  }

  private static synchronized void drain() {
    long deadline = System.nanoTime() + GRACE.toNanos();
    for (OpenQueue queue : OPEN.values()) {
      try (var end = new ClFence(queue.context, Cl.MARKER.enqueue(queue.handle, 0, 0))) {
        LaunchCalls.flush(queue.handle);
        var _ = end.await(deadline - System.nanoTime());
      } catch (DeviceException _) {
        // A queue that has failed runs nothing more.
      }
    }
  }
}
