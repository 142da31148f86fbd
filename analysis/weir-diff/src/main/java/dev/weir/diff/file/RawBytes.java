package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The bytes of input that Weir does not interpret. Two inputs count as the same if their
 * descriptions are equal and their parts hold the same bytes.
 *
 * @param description what gives the bytes their meaning, such as a data type and a shape
 */
public record RawBytes(String description, List<Storage> parts) {
  private static final long BUFFER_BYTES = 256 << 10;

  /** Bytes that need no description. */
  public static RawBytes of(Storage bytes) {
    return new RawBytes("", List.of(bytes));
  }

  /** Whether two storages hold the same bytes. */
  public static boolean areEqual(Storage one, Storage other) throws IOException {
    long size = one.size();
    if (size != other.size()) {
      return false;
    }
    try (Storage.Reader first = one.open();
        Storage.Reader second = other.open();
        Arena arena = Arena.ofConfined()) {
      MemorySegment ours = arena.allocate(Math.min(BUFFER_BYTES, size));
      MemorySegment theirs = arena.allocate(ours.byteSize());
      for (long at = 0; at < size; at += BUFFER_BYTES) {
        long count = Math.min(BUFFER_BYTES, size - at);
        first.read(at, ours.asSlice(0, count));
        second.read(at, theirs.asSlice(0, count));
        if (MemorySegment.mismatch(ours, 0, count, theirs, 0, count) >= 0) {
          return false;
        }
      }
    }
    return true;
  }
}
