package dev.weir.base.process;

import java.util.Set;

/** Registers shutdown hooks that run when the JVM exits normally, and not when a signal ends it. */
public final class ExitHook {
  private static final Set<String> SIGNAL_THREADS =
      Set.of("SIGTERM handler", "SIGINT handler", "SIGHUP handler");

  private ExitHook() {}

  /** Whether the JVM has begun to run its shutdown hooks. */
  public static boolean isShuttingDown() {
    try {
      Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
      return false;
    } catch (IllegalStateException _) {
      return true;
    }
  }

  /**
   * Runs an action at a normal exit. The JVM runs its hooks on SIGTERM too, and only the name of
   * its signal-handler thread distinguishes the two cases.
   */
  public static void unlessSignalled(String name, Runnable action) {
    Runnable hook =
        () -> {
          if (Thread.getAllStackTraces().keySet().stream()
              .map(Thread::getName)
              .noneMatch(SIGNAL_THREADS::contains)) {
            action.run();
          }
        };
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(hook, name));
    } catch (IllegalStateException _) {
      // The JVM is already shutting down, so what the action would finish stays unfinished.
    }
  }
}
