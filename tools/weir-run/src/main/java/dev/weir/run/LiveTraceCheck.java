package dev.weir.run;

import dev.weir.intercept.opencl.LayerSession;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.TraceFiles;
import dev.weir.results.run.TraceStore;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import dev.weir.trace.file.TraceWriter;
import dev.weir.trace.process.ProcessTrace;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Checks and stores one process's trace as it arrives, on a thread of its own. */
final class LiveTraceCheck {
  /**
   * What came of it.
   *
   * @param trace null if no event arrived
   * @param unreadable why it could not be checked to its end
   * @param note why less of it is stored than was checked
   */
  record Result(@Nullable CheckedTrace trace, @Nullable String unreadable, @Nullable String note) {
    static final Result LOST = unchecked("a process's trace could not be checked: out of memory");

    static Result unchecked(String why) {
      return new Result(null, why, null);
    }
  }

  /**
   * What a connection needs of its run.
   *
   * @param rank that of a process which does not give its own
   * @param keepsFileOpen whether there are descriptors enough for it to hold its trace's file
   */
  record Setting(
      RunDirectory directory,
      RunSession.Options options,
      int rank,
      boolean keepsFileOpen,
      Consumer<Finding> onFirstSight) {}

  private static final int HEADER_BYTES = 4096;

  // It polls, since waking it for each event would cost the program more than the event does.
  private static final long MIN_PAUSE_NANOS = 100_000;
  private static final long MAX_PAUSE_NANOS = 5_000_000;

  private final SocketChannel channel;
  private final int number;
  private final Setting setting;
  private @Nullable Path file;
  private @Nullable TraceStore store;
  private @Nullable String note;
  private volatile boolean hungUp;
  private volatile @Nullable LayerSession following;

  LiveTraceCheck(SocketChannel channel, int number, Setting setting) {
    this.channel = channel;
    this.number = number;
    this.setting = setting;
  }

  /** Reads to the end whatever goes wrong, since a producer that is not read would block. */
  Result check() throws IOException {
    try (channel) {
      channel.configureBlocking(false);
      var arriving = new Arriving();
      byte[] head = firstLine(arriving);
      if (head.length == 0) {
        return new Result(null, null, null);
      }
      LayerSession recording = setting.options.layer().accept(head, channel);
      following = recording;
      int rank = recording == null ? rankIn(head) : recording.rankOr(setting.rank);
      try {
        file = TraceFiles.create(setting.directory.root(), rank, number);
        store = new TraceStore(file, setting.options.traceLimit(), setting.keepsFileOpen);
      } catch (IOException failure) {
        note =
            "the trace of process "
                + number
                + " is not stored: "
                + FailureMessages.describe(failure);
      }
      var check = new TraceCheck(name(), setting.options.suppressions(), setting.onFirstSight);
      if (recording == null) {
        checkTrace(head, arriving, check);
      } else {
        checkRecording(recording, check, rank);
      }
      return finish(check, rank);
    }
  }

  /** Whether its process has ended, and left a ring of calls that may take long to check. */
  boolean isCatchingUp() {
    LayerSession recording = following;
    return recording != null && ProcessHandle.of(recording.pid()).isEmpty();
  }

  /** Makes the reader see the end, once it has read what has arrived. */
  void hangUp() {
    hungUp = true;
  }

  private void checkTrace(byte[] head, Arriving rest, TraceCheck check) {
    keep(head, 0, head.length);
    rest.checking = true;
    check.read(new SequenceInputStream(new ByteArrayInputStream(head), rest));
    rest.checking = false;
    try {
      rest.transferTo(OutputStream.nullOutputStream());
    } catch (IOException | OutOfMemoryError failure) {
      check.stop(failure);
    }
  }

  private void checkRecording(LayerSession recording, TraceCheck check, int rank) {
    try (var writer = new TraceWriter(new Keeping())) {
      Consumer<TraceEvent> listener =
          event -> {
            write(writer, event);
            check.accept(event);
            HeapReserve.require();
          };
      listener.accept(
          new TraceEvent.Header(
              TraceEvent.VERSION, ProcessTrace.OPENCL_SOURCE, rank, recording.pid(), Origin.NONE));
      recording.follow(listener, writer, () -> hungUp);
    } catch (IOException | RuntimeException | Error failure) {
      check.stop(failure);
    }
  }

  private void write(TraceWriter writer, TraceEvent event) {
    try {
      if (store != null && store.cutReason() == null) {
        writer.write(event);
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private Result finish(TraceCheck check, int rank) throws IOException {
    CheckedTrace trace = check.result(rank);
    if (store != null && file != null) {
      store.close(check.failure().isPresent() || trace.verdict().count(Severity.ERROR) > 0);
      if (check.isEmpty()) {
        Files.deleteIfExists(file);
      } else if (store.cutReason() != null) {
        note = name() + " is stored only in part: " + store.cutReason();
      }
    }
    if (check.isEmpty()) {
      return new Result(null, null, null);
    }
    return new Result(
        note == null ? trace : trace.partlyStored(), check.failure().orElse(null), note);
  }

  private String name() {
    return file == null ? "process-" + number : file.toString();
  }

  private void keep(byte[] bytes, int offset, int length) {
    if (store != null) {
      store.append(bytes, offset, length);
    }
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
          : setting.rank;
    } catch (TraceException _) {
      // The check proper reports it, with the file's name.
      return setting.rank;
    }
  }

  /** The way into the store. */
  private final class Keeping extends OutputStream {
    @Override
    public void write(int value) {
      keep(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      keep(bytes, offset, length);
    }
  }

  /** The socket's bytes, stored on their way. */
  private final class Arriving extends InputStream {
    boolean checking;

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      if (checking) {
        HeapReserve.require();
      }
      int count = length == 0 ? 0 : await(ByteBuffer.wrap(bytes, offset, length));
      if (count > 0) {
        keep(bytes, offset, count);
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
