package dev.weir.results.run;

import dev.weir.results.FailureMessages;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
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
 * Keeps a trace's bytes as they came, so that a finding's line numbers hold in the file. At its
 * size limit, or when the disk fails, it ends the file on a whole line and ignores the rest. A cut
 * file ends with a report that says so, and is never later taken for a clean one.
 */
public final class TraceStore {
  /** Room kept under the limit for the last line. */
  private static final int LAST_LINE_BYTES = 256;

  private static final String CUT = "the stored trace stops here";

  /** Bounds the descriptors of the stores that open their file for each write. */
  private static final Semaphore OPENINGS = new Semaphore(4);

  private final Path path;
  private final @Nullable FileChannel file;
  private final long limit;
  private long written;
  private long wholeLines;
  private @Nullable String cutReason;

  /** Takes an empty file, which it holds open only if there are descriptors to spare. */
  public TraceStore(Path path, long limit, boolean keepsOpen) throws IOException {
    this.path = path;
    file = keepsOpen ? FileChannel.open(path, StandardOpenOption.WRITE) : null;
    this.limit = limit;
  }

  /** Whether a finding is the report with which a cut file ends. */
  static boolean isCutMarker(Finding finding) {
    return finding.kind() == FindingKind.NOT_MODELLED && finding.message().startsWith(CUT);
  }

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
      wholeLines = end > 0 ? written + end : wholeLines;
      written += fits;
      if (fits < length) {
        cut("it reached the limit of " + limit + " bytes, which --trace-limit raises");
      }
    } catch (IOException failure) {
      cut("it could not be written (" + FailureMessages.describe(failure) + ")");
    }
  }

  /** Why the file holds less than arrived, if it does. */
  public @Nullable String cutReason() {
    return cutReason;
  }

  /** Closes it. If it was cut and the whole trace had errors, its last line becomes an error. */
  public void close(boolean hadErrors) {
    try (file) {
      if (cutReason != null && hadErrors) {
        endWith(Severity.ERROR, CUT + ", and the whole run had errors; see findings.json");
      }
    } catch (IOException failure) {
      cutReason = "it could not be written (" + FailureMessages.describe(failure) + ")";
    }
  }

  private void cut(String reason) {
    cutReason = reason;
    endWith(Severity.WARNING, CUT + "; findings.json covers the whole run");
  }

  private void endWith(Severity severity, String message) {
    try {
      var line = new ByteArrayOutputStream();
      try (var writer = new TraceWriter(line)) {
        writer.write(
            new TraceEvent.Report(Fault.NOT_MODELLED, severity, message, null, Origin.NONE));
      }
      writeLast(wholeLines, ByteBuffer.wrap(line.toByteArray()));
    } catch (IOException _) {
      // The disk is full. The run's summary still gives the reason for the cut.
    }
  }

  /** Makes these bytes the file's end, from a position on. */
  private void writeLast(long position, ByteBuffer bytes) throws IOException {
    if (file != null) {
      writeLast(file, position, bytes);
      return;
    }
    OPENINGS.acquireUninterruptibly();
    try (FileChannel opened = FileChannel.open(path, StandardOpenOption.WRITE)) {
      writeLast(opened, position, bytes);
    } finally {
      OPENINGS.release();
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
