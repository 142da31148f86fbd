package dev.weir.tensor.data;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Makes a storage seekable by copying it to scratch memory when it is first opened. Unlike a {@link
 * Spool}, the copy serves every reader, and lives as long as this storage does.
 */
public final class UnpackedStorage implements Storage {
  private final Storage source;
  private @Nullable MemoryStorage copy;

  private UnpackedStorage(Storage source) {
    this.source = source;
  }

  /** A seekable storage with the same bytes, which is the source itself if that is one. */
  public static Storage of(Storage source) {
    return source.isSeekable() ? source : new UnpackedStorage(source);
  }

  @Override
  public long size() {
    return source.size();
  }

  @Override
  public synchronized Reader open() throws IOException {
    if (copy == null) {
      MemorySegment bytes = ScratchMemory.allocate(size());
      try (Reader reader = source.open()) {
        reader.read(0, bytes);
      }
      copy = new MemoryStorage(bytes);
    }
    return copy;
  }
}
