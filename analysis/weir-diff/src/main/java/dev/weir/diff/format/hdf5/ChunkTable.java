package dev.weir.diff.format.hdf5;

import io.jhdf.Constants;
import io.jhdf.Utils;
import io.jhdf.btree.BTreeV1;
import io.jhdf.dataset.chunked.Chunk;
import io.jhdf.dataset.chunked.DatasetInfo;
import io.jhdf.dataset.chunked.indexing.BTreeIndex;
import io.jhdf.dataset.chunked.indexing.SingleChunkIndex;
import io.jhdf.exceptions.HdfException;
import io.jhdf.object.message.DataLayoutMessage.ChunkedDataLayoutMessage;
import io.jhdf.object.message.DataLayoutMessage.ChunkedDataLayoutMessageV4;
import io.jhdf.object.message.DataSpace;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** The chunks of a dataset that were written, and where the file has them. */
final class ChunkTable {
  private static final Comparator<StoredChunk> BY_NUMBER =
      Comparator.comparingLong(StoredChunk::number);

  /**
   * A chunk.
   *
   * @param number its row-major position in the grid of chunks
   * @param skippedFilters has a bit set for each filter that was not applied to it
   */
  record StoredChunk(long number, long address, long size, int skippedFilters) {}

  final long[] shape;
  final long[] chunkShape;
  final int elementBytes;
  final long chunkBytes;

  /** In order of their numbers. */
  final List<StoredChunk> chunks = new ArrayList<>();

  private boolean edgesAreUnfiltered;

  /** A table with no chunks yet. */
  ChunkTable(long[] shape, long[] chunkShape, int elementBytes) {
    if (shape.length == 0
        || chunkShape.length != shape.length
        || Arrays.stream(chunkShape).anyMatch(size -> size <= 0)) {
      throw new HdfException("its chunks have the shape " + Arrays.toString(chunkShape));
    }
    this.shape = shape;
    this.chunkShape = chunkShape;
    this.elementBytes = elementBytes;
    chunkBytes = Arrays.stream(chunkShape).reduce(elementBytes, Math::multiplyExact);
  }

  /** Reads the index of the original file format. */
  static ChunkTable read(MappedHdf5 file, ChunkedDataLayoutMessage layout, DataSpace space) {
    var table = withShape(space, layout.getChunkDimensions(), layout.getSize());
    if (file.isDefined(layout.getBTreeAddress())) {
      BTreeV1.createDataBTree(file, layout.getBTreeAddress(), table.shape.length)
          .getChunks()
          .forEach(table::add);
    }
    return table.sorted();
  }

  /** Reads one of the indexes that came with HDF5 1.10. */
  static ChunkTable read(
      MappedHdf5 file,
      ChunkedDataLayoutMessageV4 layout,
      DataSpace space,
      boolean edgesUnfiltered) {
    int[] sizes = layout.getChunkDimensions();
    int[] chunkShape = Arrays.copyOf(sizes, sizes.length - 1);
    var table = withShape(space, chunkShape, sizes[sizes.length - 1]);
    table.edgesAreUnfiltered = edgesUnfiltered;
    long address = layout.getAddress();
    if (!file.isDefined(address)) {
      return table;
    }
    long bytes = table.chunkBytes;
    var info = new DatasetInfo(Math.toIntExact(bytes), table.shape, chunkShape);
    ChunkArrays.Visitor visitor = table.arrayVisitor(space.getMaxSizes());
    switch (layout.getIndexingType()) {
      case ChunkedDataLayoutMessageV4.SINGLE_CHUNK_INDEX ->
          new SingleChunkIndex(layout, info).getAllChunks().forEach(table::add);
      case ChunkedDataLayoutMessageV4.IMPLICIT_INDEX -> {
        long count = Utils.totalChunks(space.getMaxSizes(), chunkShape);
        file.source().checkRange(address, Math.multiplyExact(count, bytes));
        file.charge(count);
        for (long i = 0; i < count; i++) {
          visitor.accept(i, address + i * bytes, bytes, 0);
        }
      }
      case ChunkedDataLayoutMessageV4.FIXED_ARRAY_INDEX ->
          new ChunkArrays(file, bytes, visitor).readFixed(address);
      case ChunkedDataLayoutMessageV4.EXTENSIBLE_ARRAY_INDEX ->
          new ChunkArrays(file, bytes, visitor).readExtensible(address);
      default -> new BTreeIndex(file, address, info).getAllChunks().forEach(table::add);
    }
    return table.sorted();
  }

  /** The index of a chunk in {@link #chunks}, or as for a binary search if it was not written. */
  int indexOf(long number) {
    return Collections.binarySearch(chunks, new StoredChunk(number, 0, 0, 0), BY_NUMBER);
  }

  private static ChunkTable withShape(DataSpace space, int[] chunkShape, int elementBytes) {
    long[] sizes = Arrays.stream(chunkShape).asLongStream().toArray();
    return new ChunkTable(space.getDimensionsAsLong(), sizes, elementBytes);
  }

  /** An array is laid out for the largest shape, with the unlimited axis varying slowest. */
  private ChunkArrays.Visitor arrayVisitor(long[] maxShape) {
    int slowest =
        IntStream.range(0, shape.length)
            .filter(axis -> maxShape[axis] == Constants.UNDEFINED_ADDRESS)
            .findFirst()
            .orElse(0);
    return (position, address, size, skipped) -> {
      long[] start = new long[shape.length];
      long rest = position;
      for (int axis = shape.length - 1; axis >= 0; axis--) {
        if (axis != slowest) {
          long count = Math.ceilDiv(maxShape[axis], chunkShape[axis]);
          start[axis] = rest % count * chunkShape[axis];
          rest /= count;
        }
      }
      start[slowest] = Math.multiplyExact(rest, chunkShape[slowest]);
      add(start, address, size, skipped);
    };
  }

  private void add(Chunk chunk) {
    int skipped = chunk.getFilterMask().stream().map(filter -> 1 << filter).sum();
    add(chunk.getChunkOffset(), chunk.getAddress(), chunk.getSize(), skipped);
  }

  private void add(long[] start, long address, long size, int skippedFilters) {
    long number = 0;
    boolean atEdge = false;
    for (int axis = 0; axis < shape.length; axis++) {
      if (start[axis] < 0 || start[axis] % chunkShape[axis] != 0) {
        throw new HdfException("a chunk starts at " + Arrays.toString(start));
      }
      if (start[axis] >= shape[axis]) {
        // Space can be allocated for more than the dataset has now.
        return;
      }
      atEdge |= start[axis] + chunkShape[axis] > shape[axis];
      number =
          number * Math.ceilDiv(shape[axis], chunkShape[axis]) + start[axis] / chunkShape[axis];
    }
    chunks.add(
        new StoredChunk(number, address, size, atEdge && edgesAreUnfiltered ? ~0 : skippedFilters));
  }

  private ChunkTable sorted() {
    chunks.sort(BY_NUMBER);
    for (int i = 1; i < chunks.size(); i++) {
      if (chunks.get(i).number == chunks.get(i - 1).number) {
        throw new HdfException("two of its chunks start at the same place");
      }
    }
    return this;
  }
}
