package dev.weir.tensor.data;

import java.lang.foreign.MemorySegment;

/** Bytes in host memory. */
public record MemoryStorage(MemorySegment whole) implements Storage, Storage.Reader {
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
