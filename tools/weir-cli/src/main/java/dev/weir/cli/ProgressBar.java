package dev.weir.cli;

import dev.weir.diff.compare.ReadProgress;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** One line on a terminal's standard error, for work that lasts, which is wiped when that ends. */
final class ProgressBar implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(1);
  private static final Duration TICK = Duration.ofMillis(200);
  private static final int CELLS = 30;

  private final ReadProgress progress;
  private final StatusLine line;
  private boolean closed;

  ProgressBar(ReadProgress progress, Console console) {
    this(progress, console, PATIENCE);
  }

  ProgressBar(ReadProgress progress, Console console, Duration patience) {
    this.progress = progress;
    line = new StatusLine(console);
    if (console.errIsTerminal()) {
      Thread.ofPlatform()
          .daemon()
          .name("weir-progress")
          .start(
              () -> {
                LockSupport.parkNanos(patience.toNanos());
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
      double share = progress.share();
      int full = (int) (share * CELLS);
      line.show(
          "reading [%s%s] %3d%%"
              .formatted("#".repeat(full), "-".repeat(CELLS - full), (int) (100 * share)));
    }
    return !closed;
  }
}
