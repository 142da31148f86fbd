package dev.weir.results.run;

import dev.weir.results.FailureMessages;
import dev.weir.results.check.CutMarker;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceWriter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Writes a trace's bytes to its file exactly as they arrived, so that a finding's line numbers hold
 * in the file. At the size limit, or when a write fails, it cuts the file at a whole line and
 * ignores the rest. A cut file ends with a report event that says so, so that it is never taken for
 * a clean trace.
 */
public final class TraceStore {
  /** Room kept under the limit for the last line. */
  private static final int LAST_LINE_BYTES = 256;

  /** Bounds the descriptors of the stores that open their file for each write. */
  private static final Semaphore OPEN_PERMITS = new Semaphore(4);

  private final Path path;
  private final @Nullable FileChannel file;
  private final long limit;
  private long written;
  private long wholeLineBytes;
  private @Nullable String cutReason;

  /** Takes an empty file, which it holds open only if there are descriptors to spare. */
  public TraceStore(Path path, long limit, boolean keepsOpen) throws IOException {
    this.path = path;
    file = keepsOpen ? FileChannel.open(path, StandardOpenOption.WRITE) : null;
    this.limit = limit;
  }

  /** Appends these bytes, or as many as fit. */
  public void append(byte[] bytes, int offset, int length) {
    if (cutReason != null) {
      return;
    }
    int fits = Math.clamp(limit - LAST_LINE_BYTES - written, 0, length);
    try {
      writeLast(written, ByteBuffer.wrap(bytes, offset, fits));
      int end = fits;
      while (end > 0 && bytes[offset + end - 1] != '\n') {
        end--;
      }
      wholeLineBytes = end > 0 ? written + end : wholeLineBytes;
      written += fits;
      if (fits < length) {
        cut("it reached the limit of " + limit + " bytes, which --trace-limit raises");
      }
    } catch (IOException failure) {
      cut("it could not be written (" + FailureMessages.describe(failure) + ")");
    }
  }

  /** Why the file holds less than arrived, or null if it holds everything. */
  public @Nullable String cutReason() {
    return cutReason;
  }

  /** Closes it. If it was cut and the whole trace had errors, its last line becomes an error. */
  public void close(boolean hadErrors) {
    try (file) {
      if (cutReason != null && hadErrors) {
        endWith(CutMarker.event(true));
      }
    } catch (IOException failure) {
      cutReason = "it could not be written (" + FailureMessages.describe(failure) + ")";
    }
  }

  private void cut(String reason) {
    cutReason = reason;
    endWith(CutMarker.event(false));
  }

  private void endWith(TraceEvent marker) {
    try {
      var line = new ByteArrayOutputStream();
      try (var writer = new TraceWriter(line)) {
        writer.write(marker);
      }
      writeLast(wholeLineBytes, ByteBuffer.wrap(line.toByteArray()));
    } catch (IOException _) {
      // The disk is full. The run's summary still states the reason for the cut.
    }
  }

  /** Makes these bytes the file's end, from a position on. */
  private void writeLast(long position, ByteBuffer bytes) throws IOException {
    if (file != null) {
      writeLast(file, position, bytes);
      return;
    }
    OPEN_PERMITS.acquireUninterruptibly();
    try (FileChannel opened = FileChannel.open(path, StandardOpenOption.WRITE)) {
      writeLast(opened, position, bytes);
    } finally {
      OPEN_PERMITS.release();
    }
  }

  private void writeLast(FileChannel channel, long position, ByteBuffer bytes) throws IOException {
    if (cutReason != null) {
      channel.truncate(position);
    }
    for (long at = position; bytes.hasRemaining(); ) {
      at += channel.write(bytes, at);
    }
  }
}
