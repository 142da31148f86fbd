package dev.weir.tensor.data;

import java.lang.foreign.MemorySegment;

/** Bytes in host memory. */
public record MemoryStorage(MemorySegment whole) implements Storage, Storage.Reader {
  /** Whether only one thread may access a segment. */
  static boolean isConfined(MemorySegment bytes) {
    return !bytes.isAccessibleBy(Thread.ofVirtual().unstarted(() -> {}));
  }

  @Override
  public boolean isConfined() {
    return isConfined(whole);
  }

  @Override
  public long size() {
    return whole.byteSize();
  }

  @Override
  public Reader open() {
    return this;
  }

  @Override
  public void read(long offset, MemorySegment into) {
    into.copyFrom(whole.asSlice(offset, into.byteSize()));
  }

  @Override
  public void close() {}
}
