package dev.weir.run;

import dev.weir.sanitizer.CheckedTrace;
import dev.weir.sanitizer.EmptyTraceException;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Checks and stores one process's trace as it arrives, on a thread of its own. */
final class Connection {
  /**
   * What came of it.
   *
   * @param trace null if no event arrived
   * @param unreadable why it could not be checked to its end
   * @param note why less of it is stored than was checked
   */
  record Result(@Nullable CheckedTrace trace, @Nullable String unreadable, @Nullable String note) {}

  private static final int HEADER_BYTES = 4096;

  // It polls, since waking it for each event would cost the program more than the event does.
  private static final long MIN_PAUSE_NANOS = 100_000;
  private static final long MAX_PAUSE_NANOS = 5_000_000;

  private final SocketChannel channel;
  private final RunDirectory directory;
  private final int number;
  private final int fallbackRank;
  private final long limit;
  private @Nullable TraceStore store;
  private volatile boolean hungUp;

  Connection(
      SocketChannel channel, RunDirectory directory, int number, int fallbackRank, long limit) {
    this.channel = channel;
    this.directory = directory;
    this.number = number;
    this.fallbackRank = fallbackRank;
    this.limit = limit;
  }

  /** Reads to the end whatever goes wrong, since a producer that is not read would block. */
  Result check(Sanitizer sanitizer) throws IOException {
    try (channel) {
      channel.configureBlocking(false);
      InputStream arriving = new Arriving();
      byte[] head = firstLine(arriving);
      if (head.length == 0) {
        return new Result(null, null, null);
      }
      int rank = rankIn(head);
      Path file = null;
      String note = null;
      try {
        file = directory.traceFile(rank, number);
        store = new TraceStore(file, limit);
        store.append(head, 0, head.length);
      } catch (IOException failure) {
        note = "the trace of process " + number + " is not stored: " + failure;
      }
      String name = file == null ? "process-" + number : file.toString();
      String unreadable = null;
      boolean empty = false;
      try {
        sanitizer.check(new SequenceInputStream(new ByteArrayInputStream(head), arriving), name);
      } catch (EmptyTraceException _) {
        empty = true;
      } catch (TraceException broken) {
        unreadable = broken.getMessage();
      }
      arriving.transferTo(OutputStream.nullOutputStream());
      Verdict verdict = sanitizer.finish();
      if (store != null && file != null) {
        store.close(unreadable != null || verdict.count(Severity.ERROR) > 0);
        note =
            store.cutReason() == null
                ? null
                : name + " was checked whole, but is stored only in part: " + store.cutReason();
        if (empty) {
          Files.delete(file);
        }
      }
      return new Result(empty ? null : CheckedTrace.of(name, verdict, rank), unreadable, note);
    }
  }

  /** Makes the reader see the end, once it has read what has arrived. */
  void hangUp() {
    hungUp = true;
  }

  /** At least the first line, unless that is too long for a header; perhaps more. */
  private static byte[] firstLine(InputStream in) throws IOException {
    byte[] head = new byte[HEADER_BYTES];
    int length = 0;
    boolean whole = false;
    while (!whole && length < head.length) {
      int count = in.read(head, length, head.length - length);
      if (count < 0) {
        break;
      }
      for (int end = length + count; length < end; length++) {
        whole |= head[length] == '\n';
      }
    }
    return Arrays.copyOf(head, length);
  }

  private int rankIn(byte[] head) {
    try {
      return new TraceReader(new ByteArrayInputStream(head), "header").next()
                  instanceof TraceEvent.Header header
              && header.rank() != null
          ? header.rank()
          : fallbackRank;
    } catch (TraceException _) {
      // The check proper reports it, with the file's name.
      return fallbackRank;
    }
  }

  /** The socket's bytes, stored on their way. */
  private final class Arriving extends InputStream {
    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      int count = length == 0 ? 0 : await(ByteBuffer.wrap(bytes, offset, length));
      if (count > 0 && store != null) {
        store.append(bytes, offset, count);
      }
      return count;
    }

    private int await(ByteBuffer into) throws IOException {
      for (long pause = MIN_PAUSE_NANOS; ; pause = Math.min(2 * pause, MAX_PAUSE_NANOS)) {
        boolean last = hungUp;
        int count = channel.read(into);
        if (count != 0 || last) {
          return count == 0 ? -1 : count;
        }
        LockSupport.parkNanos(pause);
      }
    }
  }
}
