package dev.weir.trace.file;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Reads and searches text eight bytes at a time, in one long: SIMD within a register (SWAR). Each
 * search flags bytes by their top bit. A borrow can flag only bytes after the first true hit, so
 * the first flag is always exact.
 */
final class Swar {
  /** An odd multiplier that carries every bit of a word into the product's top bits. */
  static final long MIX = 0x9E37_79B9_7F4A_7C15L;

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101_0101_0101_0101L;
  private static final long TOPS = ONES << 7;

  private Swar() {}

  static long at(byte[] bytes, int start) {
    return (long) LONGS.get(bytes, start);
  }

  /** Only the first {@code length} bytes, if that is fewer than eight, padded with zeros. */
  static long at(byte[] bytes, int start, int length) {
    int halfBits = 4 * Math.max(0, Math.min(length, Long.BYTES));
    // Two shifts, since one of 64 would shift nothing.
    return at(bytes, start) & ~(-1L << halfBits << halfBits);
  }

  /** The index of the first newline from {@code start} on; there must be one. */
  static int findNewline(byte[] bytes, int start) {
    for (int at = start; ; at += Long.BYTES) {
      long hits = flags(at(bytes, at), '\n');
      if (hits != 0) {
        return at + (Long.numberOfTrailingZeros(hits) >>> 3);
      }
    }
  }

  /** A hash of the text up to its first closing bracket or newline; there must be one. */
  static int hashList(byte[] bytes, int start) {
    long hash = 0;
    for (int at = start; ; at += Long.BYTES) {
      long word = at(bytes, at);
      long hits = flags(word, ']') | flags(word, '\n');
      if (hits != 0) {
        long beforeHit = word & (Long.lowestOneBit(hits) - 1);
        return (int) (((hash ^ beforeHit) * MIX) >>> Integer.SIZE);
      }
      hash = Long.rotateLeft(hash, 23) + word * MIX;
    }
  }

  /** The index of the first quote, backslash, control or non-ASCII byte; there must be one. */
  static int findStringEnd(byte[] bytes, int start) {
    long hits = stringEnds(at(bytes, start));
    return hits != 0
        ? start + (Long.numberOfTrailingZeros(hits) >>> 3)
        : findLongStringEnd(bytes, start + Long.BYTES);
  }

  private static int findLongStringEnd(byte[] bytes, int start) {
    for (int at = start; ; at += Long.BYTES) {
      long hits = stringEnds(at(bytes, at));
      if (hits != 0) {
        return at + (Long.numberOfTrailingZeros(hits) >>> 3);
      }
    }
  }

  private static long flags(long word, char wanted) {
    long differences = word ^ (wanted * ONES);
    return (differences - ONES) & ~differences & TOPS;
  }

  private static long stringEnds(long word) {
    return (((word ^ ('"' * ONES)) - ONES)
            | ((word ^ ('\\' * ONES)) - ONES)
            | (word - ' ' * ONES)
            | word)
        & TOPS;
  }
}
