package dev.weir.run;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceWriter;
import dev.weir.trace.host.PrivateFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a trace's bytes as they came, so that a finding's line numbers hold in the file. At its
 * size limit, or when the disk fails, it ends the file on a whole line and ignores the rest. A cut
 * file ends with a report that says so, and is never later taken for a clean one.
 */
final class TraceStore {
  /** Room kept under the limit for the last line. */
  private static final int LAST_LINE_BYTES = 256;

  private final FileChannel file;
  private final long limit;
  private long written;
  private long wholeLines;
  private @Nullable String cutReason;

  TraceStore(Path path, long limit) throws IOException {
    file = FileChannel.open(PrivateFiles.touch(path), StandardOpenOption.WRITE);
    this.limit = limit;
  }

  void append(byte[] bytes, int offset, int length) {
    if (cutReason != null) {
      return;
    }
    int fits = Math.clamp(limit - LAST_LINE_BYTES - written, 0, length);
    try {
      write(ByteBuffer.wrap(bytes, offset, fits));
      int end = fits;
      while (end > 0 && bytes[offset + end - 1] != '\n') {
        end--;
      }
      wholeLines = end > 0 ? written + end : wholeLines;
      written += fits;
      if (fits < length) {
        cut("it reached the limit of " + limit + " bytes, which --trace-limit raises");
      }
    } catch (IOException failure) {
      cut("it could not be written (" + failure.getMessage() + ")");
    }
  }

  /** Why the file holds less than arrived, if it does. */
  @Nullable String cutReason() {
    return cutReason;
  }

  /** Closes it. If it was cut and the whole trace had errors, its last line becomes an error. */
  void close(boolean hadErrors) throws IOException {
    try (file) {
      if (cutReason != null && hadErrors) {
        endWith(
            Severity.ERROR,
            "the stored trace stops here, and the whole run had errors; see findings.json");
      }
    }
  }

  private void cut(String reason) {
    cutReason = reason;
    endWith(Severity.WARNING, "the stored trace stops here; findings.json covers the whole run");
  }

  private void endWith(Severity severity, String message) {
    try {
      var line = new ByteArrayOutputStream();
      try (var writer = new TraceWriter(line)) {
        writer.write(
            new TraceEvent.Report(Fault.NOT_MODELLED, severity, message, null, Origin.NONE));
      }
      file.truncate(wholeLines).position(wholeLines);
      write(ByteBuffer.wrap(line.toByteArray()));
    } catch (IOException _) {
      // The disk is full. The run's summary still gives the reason for the cut.
    }
  }

  private void write(ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      file.write(bytes);
    }
  }
}
