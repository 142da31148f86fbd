package dev.weir.diff.format.hdf5;

import dev.weir.diff.file.RawBytes;
import dev.weir.diff.format.hdf5.ChunkTable.StoredChunk;
import dev.weir.tensor.data.Storage;
import io.jhdf.Utils;
import io.jhdf.exceptions.HdfException;
import io.jhdf.object.message.DataLayoutMessage;
import io.jhdf.object.message.DataLayoutMessage.ChunkedDataLayoutMessage;
import io.jhdf.object.message.DataLayoutMessage.ChunkedDataLayoutMessageV4;
import io.jhdf.object.message.DataLayoutMessage.CompactDataLayoutMessage;
import io.jhdf.object.message.DataLayoutMessage.ContiguousDataLayoutMessage;
import io.jhdf.object.message.DataSpace;
import io.jhdf.object.message.FilterPipelineMessage;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds the bytes of each of a file's datasets. */
final class Hdf5Layout {
  private static final int CHUNKED = 2;
  private static final int VIRTUAL = 3;
  private static final int UNFILTERED_EDGES = 0x01;
  private static final int HAS_FILL_VALUE = 0x20;

  /** For a whole file. A few bytes could otherwise claim hours of work. */
  private static final long MAX_UNWRITTEN_BYTES = 4L << 30;

  /** What a dataset has for values. */
  sealed interface Values {}

  /** All its elements, in row-major order. */
  record Decoded(Storage elements) implements Values {}

  /** At most its stored bytes. Those in another file are never opened, and so are never equal. */
  record Undecoded(String reason, @Nullable RawBytes bytes) implements Values {}

  private final MappedHdf5 file;
  private long unwrittenBytes;

  Hdf5Layout(MappedHdf5 file) {
    this.file = file;
  }

  Values valuesOf(String name, Hdf5Header dataset, Hdf5Type type, DataSpace space) {
    ByteBuffer message = dataset.get(Hdf5Header.LAYOUT);
    int layoutClass = message.get(0) < 3 ? message.get(2) : message.get(1);
    if (layoutClass == VIRTUAL || dataset.has(Hdf5Header.EXTERNAL_FILES)) {
      String kind = layoutClass == VIRTUAL ? "is a virtual dataset" : "is stored in other files";
      return new Undecoded(
          kind + ", which Weir does not open; `h5repack -l CONTI` copies the values in", null);
    }
    long length = space.getTotalLength();
    long bytes = Math.multiplyExact(length, type.size());
    if (bytes == 0) {
      return new Decoded(file.source().range(0, 0));
    }
    DataLayoutMessage layout = parse(message, layoutClass);
    if (layout instanceof CompactDataLayoutMessage compact) {
      requireSize(compact.getDataBuffer().remaining(), bytes);
      return new Decoded(file.storageOf(compact.getDataBuffer()));
    }
    if (layout instanceof ContiguousDataLayoutMessage contiguous) {
      // The oldest versions of the message have no size.
      requireSize(contiguous.getSize() < 0 ? bytes : contiguous.getSize(), bytes);
      if (file.isDefined(contiguous.getAddress())) {
        return new Decoded(file.source().range(contiguous.getAddress(), bytes));
      }
    }
    ChunkTable table =
        switch (layout) {
          case ChunkedDataLayoutMessage old -> ChunkTable.read(file, old, space);
          case ChunkedDataLayoutMessageV4 recent ->
              ChunkTable.read(file, recent, space, (message.get(2) & UNFILTERED_EDGES) != 0);
          default -> new ChunkTable(new long[] {length}, new long[] {length}, type.size());
        };
    requireSize(table.elementBytes, type.size());
    return chunked(name, dataset, table, bytes);
  }

  /** Version 5 only widens the sizes in a chunk index, and an index states their width itself. */
  private DataLayoutMessage parse(ByteBuffer message, int layoutClass) {
    ByteBuffer known = message;
    if (layoutClass == CHUNKED && message.get(0) == 5) {
      known = ByteBuffer.allocate(message.limit()).order(ByteOrder.LITTLE_ENDIAN);
      known.put(message).put(0, (byte) 4).flip();
    }
    return DataLayoutMessage.createDataLayoutMessage(known, file.getSuperblock(), new BitSet());
  }

  private Values chunked(String name, Hdf5Header dataset, ChunkTable table, long bytes) {
    var filters =
        new ChunkFilters(
            dataset
                .find(Hdf5Header.FILTERS)
                .map(message -> new FilterPipelineMessage(message, new BitSet()).getFilters())
                .orElse(List.of()));
    byte[] fillValue = fillValue(dataset, table.elementBytes);
    for (StoredChunk chunk : table.chunks) {
      file.source().checkRange(chunk.address(), chunk.size());
      file.charge(chunk.size());
    }
    Optional<String> obstacle = filters.obstacle(table.chunkBytes);
    if (obstacle.isPresent()) {
      String reason = obstacle.get() + "; `h5repack -f NONE` removes filters";
      return new Undecoded(reason, rawChunks(table, filters, fillValue));
    }
    for (StoredChunk chunk : table.chunks) {
      if (filters.filters().isEmpty()) {
        requireSize(chunk.size(), table.chunkBytes);
      } else if (table.chunkBytes / ChunkFilters.MAX_RATIO > chunk.size()) {
        throw new HdfException(
            "a chunk of " + chunk.size() + " bytes cannot decode to " + table.chunkBytes);
      }
    }
    long unwritten = Math.max(0, bytes - table.chunks.size() * table.chunkBytes);
    if (unwritten > MAX_UNWRITTEN_BYTES - unwrittenBytes) {
      return new Undecoded(
          "has %s bytes that were never written, and Weir fills in at most 4 GiB in a file"
              .formatted(unwritten),
          rawChunks(table, filters, fillValue));
    }
    unwrittenBytes += unwritten;
    return new Decoded(new Hdf5ChunkStorage(file.source(), name, table, filters, fillValue));
  }

  private RawBytes rawChunks(ChunkTable table, ChunkFilters filters, byte[] fillValue) {
    var description = new StringBuilder(Arrays.toString(table.chunkShape));
    description.append(filters).append(Arrays.toString(fillValue));
    for (StoredChunk chunk : table.chunks) {
      description.append(' ').append(chunk.number()).append('/').append(chunk.skippedFilters());
    }
    return new RawBytes(
        description.toString(),
        table.chunks.stream()
            .map(chunk -> file.source().range(chunk.address(), chunk.size()))
            .toList());
  }

  /** Empty if the dataset has none of its own. */
  private static byte[] fillValue(Hdf5Header dataset, int elementBytes) {
    Optional<ByteBuffer> sized =
        dataset
            .find(Hdf5Header.FILL_VALUE)
            .filter(in -> in.get(0) < 3 ? in.get(3) != 0 : (in.get(1) & HAS_FILL_VALUE) != 0)
            .map(in -> in.position(in.get(0) < 3 ? 4 : 2))
            .or(() -> dataset.find(Hdf5Header.OLD_FILL_VALUE));
    int size = sized.map(ByteBuffer::getInt).orElse(0);
    if (size <= 0) {
      return new byte[0];
    }
    requireSize(size, elementBytes);
    ByteBuffer stored = Utils.createSubBuffer(sized.orElseThrow(), size);
    byte[] value = new byte[size];
    stored.get(value);
    return value;
  }

  private static void requireSize(long found, long expected) {
    if (found != expected) {
      throw new HdfException(
          "it has " + found + " bytes where its type and shape need " + expected);
    }
  }
}
