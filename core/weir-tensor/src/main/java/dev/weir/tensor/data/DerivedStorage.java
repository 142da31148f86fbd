package dev.weir.tensor.data;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads a storage that is made from tensors as it is asked for, each through a cursor of its own.
 */
abstract class DerivedStorage implements Storage.Reader {
  private final List<StoredTensor> parts;
  private final long size;
  private final @Nullable TensorReader[] cursors;

  /** For each part, the place of the first element in its cursor's block. */
  private final long[] starts;

  private final Spool spool = new Spool();

  DerivedStorage(List<StoredTensor> parts, long size) {
    this.parts = parts;
    this.size = size;
    cursors = new TensorReader[parts.size()];
    starts = new long[parts.size()];
  }

  @Override
  public final MemorySegment whole() throws IOException {
    return spool.of(this, size);
  }

  @Override
  public final void close() throws IOException {
    try (spool) {
      for (TensorReader cursor : cursors) {
        if (cursor != null) {
          cursor.close();
        }
      }
    }
  }

  /** The block of a part that holds a place, which is not before the last one asked for. */
  final ElementBlock blockAt(int part, long place) throws IOException {
    TensorReader cursor = cursors[part];
    if (cursor == null) {
      cursor = new TensorReader(parts.get(part), place, parts.get(part).length());
      cursors[part] = cursor;
      starts[part] = place;
    }
    while (place >= starts[part] + cursor.block.length) {
      starts[part] += cursor.block.length;
      if (!cursor.advance()) {
        throw new AssertionError("a part has no element " + place);
      }
    }
    return cursor.block;
  }

  /** Where that place lies in that block. */
  final int within(int part, long place) {
    return (int) (place - starts[part]);
  }
}
