package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.tensor.DataType;
import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Reads a stretch of a tensor in row-major order, a block at a time, in memory that does not grow
 * with it. For one thread.
 */
public final class TensorReader implements Closeable {
  /** Large enough to hide a system call, and small enough to stay in a core's own cache. */
  private static final int BUFFER_BYTES = 128 << 10;

  /** Mapping a file saves copying it, where enough is read to pay for the mapping. */
  private static final long WINDOW_BYTES = 8 << 20;

  /** What {@link #advance} read last. */
  public final ElementBlock block;

  private final StoredTensor tensor;
  private final int size;
  private final long end;
  private final Storage.Reader reader;
  private final @Nullable Gather gather;
  private final Arena arena = Arena.ofConfined();
  private final MemorySegment buffer;
  private long unread;
  private MemorySegment filled = MemorySegment.NULL;
  private long taken;

  /** Reads the elements from one place up to another. */
  public TensorReader(StoredTensor tensor, long from, long to) throws IOException {
    this.tensor = tensor;
    size = tensor.type().bytes();
    unread = from;
    end = to;
    block = new ElementBlock(tensor.type(), to - from);
    gather =
        from == to || tensor.arrangement.isRowMajor(tensor.shape()) ? null : new Gather(tensor);
    reader = tensor.storage.open();
    buffer = arena.allocate(Math.min(BUFFER_BYTES, (to - from) * size), 64);
  }

  /**
   * Moves on to the next block, if there is one. All but the last have {@link
   * ElementBlock#CAPACITY}.
   */
  public boolean advance() throws IOException {
    if (taken == filled.byteSize()) {
      if (unread == end) {
        return false;
      }
      refill();
    }
    long bytes = Math.min(filled.byteSize() - taken, (long) ElementBlock.CAPACITY * size);
    block.load(filled.asSlice(taken, bytes));
    taken += bytes;
    return true;
  }

  @Override
  public void close() throws IOException {
    try (reader) {
      arena.close();
    }
  }

  private void refill() throws IOException {
    StridedLayout arrangement = tensor.arrangement;
    long wanted = Math.min((end - unread) * size, WINDOW_BYTES);
    boolean asStored =
        gather == null
            && arrangement.order() == ByteOrder.LITTLE_ENDIAN
            && !arrangement.negated()
            && !arrangement.conjugated();
    MemorySegment window =
        asStored && wanted > BUFFER_BYTES
            ? reader.window((arrangement.start() + unread) * size, wanted)
            : null;
    filled = window == null ? copyNext() : window;
    unread += filled.byteSize() / size;
    taken = 0;
  }

  private MemorySegment copyNext() throws IOException {
    MemorySegment bytes = buffer.asSlice(0, Math.min((end - unread) * size, buffer.byteSize()));
    if (gather == null) {
      reader.read((tensor.arrangement.start() + unread) * size, bytes);
    } else {
      gather.read(reader.whole(), unread, bytes);
    }
    normalise(bytes);
    return bytes;
  }

  private void normalise(MemorySegment bytes) {
    StridedLayout arrangement = tensor.arrangement;
    DataType type = tensor.type();
    int part = type.isComplex() ? size / 2 : size;
    if (arrangement.order() == ByteOrder.BIG_ENDIAN) {
      for (long at = 0; at < bytes.byteSize(); at += part) {
        for (long low = at, high = at + part - 1; low < high; low++, high--) {
          byte kept = bytes.get(JAVA_BYTE, low);
          bytes.set(JAVA_BYTE, low, bytes.get(JAVA_BYTE, high));
          bytes.set(JAVA_BYTE, high, kept);
        }
      }
    }
    if (arrangement.negated() && type.isIntegral()) {
      negateIntegers(bytes);
    } else if (arrangement.negated()) {
      flipSigns(bytes, part);
    }
    if (arrangement.conjugated() && type.isComplex()) {
      flipSigns(bytes, size);
    }
  }

  private static void flipSigns(MemorySegment bytes, int every) {
    for (long at = every - 1L; at < bytes.byteSize(); at += every) {
      bytes.set(JAVA_BYTE, at, (byte) (bytes.get(JAVA_BYTE, at) ^ 0x80));
    }
  }

  private void negateIntegers(MemorySegment bytes) {
    int carry = 0;
    for (long at = 0; at < bytes.byteSize(); at++) {
      carry = (~bytes.get(JAVA_BYTE, at) & 0xFF) + (at % size == 0 ? 1 : carry >> Byte.SIZE);
      bytes.set(JAVA_BYTE, at, (byte) carry);
    }
  }
}
