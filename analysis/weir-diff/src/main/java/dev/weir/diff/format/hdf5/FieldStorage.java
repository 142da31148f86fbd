package dev.weir.diff.format.hdf5;

import dev.weir.tensor.data.Spool;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** One field of every record of a compound dataset, with the other fields left out. */
record FieldStorage(Storage records, int recordBytes, int offset, int fieldBytes)
    implements Storage {
  private static final int BUFFER_BYTES = 64 << 10;

  @Override
  public long size() {
    return records.size() / recordBytes * fieldBytes;
  }

  @Override
  public boolean isSeekable() {
    return records.isSeekable();
  }

  @Override
  public Reader open() throws IOException {
    return new FieldReader();
  }

  private final class FieldReader implements Reader {
    private final Reader reader = records.open();
    private final Spool spool = new Spool();

    @SuppressWarnings("MustBeClosedChecker") // close() closes it.
    private final Arena arena = Arena.ofConfined();

    private final MemorySegment buffer = arena.allocate(Math.min(BUFFER_BYTES, records.size()));

    /** The range of the records' bytes that the buffer holds. */
    private long start;

    private long end;

    FieldReader() throws IOException {}

    @Override
    public void read(long from, MemorySegment into) throws IOException {
      for (long done = 0; done < into.byteSize(); ) {
        long inField = (from + done) % fieldBytes;
        long at = (from + done) / fieldBytes * recordBytes + offset + inField;
        if (at < start || at >= end) {
          start = at;
          end = Math.min(at + buffer.byteSize(), records.size());
          reader.read(start, buffer.asSlice(0, end - start));
        }
        long bytes = Math.min(Math.min(fieldBytes - inField, end - at), into.byteSize() - done);
        MemorySegment.copy(buffer, at - start, into, done, bytes);
        done += bytes;
      }
    }

    @Override
    public MemorySegment whole() throws IOException {
      return spool.contents(this, size());
    }

    @Override
    public void close() throws IOException {
      try (reader;
          spool) {
        arena.close();
      }
    }
  }
}
