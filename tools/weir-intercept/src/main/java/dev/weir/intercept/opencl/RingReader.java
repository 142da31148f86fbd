package dev.weir.intercept.opencl;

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

/** The reading end of the file that one process's layer writes. {@code ring.c} has its layout. */
final class RingReader implements AutoCloseable {
  /** How its process has ended. {@code layer.h} has the same list. */
  enum Ending {
    /** It is still running, or was killed. */
    NOT_ENDED,
    EXITED,
    /** By {@code _exit} or {@code exec}, which skip the program's clean-up on purpose. */
    EXITED_AT_ONCE
  }

  /** What the layer is told of this side. {@code ring.c} has the same list. */
  enum Reader {
    NOT_YET_READING,
    READING,
    /** The socket has closed, so a process that is still there must connect again. */
    ABANDONED,
    /** The process must go on unrecorded. */
    STOPPED
  }

  private static final long WRITTEN = 0;
  private static final long READ = 64;
  private static final long ENDING = 128;
  private static final long GAVE_UP = 136;
  private static final long READER = 144;
  private static final long WHY_GIVEN_UP = 192;
  private static final long WORDS = 320;
  private static final int USUAL_WORDS = 256;

  /** A buffer that has grown past this, as for a kernel's source, is not kept. */
  private static final int MOST_KEPT_WORDS = 8_192;

  private static final int CAPACITY = 1 << 20;
  private static final int KIND_BITS = 8;
  private static final RecordKind[] KINDS = RecordKind.values();
  private static final VarHandle WORD = JAVA_LONG.varHandle();

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment memory;
  private long read;
  private long written;

  // The record being taken, which may be longer than the ring and so arrive in pieces.
  private long[] record = new long[USUAL_WORDS];
  private int length;
  private int taken;

  /** Maps the file and removes its name. */
  RingReader(Path file) throws IOException {
    try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      memory =
          channel.map(
              FileChannel.MapMode.READ_WRITE, 0, WORDS + (long) CAPACITY * Long.BYTES, arena);
    }
    Files.deleteIfExists(file);
    tell(Reader.READING);
  }

  /** The next record's fields, if the whole of it has been written. */
  @Nullable RecordReader next() {
    if (read == written && !refresh()) {
      return null;
    }
    if (taken == length) {
      length = Math.toIntExact(wordAt(read) >>> KIND_BITS);
      taken = 0;
      if (length > record.length || record.length > MOST_KEPT_WORDS) {
        record = new long[Math.max(length, USUAL_WORDS)];
      }
    }
    while (taken < length) {
      if (read == written && !refresh()) {
        return null;
      }
      record[taken++] = wordAt(read++);
    }
    WORD.setRelease(memory, READ, read);
    return new RecordReader(record, 1, length);
  }

  /** The kind of the record that {@link #next} last gave. */
  RecordKind kind() {
    return KINDS[(int) record[0] & ((1 << KIND_BITS) - 1)];
  }

  Ending ending() {
    return Ending.values()[(int) (long) WORD.getAcquire(memory, ENDING)];
  }

  /** Why the layer stopped recording, if it did. */
  @Nullable String whyGivenUp() {
    return (long) WORD.getVolatile(memory, GAVE_UP) == 0 ? null : memory.getString(WHY_GIVEN_UP);
  }

  @SuppressWarnings("EnumOrdinal") // The order is the layer's.
  void tell(Reader state) {
    WORD.setVolatile(memory, READER, (long) state.ordinal());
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
