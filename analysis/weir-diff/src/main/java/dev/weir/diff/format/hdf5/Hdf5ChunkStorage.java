package dev.weir.diff.format.hdf5;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.format.hdf5.ChunkTable.StoredChunk;
import dev.weir.tensor.data.ScratchMemory;
import dev.weir.tensor.data.Spool;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.BitSet;

/**
 * A chunked dataset's bytes, in row-major order.
 *
 * <p>Row-major order alternates among the chunks of one <i>band</i>, such as a matrix's row of
 * chunks, and never returns to an earlier band. So a reader keeps the current band's decoded
 * chunks, outside the heap, and decodes each chunk once.
 */
final class Hdf5ChunkStorage implements Storage {
  /** Threads that share a larger band would each decode all of it. */
  private static final long MAX_SEEKABLE_BAND_BYTES = 8 << 20;

  private static final long MAX_NATIVE_BYTES = 32 << 20;

  private final Hdf5Source source;
  private final String name;
  private final ChunkTable table;
  private final ChunkFilters filters;
  private final byte[] fillValue;

  /** The dataset as an array of bytes, in which the last axes are merged if no chunk cuts them. */
  private final long[] shape;

  private final long[] chunkShape;
  private final long chunksPerBand;

  /**
   * Views the chunks of a table.
   *
   * @param fillValue the element in every chunk that was not written; empty for zeros
   */
  Hdf5ChunkStorage(
      Hdf5Source source, String name, ChunkTable table, ChunkFilters filters, byte[] fillValue) {
    this.source = source;
    this.name = name;
    this.table = table;
    this.filters = filters;
    this.fillValue = fillValue;
    int last = table.shape.length - 1;
    long innerBytes = table.elementBytes;
    while (last > 0 && table.chunkShape[last] == table.shape[last]) {
      innerBytes *= table.shape[last--];
    }
    shape = Arrays.copyOf(table.shape, last + 1);
    chunkShape = Arrays.copyOf(table.chunkShape, last + 1);
    shape[last] *= innerBytes;
    chunkShape[last] *= innerBytes;
    long count = 1;
    boolean interleaved = false;
    for (int axis = 0; axis <= last; axis++) {
      count *= interleaved ? Math.ceilDiv(shape[axis], chunkShape[axis]) : 1;
      interleaved |= Math.min(shape[axis], chunkShape[axis]) > 1;
    }
    chunksPerBand = count;
  }

  @Override
  public long size() {
    return Arrays.stream(shape).reduce(1, Math::multiplyExact);
  }

  @Override
  public boolean isSeekable() {
    return bandBytes() <= MAX_SEEKABLE_BAND_BYTES;
  }

  @Override
  public boolean isCopiedToReorder() {
    return true;
  }

  @Override
  public Reader open() throws IOException {
    return new ChunkReader();
  }

  private long bandBytes() {
    return filters.filters().isEmpty()
        ? 0
        : Math.min(chunksPerBand, table.chunks.size()) * table.chunkBytes;
  }

  private final class ChunkReader implements Reader {
    private final Reader file = source.bytes().open();
    private final Spool spool = new Spool();

    @SuppressWarnings("MustBeClosedChecker") // close() closes it.
    private final Arena arena = Arena.ofConfined();

    private final BitSet decoded = new BitSet();
    private MemorySegment decodedChunks = MemorySegment.NULL;
    private MemorySegment buffers = MemorySegment.NULL;
    private long band = -1;

    /** The index in the table of the band's first chunk that was written. */
    private int bandStart;

    ChunkReader() throws IOException {}

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      int last = shape.length - 1;
      for (long done = 0; done < into.byteSize(); ) {
        long rest = offset + done;
        long column = rest % shape[last];
        long run = Math.min(chunkShape[last] - column % chunkShape[last], shape[last] - column);
        long number = 0;
        long inChunk = 0;
        long gridStride = 1;
        long chunkStride = 1;
        for (int axis = last; axis >= 0; axis--) {
          long index = rest % shape[axis];
          rest /= shape[axis];
          number += index / chunkShape[axis] * gridStride;
          inChunk += index % chunkShape[axis] * chunkStride;
          gridStride *= Math.ceilDiv(shape[axis], chunkShape[axis]);
          chunkStride *= chunkShape[axis];
        }
        long bytes = Math.min(run, into.byteSize() - done);
        int index = table.indexOf(number);
        if (index < 0) {
          fill(into.asSlice(done, bytes), inChunk);
        } else {
          MemorySegment.copy(chunkAt(index), inChunk, into, done, bytes);
        }
        done += bytes;
      }
    }

    @Override
    public MemorySegment whole() throws IOException {
      return spool.contents(this, size());
    }

    @Override
    public void close() throws IOException {
      try (file;
          spool) {
        arena.close();
      }
    }

    private MemorySegment chunkAt(int index) throws IOException {
      StoredChunk chunk = table.chunks.get(index);
      if (filters.filters().isEmpty()) {
        return stored(chunk);
      }
      if (chunk.number() / chunksPerBand != band) {
        enterBand(chunk.number() / chunksPerBand);
      }
      int slot = index - bandStart;
      MemorySegment values = decodedChunks.asSlice(slot * table.chunkBytes, table.chunkBytes);
      if (!decoded.get(slot)) {
        decode(chunk, values);
        decoded.set(slot);
      }
      return values;
    }

    private void enterBand(long next) throws IOException {
      if (band < 0) {
        decodedChunks = allocate(bandBytes());
      }
      band = next;
      int first = table.indexOf(band * chunksPerBand);
      bandStart = first < 0 ? -first - 1 : first;
      decoded.clear();
    }

    private void decode(StoredChunk chunk, MemorySegment values) throws IOException {
      long needed = 2 * filters.bufferBytes(table.chunkBytes, chunk.size());
      if (needed > buffers.byteSize()) {
        buffers = allocate(Math.max(needed, 2 * buffers.byteSize()));
      }
      MemorySegment stored = stored(chunk);
      source.interpret(
          () -> name,
          () -> {
            filters.decode(stored, chunk.skippedFilters(), buffers, values);
            return values;
          });
    }

    private MemorySegment stored(StoredChunk chunk) throws IOException {
      return file.whole().asSlice(source.base() + chunk.address(), chunk.size());
    }

    private MemorySegment allocate(long bytes) throws IOException {
      return bytes <= MAX_NATIVE_BYTES
          ? arena.allocate(bytes)
          : MalformedFileException.whileReading(
              source.file(), () -> ScratchMemory.mapTemporaryFile(arena, bytes));
    }

    private void fill(MemorySegment piece, long inChunk) {
      long width = fillValue.length;
      if (width == 0) {
        piece.fill((byte) 0);
        return;
      }
      long filled = 0;
      for (; filled < Math.min(width, piece.byteSize()); filled++) {
        piece.set(JAVA_BYTE, filled, fillValue[(int) ((inChunk + filled) % width)]);
      }
      for (; filled < piece.byteSize(); filled *= 2) {
        MemorySegment.copy(piece, 0, piece, filled, Math.min(filled, piece.byteSize() - filled));
      }
    }
  }
}
