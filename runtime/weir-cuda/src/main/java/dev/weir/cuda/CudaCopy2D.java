package dev.weir.cuda;

import dev.weir.vendor.api.PitchedAddress;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Fills in a {@code CUDA_MEMCPY2D}. A test has the C++ compiler check its layout. */
final class CudaCopy2D {
  static final int BYTES = 128;

  // The source and the target are two runs of the same fields.
  static final int SOURCE_OFFSET = 0;
  static final int TARGET_OFFSET = 56;
  static final int MEMORY_TYPE_OFFSET = 16;
  static final int DEVICE_ADDRESS_OFFSET = 32;
  static final int PITCH_OFFSET = 48;

  static final int WIDTH_OFFSET = 112;
  static final int HEIGHT_OFFSET = 120;

  private CudaCopy2D() {}

  static MemorySegment allocate(
      Arena arena, PitchedAddress from, PitchedAddress to, long rowBytes, long rows) {
    MemorySegment copy = arena.allocate(BYTES, Long.BYTES);
    setSide(copy.asSlice(SOURCE_OFFSET), from);
    setSide(copy.asSlice(TARGET_OFFSET), to);
    copy.set(ValueLayout.JAVA_LONG, WIDTH_OFFSET, rowBytes);
    copy.set(ValueLayout.JAVA_LONG, HEIGHT_OFFSET, rows);
    return copy;
  }

  private static void setSide(MemorySegment side, PitchedAddress rows) {
    side.set(ValueLayout.JAVA_INT, MEMORY_TYPE_OFFSET, CudaConstants.CU_MEMORYTYPE_UNIFIED);
    side.set(ValueLayout.JAVA_LONG, DEVICE_ADDRESS_OFFSET, rows.address());
    side.set(ValueLayout.JAVA_LONG, PITCH_OFFSET, rows.pitch());
  }
}
