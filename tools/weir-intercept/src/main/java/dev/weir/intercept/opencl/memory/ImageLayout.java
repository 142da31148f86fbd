package dev.weir.intercept.opencl.memory;

import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.translate.StridedRegion;

/**
 * The layout of an image's pixels in bytes. A driver's own layout is unknown, and any would do, so
 * they are taken as packed rows unless the image is created over a buffer or host memory with
 * pitches of its own.
 *
 * @param rowsAreLayers whether it is a 1D array, whose second axis is stepped by the slice pitch
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared, and the array never changed.
public record ImageLayout(
    long elementBytes, long[] size, boolean rowsAreLayers, long rowPitch, long slicePitch) {
  private static final long IMAGE_2D_ARRAY = 0x10F3;
  private static final long IMAGE_1D_ARRAY = 0x10F5;
  private static final long[] ZERO = new long[3];

  /** For an image that is not known. Its pixels have no size, so nothing is accessed. */
  public static final ImageLayout EMPTY = new ImageLayout(0, ZERO, false, 0, 0);

  /** Reads the element's size, the width, the height, the depth and the number of layers. */
  public static ImageLayout read(RecordReader in, long type, long rowPitch, long slicePitch) {
    long element = in.word();
    long[] size = in.triple();
    long layers = in.word();
    size[1] = Math.max(1, type == IMAGE_1D_ARRAY ? layers : size[1]);
    size[2] = Math.max(1, type == IMAGE_2D_ARRAY ? layers : size[2]);
    return new ImageLayout(element, size, type == IMAGE_1D_ARRAY, rowPitch, slicePitch);
  }

  /** The same pixels with no padding. */
  public ImageLayout packed() {
    return new ImageLayout(elementBytes, size, rowsAreLayers, 0, 0);
  }

  /** The whole image, with its own pitches. */
  public StridedRegion all() {
    return regionInMemory(size, rowPitch, slicePitch);
  }

  /** A region within the image. */
  public StridedRegion regionInImage(long[] origin, long[] region) {
    StridedRegion all = all();
    return StridedRegion.of(inBytes(origin), inBytes(region), all.rowPitch(), all.slicePitch());
  }

  /** A region's copy in a buffer or in host memory, from its first byte on. */
  public StridedRegion regionInMemory(long[] region, long row, long slice) {
    return StridedRegion.of(
        ZERO, inBytes(region), rowsAreLayers && slice != 0 ? slice : row, slice);
  }

  private long[] inBytes(long[] pixels) {
    return new long[] {pixels[0] * elementBytes, pixels[1], pixels[2]};
  }
}
