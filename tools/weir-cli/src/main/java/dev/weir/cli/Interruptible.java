package dev.weir.cli;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** Work that Ctrl-C cuts short, and that still reports its results afterwards. */
@FunctionalInterface
interface Interruptible {
  int exitCode() throws IOException;

  /**
   * On Ctrl-C the JVM runs a shutdown hook, which calls {@code stop} and holds the JVM open until
   * the work has ended.
   */
  static int run(Runnable stop, Interruptible work) throws IOException {
    var exit = new CompletableFuture<Integer>();
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  if (!exit.isDone()) {
                    stop.run();
                    Runtime.getRuntime().halt(exit.join());
                  }
                }));
    try {
      exit.complete(work.exitCode());
    } finally {
      exit.complete(ExitCodes.BAD_INPUT);
    }
    return exit.join();
  }
}
