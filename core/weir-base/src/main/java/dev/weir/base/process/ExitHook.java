package dev.weir.base.process;

import java.util.Set;

/** Tells a JVM that ends by itself from one that a signal ends. */
public final class ExitHook {
  private static final Set<String> SIGNAL_THREADS =
      Set.of("SIGTERM handler", "SIGINT handler", "SIGHUP handler");

  private ExitHook() {}

  /**
   * Hooks run on SIGTERM too, and only the name of the JVM's handler thread tells the two apart.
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
