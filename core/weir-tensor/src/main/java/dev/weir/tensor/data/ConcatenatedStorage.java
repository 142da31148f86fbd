package dev.weir.tensor.data;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A lazy concatenation of tensors along an axis. They must have the same type, and the same size
 * along every other axis.
 */
public record ConcatenatedStorage(List<StoredTensor> parts, int axis) implements Storage {
  /** The concatenated tensor. */
  public StoredTensor tensor() {
    var shape = new ArrayList<>(parts.getFirst().shape());
    shape.set(axis, parts.stream().mapToLong(part -> part.shape().get(axis)).sum());
    return StoredTensor.packed(parts.getFirst().type(), shape, this);
  }

  @Override
  public long size() {
    return parts.stream().mapToLong(StoredTensor::length).sum() * parts.getFirst().type().bytes();
  }

  @Override
  public Reader open() {
    int width = parts.getFirst().type().bytes();
    // In row-major order, the parts take turns to supply a run of this many elements.
    long[] runs =
        parts.stream()
            .mapToLong(part -> Shapes.length(part.shape().subList(axis, part.shape().size())))
            .toArray();
    long round = Arrays.stream(runs).sum();
    return new DerivedStorageReader(parts, size()) {
      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        for (long done = 0; done < into.byteSize(); ) {
          long element = (offset + done) / width;
          long inRun = element % round;
          int part = 0;
          for (; inRun >= runs[part]; part++) {
            inRun -= runs[part];
          }
          long flatIndex = element / round * runs[part] + inRun;
          ElementBlock block = blockAt(part, flatIndex);
          int first = indexInBlock(part, flatIndex);
          long bytes =
              Math.min(
                  into.byteSize() - done,
                  Math.min(runs[part] - inRun, block.length - first) * width);
          MemorySegment.copy(block.bytes, (long) first * width, into, done, bytes);
          done += bytes;
        }
      }
    };
  }
}
