package dev.weir.diff.format.gguf;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * Unpacks eight codes at a time, one in each byte of a long. That is twice as fast as a loop over
 * single codes, which is too short for the JIT to vectorize.
 */
final class PackedCodes {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);
  private static final long EACH_BYTE = 0x0101_0101_0101_0101L;

  private PackedCodes() {}

  /** The same adjacent bits of eight bytes, of which the lowest is at {@code shift}. */
  static long unpack(byte[] bytes, int at, int shift, int count) {
    return ((long) LONGS.get(bytes, at) >>> shift) & (EACH_BYTE * ((1 << count) - 1));
  }

  /** Writes the values of eight codes, which index the levels. */
  static void expand(
      long codes, float[] levels, float scale, float offset, float[] values, int to) {
    for (int i = 0; i < Long.BYTES; i++) {
      values[to + i] = scale * levels[(int) (codes >>> (Byte.SIZE * i)) & 0xFF] + offset;
    }
  }

  /** Evenly spaced levels for every code. */
  static float[] levelsFrom(int lowest) {
    float[] levels = new float[256];
    for (int code = 0; code < levels.length; code++) {
      levels[code] = lowest + code;
    }
    return levels;
  }
}
