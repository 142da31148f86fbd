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
 * Reads a range of a tensor in row-major order and in bounded memory: either decoded, one {@link
 * ElementBlock} at a time, or as bytes. Not thread-safe.
 */
public final class TensorReader implements Closeable {
  /** Large enough to hide a system call, and small enough to stay in a core's own cache. */
  private static final int BUFFER_BYTES = 128 << 10;

  /** Mapping a file saves copying it, where enough is read to pay for the mapping. */
  private static final long WINDOW_BYTES = 8 << 20;

  /** What {@link #advance} read last. */
  public final ElementBlock block;

  private final StoredTensor tensor;
  private final int elementBytes;
  private final long end;
  private final Storage.Reader reader;
  private final @Nullable StridedGather gather;
  private final Arena arena = Arena.ofConfined();
  private MemorySegment buffer = MemorySegment.NULL;
  private long nextIndex;
  private MemorySegment filled = MemorySegment.NULL;
  private long consumedBytes;

  /** Reads the flat indices from {@code from}, inclusive, to {@code to}, exclusive. */
  public TensorReader(StoredTensor tensor, long from, long to) throws IOException {
    this.tensor = tensor;
    elementBytes = tensor.type().bytes();
    nextIndex = from;
    end = to;
    block = new ElementBlock(tensor.type(), to - from);
    gather =
        from == to || tensor.layout.isRowMajor(tensor.shape()) ? null : new StridedGather(tensor);
    reader = tensor.storage.open();
  }

  /**
   * Loads the next block, or returns false at the end. Every block but the last has {@link
   * ElementBlock#CAPACITY} elements.
   */
  public boolean advance() throws IOException {
    if (consumedBytes == filled.byteSize()) {
      if (nextIndex == end) {
        return false;
      }
      refill();
    }
    long bytes =
        Math.min(filled.byteSize() - consumedBytes, (long) ElementBlock.CAPACITY * elementBytes);
    block.load(filled.asSlice(consumedBytes, bytes));
    consumedBytes += bytes;
    return true;
  }

  /**
   * Fills a segment with the next elements, undecoded and little-endian. It must not be mixed with
   * {@link #advance}.
   */
  public void read(MemorySegment into) throws IOException {
    // A storage needs native memory to read into. With that, there is no second copy.
    boolean direct = into.isNative() && into.address() % Math.min(elementBytes, Long.BYTES) == 0;
    long pieceBytes = direct ? WINDOW_BYTES : BUFFER_BYTES;
    for (long at = 0; at < into.byteSize(); at += pieceBytes) {
      MemorySegment piece = into.asSlice(at, Math.min(pieceBytes, into.byteSize() - at));
      if (direct) {
        copyNext(piece);
      } else {
        piece.copyFrom(copyNext(buffer(piece.byteSize())));
      }
      nextIndex += piece.byteSize() / elementBytes;
    }
  }

  @Override
  public void close() throws IOException {
    try (reader) {
      arena.close();
    }
  }

  private void refill() throws IOException {
    StridedLayout layout = tensor.layout;
    long wanted = Math.min((end - nextIndex) * elementBytes, WINDOW_BYTES);
    boolean asStored =
        gather == null
            && layout.order() == ByteOrder.LITTLE_ENDIAN
            && !layout.negated()
            && !layout.conjugated();
    MemorySegment window =
        asStored && wanted > BUFFER_BYTES
            ? reader.window((layout.start() + nextIndex) * elementBytes, wanted)
            : null;
    filled = window == null ? copyNext(buffer(Math.min(wanted, BUFFER_BYTES))) : window;
    nextIndex += filled.byteSize() / elementBytes;
    consumedBytes = 0;
  }

  /** Allocated at its first use, since a mapped tensor needs none. */
  private MemorySegment buffer(long bytes) {
    if (buffer.byteSize() < bytes) {
      buffer = arena.allocate(Math.min(BUFFER_BYTES, (end - nextIndex) * elementBytes), 64);
    }
    return buffer.asSlice(0, bytes);
  }

  private MemorySegment copyNext(MemorySegment bytes) throws IOException {
    if (gather == null) {
      reader.read((tensor.layout.start() + nextIndex) * elementBytes, bytes);
    } else {
      gather.read(reader.whole(), nextIndex, bytes);
    }
    normalise(bytes);
    return bytes;
  }

  private void normalise(MemorySegment bytes) {
    StridedLayout layout = tensor.layout;
    DataType type = tensor.type();
    int part = type.isComplex() ? elementBytes / 2 : elementBytes;
    if (layout.order() == ByteOrder.BIG_ENDIAN) {
      for (long at = 0; at < bytes.byteSize(); at += part) {
        for (long low = at, high = at + part - 1; low < high; low++, high--) {
          byte kept = bytes.get(JAVA_BYTE, low);
          bytes.set(JAVA_BYTE, low, bytes.get(JAVA_BYTE, high));
          bytes.set(JAVA_BYTE, high, kept);
        }
      }
    }
    if (layout.negated() && type.isIntegral()) {
      negateIntegers(bytes);
    } else if (layout.negated()) {
      flipSigns(bytes, part);
    }
    if (layout.conjugated() && type.isComplex()) {
      flipSigns(bytes, elementBytes);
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
      carry =
          (~bytes.get(JAVA_BYTE, at) & 0xFF) + (at % elementBytes == 0 ? 1 : carry >> Byte.SIZE);
      bytes.set(JAVA_BYTE, at, (byte) carry);
    }
  }
}
