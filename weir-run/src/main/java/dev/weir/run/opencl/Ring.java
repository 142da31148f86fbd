package dev.weir.run.opencl;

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
final class Ring implements AutoCloseable {
  private static final long WRITTEN = 0;
  private static final long READ = 64;
  private static final long EXITED = 128;
  private static final long GAVE_UP = 136;
  private static final long ABANDONED = 144;
  private static final long WORDS = 192;
  private static final int CAPACITY = 1 << 20;
  private static final int KIND_BITS = 8;
  private static final RecordKind[] KINDS = RecordKind.values();
  private static final VarHandle WORD = JAVA_LONG.varHandle();

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment memory;
  private long read;
  private long written;

  // The record being taken, which may be longer than the ring and so arrive in pieces.
  private long[] record = new long[256];
  private int length;
  private int taken;

  /** Maps the file and removes its name. */
  Ring(Path file) throws IOException {
    try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      memory =
          channel.map(
              FileChannel.MapMode.READ_WRITE, 0, WORDS + (long) CAPACITY * Long.BYTES, arena);
    }
    Files.delete(file);
  }

  /** The next record's fields, if the whole of it has been written. */
  @Nullable Fields next() {
    if (read == written && !refresh()) {
      return null;
    }
    if (taken == length) {
      length = Math.toIntExact(wordAt(read) >>> KIND_BITS);
      taken = 0;
      record = length <= record.length ? record : new long[length];
    }
    while (taken < length) {
      if (read == written && !refresh()) {
        return null;
      }
      record[taken++] = wordAt(read++);
    }
    WORD.setRelease(memory, READ, read);
    return new Fields(record, 1, length);
  }

  /** The kind of the record that {@link #next} last gave. */
  RecordKind kind() {
    return KINDS[(int) record[0] & ((1 << KIND_BITS) - 1)];
  }

  /** Passes over all that has been written, so that the program is not held up. */
  void discard() {
    refresh();
    read = written;
    refresh();
  }

  boolean exited() {
    return (long) WORD.getAcquire(memory, EXITED) != 0;
  }

  boolean gaveUp() {
    return (long) WORD.getAcquire(memory, GAVE_UP) != 0;
  }

  /** Tells a process that is still there to connect again. */
  void abandon() {
    WORD.setVolatile(memory, ABANDONED, 1L);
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
