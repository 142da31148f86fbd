package dev.weir.base.process;

import java.util.Set;

/** Registers shutdown hooks that run when the JVM exits normally, and not when a signal ends it. */
public final class ExitHook {
  private static final Set<String> SIGNAL_THREADS =
      Set.of("SIGTERM handler", "SIGINT handler", "SIGHUP handler");

  private ExitHook() {}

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
