package dev.weir.run.rank;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Forwards one of a rank's output streams as whole lines that are tagged with the rank, and logs
 * its bytes unchanged. It reads a named pipe, since the JDK closes its own pipes when the rank's
 * first process ends.
 */
final class OutputForwarder {
  /** A longer line is forwarded in pieces. */
  private static final int MAX_LINE_BYTES = 1 << 20;

  private static final int BUFFER_BYTES = 64 << 10;
  private static final long QUIET_NANOS = 2_000_000_000;

  /** More than a full pipe and the buffer in hand. */
  private static final long DRAIN_BYTES = 3L * BUFFER_BYTES;

  /** Where lines go. One lock keeps them whole where both streams are one file. */
  record Destination(PrintStream stream, Object lock) {}

  private final byte[] tag;
  private final Destination destination;
  private final OutputTail tail;
  private final Thread thread;
  private final ByteArrayOutputStream line = new ByteArrayOutputStream();

  private @Nullable OutputStream log;
  private long logBytesLeft;
  private boolean destinationClosed;
  private volatile @Nullable String cutReason;
  private final AtomicLong forwardedBytes = new AtomicLong();
  private volatile boolean reading = true;
  private volatile long lastRead = System.nanoTime();

  OutputForwarder(
      Path pipe, int rank, Destination destination, OutputStream log, long limit, OutputTail tail) {
    tag = ("[rank " + rank + "] ").getBytes(StandardCharsets.UTF_8);
    this.destination = destination;
    this.log = log;
    this.tail = tail;
    logBytesLeft = limit;
    thread = Thread.ofPlatform().daemon().name("weir-output-" + rank).unstarted(() -> run(pipe));
  }

  void start() {
    thread.start();
  }

  /** Why its log holds less than the rank wrote, or null if it holds everything. */
  @Nullable String cutReason() {
    return cutReason;
  }

  /**
   * Waits until what the pipe holds now is forwarded. A process that was left running may hold it
   * open, and may never be quiet.
   */
  void drain(long since, BooleanSupplier cancelled) {
    long enough = forwardedBytes.get() + DRAIN_BYTES;
    while (thread.isAlive() && forwardedBytes.get() < enough && !cancelled.getAsBoolean()) {
      long now = System.nanoTime();
      if (reading && Math.min(now - since, now - lastRead) > QUIET_NANOS) {
        return;
      }
      LockSupport.parkNanos(1_000_000);
    }
  }

  private void run(Path pipe) {
    byte[] buffer = new byte[BUFFER_BYTES];
    try (InputStream in = new FileInputStream(pipe.toFile())) {
      // When nobody reads any more, closing the pipe gives the rank the SIGPIPE that it would have
      // had.
      for (int count = in.read(buffer); count >= 0 && !destinationClosed; count = in.read(buffer)) {
        reading = false;
        appendToLog(buffer, count);
        forward(buffer, count);
        forwardedBytes.addAndGet(count);
        lastRead = System.nanoTime();
        reading = true;
      }
    } catch (IOException failure) {
      cutReason = "it could not be read (" + failure.getMessage() + ")";
    }
    reading = false;
    if (line.size() > 0) {
      forward(new byte[] {'\n'}, 1);
    }
    closeLog();
  }

  private void forward(byte[] bytes, int count) {
    var tagged = new ByteArrayOutputStream(2 * count);
    int start = 0;
    for (int at = 0; at < count; at++) {
      if (bytes[at] == '\n' || line.size() + at - start == MAX_LINE_BYTES) {
        tagged.writeBytes(tag);
        if (line.size() > 0) {
          tagged.writeBytes(line.toByteArray());
          line.reset();
        }
        tagged.write(bytes, start, at - start);
        tagged.write('\n');
        start = bytes[at] == '\n' ? at + 1 : at;
      }
    }
    line.write(bytes, start, count - start);
    byte[] whole = tagged.toByteArray();
    tail.add(Arrays.copyOfRange(whole, Math.max(0, whole.length - OutputTail.BYTES), whole.length));
    synchronized (destination.lock) {
      destination.stream.write(whole, 0, whole.length);
      destinationClosed = destination.stream.checkError();
    }
  }

  private void appendToLog(byte[] bytes, int count) {
    if (log == null) {
      return;
    }
    try {
      log.write(bytes, 0, (int) Math.min(count, logBytesLeft));
      logBytesLeft -= count;
      cutReason = logBytesLeft < 0 ? "it reached the limit, which --trace-limit raises" : null;
    } catch (IOException failure) {
      cutReason = "it could not be written (" + failure.getMessage() + ")";
    }
    if (cutReason != null) {
      closeLog();
    }
  }

  private void closeLog() {
    try (var _ = log) {
      log = null;
    } catch (IOException failure) {
      cutReason = "it could not be written (" + failure.getMessage() + ")";
    }
  }
}
