package dev.weir.cli;

import dev.weir.diff.parallel.ReadProgress;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Shows the progress of a long read on a terminal's standard error, and erases it at the end. */
final class ProgressBar implements AutoCloseable {
  private static final Duration DELAY = Duration.ofSeconds(1);
  private static final Duration TICK = Duration.ofMillis(200);
  private static final int CELLS = 30;

  private final ReadProgress progress;
  private final StatusLine line;
  private boolean closed;

  ProgressBar(ReadProgress progress, Console console) {
    this(progress, console, DELAY);
  }

  ProgressBar(ReadProgress progress, Console console, Duration delay) {
    this.progress = progress;
    line = new StatusLine(console);
    if (console.errIsTerminal()) {
      Thread.ofPlatform()
          .daemon()
          .name("weir-progress")
          .start(
              () -> {
                LockSupport.parkNanos(delay.toNanos());
                while (draw()) {
                  LockSupport.parkNanos(TICK.toNanos());
                }
              });
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    line.close();
  }

  private synchronized boolean draw() {
    if (!closed) {
      double share = progress.fraction();
      int full = (int) (share * CELLS);
      line.show(
          "reading [%s%s] %3d%%"
              .formatted("#".repeat(full), "-".repeat(CELLS - full), (int) (100 * share)));
    }
    return !closed;
  }
}
