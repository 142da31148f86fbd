package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that is put together on demand from rectangular chunks, which need not form a grid.
 *
 * <p>Any row-major range of the whole holds one row-major range of each chunk. So a read visits
 * each chunk once, and keeps only one open, however many take turns within a row.
 */
public final class ChunkedStorage implements Storage {
  private static final int STAGING_BYTES = 64 << 10;

  /** A part of the whole. */
  public interface Chunk {
    /** Where it lies. */
    Box box();

    /** Its values, with the whole's type and the box's shape. Any thread may ask, many times. */
    StoredTensor values() throws IOException;
  }

  private final List<? extends Chunk> chunks;
  private final int width;
  private final long[] strides;
  private final long size;

  private ChunkedStorage(DataType type, List<Long> shape, List<? extends Chunk> chunks) {
    this.chunks = chunks;
    width = type.bytes();
    strides = Shapes.strides(shape, false).stream().mapToLong(each -> each * width).toArray();
    size = Shapes.length(shape) * width;
  }

  /**
   * The whole tensor, which must have an axis. The chunks must have passed {@link
   * Box#requireTiling}. None is asked for its values yet.
   */
  public static StoredTensor tensor(DataType type, List<Long> shape, List<? extends Chunk> chunks) {
    return StoredTensor.packed(type, shape, new ChunkedStorage(type, shape, chunks));
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public boolean isCopiedToReorder() {
    return true;
  }

  @Override
  public Reader open() {
    return new AssemblingReader();
  }

  /** How many of a box's bytes come before an offset of the whole. */
  private long bytesBefore(Box box, long offset) {
    long before = 0;
    long rest = offset;
    long slab = box.length() * width;
    for (int axis = 0; axis < strides.length; axis++) {
      long index = rest / strides[axis] - box.start(axis);
      if (index < 0 || index >= box.size(axis)) {
        return index < 0 ? before : before + slab;
      }
      slab /= box.size(axis);
      before += index * slab;
      rest %= strides[axis];
    }
    return before + rest;
  }

  /** The offset in the whole of one of a box's bytes. */
  private long offsetOf(Box box, long inBox) {
    long offset = inBox % width;
    long rest = inBox / width;
    for (int axis = strides.length - 1; axis >= 0; axis--) {
      offset += (box.start(axis) + rest % box.size(axis)) * strides[axis];
      rest /= box.size(axis);
    }
    return offset;
  }

  /** The length in bytes of the runs of a box that are contiguous in the whole. */
  private long runBytes(Box box) {
    int axis = strides.length - 1;
    while (axis > 0 && box.size(axis) * strides[axis] == strides[axis - 1]) {
      axis--;
    }
    return box.size(axis) * strides[axis];
  }

  private final class AssemblingReader implements Reader {
    @SuppressWarnings("MustBeClosedChecker") // close() closes it.
    private final Arena arena = Arena.ofConfined();

    private final Spool spool = new Spool();
    private MemorySegment staging = MemorySegment.NULL;
    private MemorySegment assembled = MemorySegment.NULL;
    private @Nullable OpenChunk current;

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      for (Chunk chunk : chunks) {
        long from = bytesBefore(chunk.box(), offset);
        long to = bytesBefore(chunk.box(), offset + into.byteSize());
        if (from < to) {
          scatter(open(chunk), from, to, into, offset);
        }
      }
    }

    /**
     * A range within one chunk is that chunk's own window. One across chunks that are runs of the
     * whole is as fast to read in small pieces. Where chunks take turns, a window is assembled, so
     * that each is opened seldom.
     */
    @Override
    public @Nullable MemorySegment window(long offset, long bytes) throws IOException {
      boolean interleaved = false;
      for (Chunk chunk : chunks) {
        Box box = chunk.box();
        long from = bytesBefore(box, offset);
        long held = bytesBefore(box, offset + bytes) - from;
        if (held == bytes) {
          OpenChunk source = open(chunk);
          return source.reader.window(source.start + from, bytes);
        }
        interleaved |= held > 0 && runBytes(box) < box.length() * width;
      }
      if (!interleaved) {
        return null;
      }
      if (assembled.byteSize() < bytes) {
        assembled = arena.allocate(bytes, 64);
      }
      MemorySegment window = assembled.asSlice(0, bytes);
      read(offset, window);
      return window;
    }

    @Override
    public MemorySegment whole() throws IOException {
      return spool.contents(this, size);
    }

    @Override
    public void close() throws IOException {
      try (arena;
          spool) {
        closeCurrent();
      }
    }

    /** Copies a range of a chunk's bytes into a segment that starts at an offset of the whole. */
    private void scatter(OpenChunk source, long from, long to, MemorySegment into, long offset)
        throws IOException {
      Box box = source.chunk.box();
      long run = runBytes(box);
      if (from / run == (to - 1) / run) {
        source.read(from, into.asSlice(offsetOf(box, from) - offset, to - from));
        return;
      }
      if (staging.byteSize() == 0) {
        staging = arena.allocate(Math.min(size, STAGING_BYTES), 64);
      }
      for (long first = from; first < to; first += STAGING_BYTES) {
        long end = Math.min(to, first + STAGING_BYTES);
        source.read(first, staging.asSlice(0, end - first));
        for (long at = first; at < end; ) {
          long bytes = Math.min(end - at, run - at % run);
          MemorySegment.copy(staging, at - first, into, offsetOf(box, at) - offset, bytes);
          at += bytes;
        }
      }
    }

    @SuppressWarnings("ReferenceEquality") // A chunk is its own identity.
    private OpenChunk open(Chunk chunk) throws IOException {
      if (current == null || current.chunk != chunk) {
        closeCurrent();
        current = OpenChunk.of(chunk);
      }
      return current;
    }

    private void closeCurrent() throws IOException {
      OpenChunk closing = current;
      current = null;
      if (closing != null) {
        closing.reader.close();
      }
    }
  }

  /** A reader that has a chunk's values, in row-major order, from {@code start} on. */
  private record OpenChunk(Chunk chunk, Reader reader, long start) {
    static OpenChunk of(Chunk chunk) throws IOException {
      StoredTensor values = chunk.values();
      return values.layout.isPlain(values.shape())
          ? new OpenChunk(
              chunk, values.storage.open(), values.layout.start() * values.type().bytes())
          : new OpenChunk(chunk, new ConcatenatedStorage(List.of(values), 0).open(), 0);
    }

    void read(long offset, MemorySegment into) throws IOException {
      reader.read(start + offset, into);
    }
  }
}
