package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;
import java.util.zip.Checksum;

/** File bytes that are protected by a checksum, which is verified before the first read. */
public final class ChecksummedStorage implements Storage {
  private static final long BUFFER_BYTES = 128 << 10;

  private final FileStorage covered;
  private final FileStorage data;
  private final Supplier<Checksum> algorithm;
  private final int expected;
  private final String name;
  private boolean verified;

  /**
   * Wraps {@code data}, which is the tail of the bytes that the checksum covers.
   *
   * @param name what an error message calls the data
   */
  public ChecksummedStorage(
      FileStorage covered, FileStorage data, Supplier<Checksum> kind, int expected, String name) {
    this.covered = covered;
    this.data = data;
    this.algorithm = kind;
    this.expected = expected;
    this.name = name;
  }

  @Override
  public long size() {
    return data.size();
  }

  @Override
  public Reader open() throws IOException {
    verify();
    return data.open();
  }

  private synchronized void verify() throws IOException {
    if (verified) {
      return;
    }
    Checksum sum = algorithm.get();
    try (Reader reader = covered.open();
        Arena arena = Arena.ofConfined()) {
      MemorySegment buffer = arena.allocate(Math.min(BUFFER_BYTES, covered.size()));
      for (long at = 0; at < covered.size(); at += BUFFER_BYTES) {
        MemorySegment piece = buffer.asSlice(0, Math.min(BUFFER_BYTES, covered.size() - at));
        reader.read(at, piece);
        sum.update(piece.asByteBuffer());
      }
    }
    if ((int) sum.getValue() != expected) {
      throw new MalformedFileException(
          covered.file(), "`" + name + "` is damaged: its checksum does not match");
    }
    verified = true;
  }
}
