package dev.weir.intercept.ring;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/** Reads the ring buffer that one process's hook writes. {@code ring.c} has its layout. */
public final class RingReader implements AutoCloseable {
  /** The state of this side, which the hook reads. {@code ring.c} has the same list. */
  public enum ReaderState {
    NOT_YET_READING,
    READING,
    /** The socket has closed, so a process that is still there must connect again. */
    ABANDONED,
    /** The process must continue unrecorded. */
    STOPPED
  }

  // Offsets in the file.
  private static final long WRITTEN = 0;
  private static final long READ = 64;
  private static final long EXIT_STATE = 128;
  private static final long RECORDING_STOPPED = 136;
  private static final long READER_STATE = 144;
  private static final long STOP_REASON = 192;
  private static final long WORDS = 320;

  private static final int USUAL_WORDS = 256;

  /** A buffer that has grown past this, as for a kernel's source, is not kept. */
  private static final int MAX_KEPT_WORDS = 8_192;

  private static final int CAPACITY = 1 << 20;
  private static final int KIND_BITS = 8;
  private static final RecordKind[] KINDS = RecordKind.values();
  private static final VarHandle WORD = JAVA_LONG.varHandle();

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment memory;
  private long read;
  private long written;

  // The record being read, which may be longer than the ring and so arrive in pieces.
  private long[] record = new long[USUAL_WORDS];
  private int length;
  private int copied;

  /** Maps the file and removes its name. */
  public RingReader(Path file) throws IOException {
    try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      memory =
          channel.map(
              FileChannel.MapMode.READ_WRITE, 0, WORDS + (long) CAPACITY * Long.BYTES, arena);
    }
    Files.deleteIfExists(file);
    announce(ReaderState.READING);
  }

  /** The next record's fields, if the whole of it has been written. */
  public @Nullable RecordReader next() {
    if (read == written && !refresh()) {
      return null;
    }
    if (copied == length) {
      length = Math.toIntExact(wordAt(read) >>> KIND_BITS);
      copied = 0;
      if (length > record.length || record.length > MAX_KEPT_WORDS) {
        record = new long[Math.max(length, USUAL_WORDS)];
      }
    }
    while (copied < length) {
      if (read == written && !refresh()) {
        return null;
      }
      record[copied++] = wordAt(read++);
    }
    WORD.setRelease(memory, READ, read);
    return new RecordReader(record, 1, length);
  }

  /** The kind of the record that {@link #next} last returned. */
  public RecordKind kind() {
    return KINDS[(int) record[0] & ((1 << KIND_BITS) - 1)];
  }

  /** How the process has ended, if it has. */
  @SuppressWarnings("EnumOrdinal") // The order is the hook's.
  public ExitState exitState() {
    return ExitState.values()[(int) (long) WORD.getAcquire(memory, EXIT_STATE)];
  }

  /** Why the hook stopped recording, if it did. */
  public @Nullable String stopReason() {
    return (long) WORD.getVolatile(memory, RECORDING_STOPPED) == 0
        ? null
        : memory.getString(STOP_REASON);
  }

  /** Publishes the state of this side. */
  @SuppressWarnings("EnumOrdinal") // The order is the hook's.
  public void announce(ReaderState state) {
    WORD.setVolatile(memory, READER_STATE, (long) state.ordinal());
  }

  @Override
  public void close() {
    arena.close();
  }

  private boolean refresh() {
    WORD.setRelease(memory, READ, read);
    written = (long) WORD.getAcquire(memory, WRITTEN);
    return read != written;
  }

  private long wordAt(long index) {
    return memory.get(JAVA_LONG, WORDS + (index & (CAPACITY - 1)) * Long.BYTES);
  }
}
