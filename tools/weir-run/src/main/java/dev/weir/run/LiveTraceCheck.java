package dev.weir.run;

import dev.weir.intercept.AttachedHooks;
import dev.weir.intercept.RecordedProcess;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.run.TraceFiles;
import dev.weir.results.run.TraceStore;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import dev.weir.trace.file.TraceWriter;
import dev.weir.trace.process.TraceInput;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** Checks and stores one process's trace as it arrives, on a thread of its own. */
final class LiveTraceCheck {
  /**
   * The result of checking one process.
   *
   * @param trace null if no event arrived
   * @param unreadable why it could not be checked to its end
   * @param note why less of it is stored than was checked
   */
  record ProcessResult(
      @Nullable CheckedTrace trace, @Nullable String unreadable, @Nullable String note) {
    static final ProcessResult OUT_OF_MEMORY =
        unchecked("a process's trace could not be checked: out of memory");

    static ProcessResult unchecked(String cause) {
      return new ProcessResult(null, cause, null);
    }
  }

  /** What the checks of one run share. */
  record RunScope(
      Path run,
      RunOptions options,
      AttachedHooks hooks,
      LiveMatch match,
      Function<String, @Nullable ObjLongConsumer<TraceEvent>> observers) {}

  private static final int HEADER_BYTES = 4096;

  // The reader polls, since waking it for each event would cost the program more than the event
  // does.
  private static final long MIN_PAUSE_NANOS = 100_000;
  private static final long MAX_PAUSE_NANOS = 5_000_000;

  /** After a read of less, the reader pauses. Otherwise it would store one line at a time. */
  private static final int BATCH_BYTES = 8 << 10;

  private final SocketChannel channel;
  private final int number;
  private final int defaultRank;
  private final boolean keepsFileOpen;
  private final RunScope scope;
  private @Nullable Path file;
  private @Nullable TraceStore store;
  private @Nullable String note;
  private volatile boolean hungUp;
  private volatile @Nullable RecordedProcess recordedProcess;

  /**
   * Prepares the check of one connection.
   *
   * @param defaultRank the rank of a process that does not state its own
   * @param keepsFileOpen whether there are enough descriptors to keep the trace's file open
   */
  LiveTraceCheck(
      SocketChannel channel, int number, int defaultRank, boolean keepsFileOpen, RunScope scope) {
    this.channel = channel;
    this.number = number;
    this.defaultRank = defaultRank;
    this.keepsFileOpen = keepsFileOpen;
    this.scope = scope;
  }

  /** Reads to the end whatever goes wrong, since a producer that is not read would block. */
  ProcessResult check() throws IOException {
    try (channel;
        var source = new TraceInput(channel, socketPath())) {
      channel.configureBlocking(false);
      var input = new ConnectionInput(source);
      byte[] head = firstLine(new byte[0], input);
      int request = source.acceptRequest(head);
      if (request > 0) {
        head = firstLine(Arrays.copyOfRange(head, request, head.length), input);
      }
      if (head.length == 0) {
        return new ProcessResult(null, null, null);
      }
      RecordedProcess process = scope.hooks.accept(head, channel).orElse(null);
      recordedProcess = process;
      Optional<TraceEvent.Header> header = process == null ? headerIn(head) : Optional.empty();
      int rank =
          process == null
              ? header.map(TraceEvent.Header::rank).orElse(defaultRank)
              : process.rankOr(defaultRank);
      try {
        file = TraceFiles.create(scope.run, rank, number);
        store = new TraceStore(file, scope.options.traceLimit(), keepsFileOpen);
      } catch (IOException failure) {
        note =
            "the trace of process "
                + number
                + " is not stored: "
                + FailureMessages.describe(failure);
      }
      TraceCheck check = scope.match.start(name(), header.map(TraceEvent.Header::pid).orElse(null));
      check.observeUntilFinding(scope.observers.apply(name()));
      if (process == null) {
        checkTrace(head, input, check);
      } else {
        checkRecordedCalls(process, check, rank);
      }
      return finish(check, rank);
    }
  }

  /** Whether its process has ended, and left recorded calls that may take long to check. */
  boolean isCatchingUp() {
    RecordedProcess process = recordedProcess;
    return process != null && ProcessHandle.of(process.pid()).isEmpty();
  }

  /** Makes the reader see the end, once it has read what has arrived. */
  void hangUp() {
    hungUp = true;
  }

  private void checkTrace(byte[] head, ConnectionInput rest, TraceCheck check) {
    storeBytes(head, 0, head.length);
    rest.requiresHeapReserve = true;
    check.read(new SequenceInputStream(new ByteArrayInputStream(head), rest));
    rest.requiresHeapReserve = false;
    try {
      rest.transferTo(OutputStream.nullOutputStream());
    } catch (IOException | OutOfMemoryError failure) {
      check.stop(failure);
    }
  }

  private void checkRecordedCalls(RecordedProcess process, TraceCheck check, int rank) {
    try (var writer = new TraceWriter(new StoreOutput())) {
      Consumer<TraceEvent> listener =
          event -> {
            write(writer, event);
            check.accept(event);
            HeapReserve.require();
          };
      listener.accept(
          new TraceEvent.Header(
              TraceEvent.VERSION, process.source(), rank, process.pid(), Origin.NONE));
      process.follow(listener, writer, () -> hungUp);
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

  private ProcessResult finish(TraceCheck check, int rank) throws IOException {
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
      return new ProcessResult(null, null, null);
    }
    return new ProcessResult(
        note == null ? trace : trace.partlyStored(), check.failure().orElse(null), note);
  }

  private Path socketPath() throws IOException {
    return ((UnixDomainSocketAddress) channel.getLocalAddress()).getPath();
  }

  private String name() {
    return file == null ? "rank" + defaultRank + "/process-" + number : file.toString();
  }

  private void storeBytes(byte[] bytes, int offset, int length) {
    if (store != null) {
      store.append(bytes, offset, length);
    }
  }

  /** At least the first line, unless that is too long for a header; perhaps more. */
  private static byte[] firstLine(byte[] start, InputStream in) throws IOException {
    byte[] head = Arrays.copyOf(start, HEADER_BYTES);
    int length = start.length;
    for (int scanned = 0; scanned < head.length; scanned++) {
      if (scanned == length) {
        int count = in.read(head, length, head.length - length);
        if (count < 0) {
          break;
        }
        length += count;
      }
      if (head[scanned] == '\n') {
        break;
      }
    }
    return Arrays.copyOf(head, length);
  }

  private static Optional<TraceEvent.Header> headerIn(byte[] head) {
    try {
      return new TraceReader(new ByteArrayInputStream(head), "header").next()
              instanceof TraceEvent.Header header
          ? Optional.of(header)
          : Optional.empty();
    } catch (TraceException _) {
      // The check itself reports the error, with the file's name.
      return Optional.empty();
    }
  }

  /** Writes to the trace's file. */
  private final class StoreOutput extends OutputStream {
    @Override
    public void write(int value) {
      storeBytes(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      storeBytes(bytes, offset, length);
    }
  }

  /** Reads the connection, and stores every byte that it returns. */
  private final class ConnectionInput extends InputStream {
    private final TraceInput source;
    private boolean caughtUp;
    boolean requiresHeapReserve;

    ConnectionInput(TraceInput source) {
      this.source = source;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      if (requiresHeapReserve) {
        HeapReserve.require();
      }
      // After a hang-up, only an empty read ends the trace, and a pause would let more arrive.
      if (caughtUp && !hungUp) {
        LockSupport.parkNanos(MIN_PAUSE_NANOS);
      }
      int count = length == 0 ? 0 : await(bytes, offset, length);
      caughtUp = count > 0 && count < Math.min(length, BATCH_BYTES);
      if (count > 0) {
        storeBytes(bytes, offset, count);
      }
      return count;
    }

    private int await(byte[] bytes, int offset, int length) throws IOException {
      for (long pause = MIN_PAUSE_NANOS; ; pause = Math.min(2 * pause, MAX_PAUSE_NANOS)) {
        boolean last = hungUp;
        int count = source.poll(bytes, offset, length);
        if (count != 0 || last) {
          return count == 0 ? -1 : count;
        }
        LockSupport.parkNanos(pause);
      }
    }
  }
}
