package dev.weir.diff.format.hdf5;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.jhdf.exceptions.HdfException;
import io.jhdf.filter.BitShuffleFilter;
import io.jhdf.filter.Filter;
import io.jhdf.filter.Lz4Filter;
import io.jhdf.object.message.FilterPipelineMessage.FilterInfo;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;

/**
 * Undoes a dataset's filters on one chunk. jHDF decodes LZ4 and bitshuffle. Its pipeline is not
 * used, because it holds a chunk of any size on the heap, applies the filters that a chunk skipped,
 * and verifies no checksum.
 */
record ChunkFilters(List<FilterInfo> filters) {
  /** No compressor here exceeds deflate's ratio. */
  static final int MAX_RATIO = 1032;

  private static final int DEFLATE = 1;
  private static final int SHUFFLE = 2;
  private static final int FLETCHER32 = 3;
  private static final int LZF = 32000;
  private static final int LZ4 = 32004;
  private static final int BITSHUFFLE = 32008;
  private static final int BITSHUFFLE_WITH_LZ4 = 2;

  /** The newer file format leaves out the names of HDF5's own filters. */
  private static final Map<Integer, String> NAMES = Map.of(4, "szip", 5, "nbit", 6, "scaleoffset");

  /** A chunk is decoded through buffers, whose sizes are ints. */
  private static final int MAX_CHUNK_BYTES = Integer.MAX_VALUE - 1024;

  private static final int MAX_HEAP_CHUNK_BYTES = 8 << 20;

  private static final int CHECKSUM_BYTES = 4;

  /** Why chunks of a size cannot be decoded, as the predicate of a sentence. */
  Optional<String> obstacle(long chunkBytes) {
    for (int i = 0; i < filters.size(); i++) {
      FilterInfo filter = filters.get(i);
      if (!isKnown(filter)) {
        String name = NAMES.getOrDefault(filter.getId(), filter.getName()).split(";", -1)[0];
        return Optional.of(
            "is compressed with filter %s (%s), which Weir does not decode"
                .formatted(filter.getId(), name));
      }
      boolean onHeap = filter.getId() == LZ4 || filter.getId() == BITSHUFFLE;
      if (chunkBytes > (onHeap ? MAX_HEAP_CHUNK_BYTES : MAX_CHUNK_BYTES)) {
        return Optional.of(
            "has filtered chunks of " + chunkBytes + " bytes, which is more than Weir decodes");
      }
      if (filter.getId() == BITSHUFFLE
          && compresses(filter)
          && hasOddBlocks(filter, sizeBefore(i, 0, chunkBytes))) {
        return Optional.of(
            "has chunks that end in a short bitshuffle block, which Weir does not decode");
      }
    }
    return filters.stream().filter(ChunkFilters::compresses).count() > 1
        ? Optional.of("is compressed twice, which Weir does not undo")
        : Optional.empty();
  }

  /** The size of each of the two buffers that {@link #decode} needs. */
  long bufferBytes(long chunkBytes, long storedBytes) {
    return filters.size() < 2
        ? 0
        : Math.max(storedBytes, sizeBefore(filters.size(), 0, chunkBytes));
  }

  /**
   * Fills {@code chunk} from its stored form.
   *
   * @param skipped has a bit set for each filter that was not applied to this chunk
   */
  void decode(MemorySegment stored, int skipped, MemorySegment buffers, MemorySegment chunk) {
    int last = Integer.numberOfTrailingZeros(~skipped);
    long half = buffers.byteSize() / 2;
    long free = 0;
    MemorySegment data = stored;
    for (int i = filters.size() - 1; i >= last; i--) {
      FilterInfo filter = filters.get(i);
      if ((skipped & (1 << i)) != 0) {
        continue;
      }
      if (filter.getId() == FLETCHER32) {
        data = withoutChecksum(data);
      } else {
        long size = compresses(filter) ? sizeBefore(i, skipped, chunk.byteSize()) : data.byteSize();
        MemorySegment out = i == last ? chunk : buffers.asSlice(free, size);
        requireSize(size, out.byteSize());
        undo(filter, data, out);
        data = out;
        free = half - free;
      }
    }
    requireSize(data.byteSize(), chunk.byteSize());
    if (!data.equals(chunk)) {
      chunk.copyFrom(data);
    }
  }

  @Override
  public String toString() {
    return filters.stream()
        .map(filter -> filter.getId() + Arrays.toString(filter.getData()))
        .toList()
        .toString();
  }

  private static boolean isKnown(FilterInfo filter) {
    return switch (filter.getId()) {
      case DEFLATE, SHUFFLE, FLETCHER32, LZF, LZ4 -> true;
      case BITSHUFFLE -> setting(filter, 4) == 0 || setting(filter, 4) == BITSHUFFLE_WITH_LZ4;
      default -> false;
    };
  }

  private static boolean compresses(FilterInfo filter) {
    return switch (filter.getId()) {
      case SHUFFLE, FLETCHER32 -> false;
      case BITSHUFFLE -> setting(filter, 4) != 0;
      default -> true;
    };
  }

  private static int setting(FilterInfo filter, int index) {
    int[] settings = filter.getData();
    return index < settings.length ? settings[index] : 0;
  }

  /** A chunk's size as it entered a filter, if none of the earlier ones compresses. */
  private long sizeBefore(int filter, int skipped, long chunkBytes) {
    long size = chunkBytes;
    for (int i = 0; i < filter; i++) {
      if (filters.get(i).getId() == FLETCHER32 && (skipped & (1 << i)) == 0) {
        size += CHECKSUM_BYTES;
      }
    }
    return size;
  }

  private static void undo(FilterInfo filter, MemorySegment in, MemorySegment out) {
    switch (filter.getId()) {
      case DEFLATE -> inflate(in, out);
      case SHUFFLE -> unshuffle(in, out, setting(filter, 0));
      case LZF -> decompressLzf(in.asByteBuffer(), out.asByteBuffer());
      default -> undoOnHeap(filter, in, out);
    }
  }

  private static void inflate(MemorySegment in, MemorySegment out) {
    try (var inflater = new Inflater()) {
      inflater.setInput(in.asByteBuffer());
      requireSize(inflater.inflate(out.asByteBuffer()), out.byteSize());
      // The stream's own checksum is verified only when its end is reached.
      if (inflater.inflate(new byte[1]) > 0 || !inflater.finished()) {
        throw new HdfException("a compressed chunk does not end where it should");
      }
    } catch (DataFormatException failure) {
      throw new HdfException("a chunk cannot be inflated (" + failure.getMessage() + ")");
    }
  }

  private static void unshuffle(MemorySegment in, MemorySegment out, int width) {
    int count = Math.toIntExact(in.byteSize() / width);
    for (int plane = 0; count > 0 && plane < width; plane++) {
      for (long i = 0; i < count; i++) {
        out.set(JAVA_BYTE, i * width + plane, in.get(JAVA_BYTE, (long) plane * count + i));
      }
    }
    out.asSlice((long) count * width).copyFrom(in.asSlice((long) count * width));
  }

  /** jHDF's library for this makes Java warn of its use of Unsafe. */
  private static void decompressLzf(ByteBuffer in, ByteBuffer out) {
    while (in.hasRemaining()) {
      int control = Byte.toUnsignedInt(in.get());
      int repeated = control >>> 5;
      if (repeated == 0) {
        for (int i = 0; i <= control; i++) {
          out.put(in.get());
        }
      } else {
        repeated += 2 + (repeated == 7 ? Byte.toUnsignedInt(in.get()) : 0);
        int distance = ((control & 0x1F) << 8) + Byte.toUnsignedInt(in.get()) + 1;
        for (int i = 0; i < repeated; i++) {
          out.put(out.get(out.position() - distance));
        }
      }
    }
    requireSize(out.position(), out.limit());
  }

  /** jHDF believes the size that a compressed chunk starts with. */
  private static void undoOnHeap(FilterInfo filter, MemorySegment in, MemorySegment out) {
    boolean isLz4 = filter.getId() == LZ4;
    if (compresses(filter)) {
      ByteBuffer header = in.asByteBuffer();
      requireSize(header.getLong(), out.byteSize());
      if (!isLz4) {
        requireSize(header.getInt(), bitshuffleBlockBytes(filter));
      }
    }
    Filter decoder = isLz4 ? new Lz4Filter() : new BitShuffleFilter();
    byte[] decoded = decoder.decode(in.toArray(JAVA_BYTE), Arrays.copyOf(filter.getData(), 5));
    out.copyFrom(MemorySegment.ofArray(decoded));
  }

  /** jHDF takes a short last block for plain values, and fails if there is no block at all. */
  private static boolean hasOddBlocks(FilterInfo bitshuffle, long bytes) {
    long block = bitshuffleBlockBytes(bitshuffle);
    long smallestBlock = 8L * setting(bitshuffle, 2);
    return bytes < block ? bytes < smallestBlock : bytes % block >= smallestBlock;
  }

  private static long bitshuffleBlockBytes(FilterInfo filter) {
    long width = setting(filter, 2);
    int length = setting(filter, 3);
    return width * (length > 0 ? length : Math.max(128, 8192 / width / 8 * 8));
  }

  private static MemorySegment withoutChecksum(MemorySegment data) {
    ByteBuffer bytes = data.asByteBuffer();
    int size = bytes.limit() - CHECKSUM_BYTES;
    long sum = 0;
    long sumOfSums = 0;
    for (int at = 0; at < size; at += 2) {
      sum += at + 1 < size ? bytes.getChar(at) : Byte.toUnsignedInt(bytes.get(at)) << 8;
      sum = (sum & 0xFFFF) + (sum >>> 16);
      sumOfSums += sum;
    }
    int stored = bytes.order(ByteOrder.LITTLE_ENDIAN).getInt(size);
    if (sum % 0xFFFF != (stored & 0xFFFF) % 0xFFFF
        || sumOfSums % 0xFFFF != (stored >>> 16) % 0xFFFF) {
      throw new HdfException("a chunk's checksum does not match");
    }
    return data.asSlice(0, size);
  }

  private static void requireSize(long found, long expected) {
    if (found != expected) {
      throw new HdfException("a chunk decodes to " + found + " bytes, and should to " + expected);
    }
  }
}
