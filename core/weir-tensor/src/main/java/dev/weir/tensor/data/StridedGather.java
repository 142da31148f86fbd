package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Copies the elements of a non-contiguous tensor into row-major order. The tensor must have at
 * least one axis.
 */
final class StridedGather {
  private final List<Long> shape;
  private final long[] sizes;
  private final long[] strides;
  private final long start;
  private final int @Nullable [] rows;
  private final int elementBytes;

  StridedGather(StoredTensor tensor) {
    shape = tensor.shape();
    sizes = shape.stream().mapToLong(each -> each).toArray();
    strides = tensor.layout.strides().stream().mapToLong(each -> each).toArray();
    start = tensor.layout.start();
    rows = tensor.layout.rows();
    elementBytes = tensor.type().bytes();
  }

  /** Fills a segment with the elements that start at a flat index. */
  void read(MemorySegment stored, long from, MemorySegment into) {
    long[] index = Shapes.index(shape, from).stream().mapToLong(each -> each).toArray();
    int last = index.length - 1;
    for (long written = 0; written < into.byteSize(); ) {
      long run =
          last == 0 && rows != null
              ? 1
              : Math.min(sizes[last] - index[last], (into.byteSize() - written) / elementBytes);
      copy(
          stored,
          storageIndexOf(index) * elementBytes,
          strides[last] * elementBytes,
          into,
          written,
          run);
      written += run * elementBytes;
      index[last] += run;
      for (int axis = last; axis > 0 && index[axis] == sizes[axis]; axis--) {
        index[axis] = 0;
        index[axis - 1]++;
      }
    }
  }

  private long storageIndexOf(long[] index) {
    long storageIndex = start + (rows == null ? index[0] : rows[(int) index[0]]) * strides[0];
    for (int axis = 1; axis < index.length; axis++) {
      storageIndex += index[axis] * strides[axis];
    }
    return storageIndex;
  }

  private void copy(
      MemorySegment stored, long from, long stride, MemorySegment into, long to, long count) {
    if (stride == elementBytes) {
      MemorySegment.copy(stored, from, into, to, count * elementBytes);
      return;
    }
    for (long i = 0; i < count; i++) {
      long source = from + i * stride;
      long target = to + i * elementBytes;
      switch (elementBytes) {
        case Integer.BYTES ->
            into.set(JAVA_INT_UNALIGNED, target, stored.get(JAVA_INT_UNALIGNED, source));
        case Long.BYTES ->
            into.set(JAVA_LONG_UNALIGNED, target, stored.get(JAVA_LONG_UNALIGNED, source));
        default -> MemorySegment.copy(stored, source, into, target, elementBytes);
      }
    }
  }
}
