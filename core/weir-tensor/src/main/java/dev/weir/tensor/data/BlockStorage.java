package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;

/**
 * Float32 values, in native byte order, that are decoded on demand from the fixed-size blocks of
 * another storage. Reading forward never reads the blocks backward, so they may be compressed.
 *
 * @param blockLength how many values a block holds
 * @param length how many values there are in all; the last block may be partly used
 */
public record BlockStorage(
    Storage blocks, int blockBytes, int blockLength, long length, Decoder decoder)
    implements Storage {
  /** How many values are decoded at a time: few enough to stay in a core's own cache. */
  private static final int BATCH_LENGTH = 16 << 10;

  /** Decodes one block, whose bytes it may overwrite. Several threads call it at once. */
  @FunctionalInterface
  public interface Decoder {
    /** Decodes the block that starts at {@code bytes[from]} to {@code values[to]} and onward. */
    void decode(byte[] bytes, int from, float[] values, int to);
  }

  /**
   * Creates the storage.
   *
   * @throws IllegalArgumentException unless there are exactly as many blocks as the values need
   */
  public BlockStorage {
    long needed = Math.ceilDiv(length, blockLength) * blockBytes;
    if (needed != blocks.size()) {
      throw new IllegalArgumentException(
          "%s values take %s bytes, and there are %s".formatted(length, needed, blocks.size()));
    }
  }

  /** The values, as a row-major tensor. */
  public StoredTensor tensor(List<Long> shape) {
    return StoredTensor.packed(DataType.FLOAT32, shape, this, ByteOrder.nativeOrder(), false);
  }

  @Override
  public long size() {
    return length * Float.BYTES;
  }

  @Override
  public boolean isSeekable() {
    return blocks.isSeekable();
  }

  @Override
  public boolean isCopiedToReorder() {
    return true;
  }

  @Override
  public Reader open() throws IOException {
    return new BatchReader(blocks.open());
  }

  /** Keeps the batch that it decoded last, since the next read may start in its last block. */
  private final class BatchReader implements Reader {
    private final Reader source;
    private final Arena arena = Arena.ofConfined();
    private final Spool spool = new Spool();
    private final int maxBlocks = Math.ceilDiv((int) Math.min(length, BATCH_LENGTH), blockLength);
    private final MemorySegment encoded = arena.allocate((long) maxBlocks * blockBytes);
    private final byte[] bytes = new byte[maxBlocks * blockBytes];
    private final float[] values = new float[maxBlocks * blockLength];

    /** The range of this storage's bytes that {@link #values} holds. */
    private long batchStart;

    private long batchEnd;

    BatchReader(Reader source) {
      this.source = source;
    }

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      long end = Objects.checkFromIndexSize(offset, into.byteSize(), size()) + into.byteSize();
      for (long at = offset; at < end; ) {
        if (at < batchStart || at >= batchEnd) {
          decodeBatch(at, end);
        }
        long count = Math.min(end, batchEnd) - at;
        MemorySegment.copy(
            MemorySegment.ofArray(values), at - batchStart, into, at - offset, count);
        at += count;
      }
    }

    @Override
    public MemorySegment whole() throws IOException {
      return spool.contents(this, size());
    }

    @Override
    public void close() throws IOException {
      try (source;
          spool) {
        arena.close();
      }
    }

    private void decodeBatch(long start, long end) throws IOException {
      long decodedBytes = (long) blockLength * Float.BYTES;
      long first = start / decodedBytes;
      int count = (int) Math.min(maxBlocks, Math.ceilDiv(end, decodedBytes) - first);
      source.read(first * blockBytes, encoded.asSlice(0, (long) count * blockBytes));
      MemorySegment.copy(encoded, JAVA_BYTE, 0, bytes, 0, count * blockBytes);
      for (int block = 0; block < count; block++) {
        decoder.decode(bytes, block * blockBytes, values, block * blockLength);
      }
      batchStart = first * decodedBytes;
      batchEnd = batchStart + count * decodedBytes;
    }
  }
}
