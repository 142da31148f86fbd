package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The base of readers that compute their bytes on demand from other tensors, each of which is read
 * forward through its own {@link TensorReader}.
 */
abstract class DerivedStorageReader implements Storage.Reader {
  /** Starting a new reader costs about as much as reading this many elements. */
  private static final int MAX_SKIPPED = 64 * ElementBlock.CAPACITY;

  private final List<StoredTensor> parts;
  private final long size;
  private final @Nullable TensorReader[] readers;

  /** For each part, the flat index of the first element in its reader's block. */
  private final long[] starts;

  private final Spool spool = new Spool();

  DerivedStorageReader(List<StoredTensor> parts, long size) {
    this.parts = parts;
    this.size = size;
    readers = new TensorReader[parts.size()];
    starts = new long[parts.size()];
  }

  @Override
  public final MemorySegment whole() throws IOException {
    return spool.contents(this, size);
  }

  @Override
  public final void close() throws IOException {
    try (spool) {
      for (TensorReader reader : readers) {
        if (reader != null) {
          reader.close();
        }
      }
    }
  }

  /** The block of a part that holds a flat index. It is fastest if the indices increase. */
  final ElementBlock blockAt(int part, long flatIndex) throws IOException {
    TensorReader reader = readers[part];
    long skipped = flatIndex - starts[part];
    if (reader == null || skipped < 0 || (skipped > MAX_SKIPPED && parts.get(part).isSeekable())) {
      if (reader != null) {
        readers[part] = null;
        reader.close();
      }
      reader = new TensorReader(parts.get(part), flatIndex, parts.get(part).length());
      readers[part] = reader;
      starts[part] = flatIndex;
    }
    while (flatIndex >= starts[part] + reader.block.length) {
      starts[part] += reader.block.length;
      if (!reader.advance()) {
        throw new AssertionError("a part has no element " + flatIndex);
      }
    }
    return reader.block;
  }

  /** Stores the low bytes of some bits, in little-endian order. */
  static void put(MemorySegment into, long at, int bytes, long bits) {
    for (int i = 0; i < bytes; i++) {
      into.set(JAVA_BYTE, at + i, (byte) (bits >>> (Byte.SIZE * i)));
    }
  }

  /** The position of a flat index within the block that {@link #blockAt} returned. */
  final int indexInBlock(int part, long flatIndex) {
    return (int) (flatIndex - starts[part]);
  }
}
