package dev.weir.base.process;

import java.util.Arrays;

/** Tells a shutdown hook how the program ended, which the JVM does not. */
public final class MainThreadOutcome {
  /** How a program ends. */
  public enum Ending {
    RETURNED,
    THREW,
    /** By {@code System.exit}, whose status cannot be seen, or before the watch began. */
    UNKNOWN
  }

  private volatile boolean watched;
  private volatile boolean threw;

  private MainThreadOutcome() {}

  /** Starts to watch the main thread. Its uncaught exception is still handled as before. */
  public static MainThreadOutcome watch() {
    var outcome = new MainThreadOutcome();
    Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals("main"))
        .forEach(outcome::watch);
    return outcome;
  }

  /** How the program has ended. Only a shutdown hook may ask. */
  public Ending ending() {
    if (threw) {
      return Ending.THREW;
    }
    boolean calledExit =
        Thread.getAllStackTraces().values().stream()
            .flatMap(Arrays::stream)
            .anyMatch(
                frame ->
                    frame.getClassName().equals("java.lang.Runtime")
                        && frame.getMethodName().equals("exit"));
    return watched && !calledExit ? Ending.RETURNED : Ending.UNKNOWN;
  }

  private void watch(Thread main) {
    Thread.UncaughtExceptionHandler previous = main.getUncaughtExceptionHandler();
    if (previous != null) {
      watched = true;
      main.setUncaughtExceptionHandler(
          (thread, failure) -> {
            threw = true;
            previous.uncaughtException(thread, failure);
          });
    }
  }
}
