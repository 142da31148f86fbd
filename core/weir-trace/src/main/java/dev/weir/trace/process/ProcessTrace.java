package dev.weir.trace.process;

import dev.weir.base.process.ExitHook;
import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import dev.weir.trace.producer.TraceProducer;
import org.jspecify.annotations.Nullable;

/**
 * Holds the process-wide tracer, which devices use unless they are opened with another. Under
 * {@code weir run} it starts with one listener, which sends every event to Weir. Otherwise it
 * starts with none.
 */
public final class ProcessTrace {
  /** The environment variable that names the Unix socket on which {@code weir run} listens. */
  public static final String SOCKET_VARIABLE = "WEIR_TRACE_SOCKET";

  /** The environment variable that names the run's directory. */
  public static final String RUN_VARIABLE = "WEIR_RUN_DIR";

  /** The environment variable that holds the process id of {@code weir run}. */
  public static final String LAUNCHER_VARIABLE = "WEIR_LAUNCHER_PID";

  /** The environment variable that tells apart the jobs of several ranks within one run. */
  public static final String JOB_VARIABLE = "WEIR_JOB_ID";

  private static final long EXIT_WAIT_MILLIS = 5000;

  private static final String SOCKET = System.getenv().getOrDefault(SOCKET_VARIABLE, "");
  private static final Tracer TRACER = start(SOCKET);

  private static @Nullable DeviceObserver observer;
  private static boolean hasUnobservedDevices;

  private ProcessTrace() {}

  /**
   * The tracer. It emits {@link TraceEvent.Exit} when the JVM shuts down other than by a signal.
   */
  public static Tracer tracer() {
    return TRACER;
  }

  /**
   * Sets the observer of the devices that are opened on the process-wide tracer from now on.
   *
   * @return whether it is in time for all of them
   */
  public static synchronized boolean observeDevices(DeviceObserver newObserver) {
    observer = newObserver;
    return !hasUnobservedDevices;
  }

  /** Where a new device sends its events. See {@link DeviceObserver#deviceOpened}. */
  public static DeviceObserver.Sink sinkOfNewDevice(Tracer tracer, Runnable restartIds) {
    DeviceObserver current = tracer == TRACER ? observerOfNewDevice() : null;
    return current == null ? tracer::emit : current.deviceOpened(restartIds);
  }

  private static synchronized @Nullable DeviceObserver observerOfNewDevice() {
    hasUnobservedDevices |= observer == null;
    return observer;
  }

  /**
   * The line of the stored trace that holds an event, from the number that {@link Tracer#emit}
   * returned. It is 0 if the tracer's events are not stored.
   */
  public static long lineOf(Tracer tracer, long number) {
    return tracer == TRACER && !SOCKET.isEmpty() ? number + 1 : 0;
  }

  /**
   * Whether {@code weir run} started this very process, and not a script or a launcher around it.
   */
  public static boolean isStartedByWeir() {
    String launcher = System.getenv().getOrDefault(LAUNCHER_VARIABLE, "");
    return ProcessHandle.current()
        .parent()
        .filter(parent -> launcher.equals(Long.toString(parent.pid())))
        .isPresent();
  }

  private static Tracer start(String socket) {
    var tracer = new Tracer();
    if (!socket.isEmpty()) {
      var header =
          new TraceEvent.Header(
              TraceEvent.VERSION,
              TraceProducer.JAVA.source(),
              LauncherEnvironment.rank(System.getenv()),
              ProcessHandle.current().pid(),
              Origin.NONE);
      TraceSender.connect(socket, System.getenv().getOrDefault(RUN_VARIABLE, ""), header)
          .ifPresent(sender -> tracer.subscribe("weir run", TraceEvent.class, sender));
    }
    ExitHook.unlessSignalled("weir-exit", () -> exit(tracer));
    return tracer;
  }

  private static void exit(Tracer tracer) {
    if (tracer.isActive()) {
      // A listener that called System.exit still holds the tracer's lock, and must not keep the JVM
      // from exiting.
      var emitter =
          Thread.ofPlatform().daemon().start(() -> tracer.emit(new TraceEvent.Exit(Origin.NONE)));
      try {
        emitter.join(EXIT_WAIT_MILLIS);
      } catch (InterruptedException _) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
