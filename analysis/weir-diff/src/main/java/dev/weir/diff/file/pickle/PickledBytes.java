package dev.weir.diff.file.pickle;

import dev.weir.tensor.data.MemoryStorage;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.UnpackedStorage;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;

/** Finds a pickle's byte strings in its file. */
public final class PickledBytes {
  /** The protocols before 3 write bytes as a call of this on a string of Latin-1 characters. */
  static final PickleValue.GlobalName ENCODE = new PickleValue.GlobalName("_codecs", "encode");

  /** All the strings share this, so that it is inflated or verified once, and not once for each. */
  private final Storage pickle;

  /** Takes a storage that starts with the pickle. */
  public PickledBytes(Storage pickle) {
    this.pickle = UnpackedStorage.of(pickle);
  }

  /** The bytes from an offset to the end of the storage. */
  public Storage from(long offset) {
    return new Tail(pickle, offset);
  }

  /**
   * A storage that starts with a byte string, and may go on after it.
   *
   * @throws IllegalArgumentException unless the value is a byte string of the given size
   */
  public Storage of(Object value, long size) {
    boolean encoded =
        value instanceof PickleValue call
            && call.callee.equals(ENCODE)
            && !call.arguments.isEmpty();
    return switch (encoded ? ((PickleValue) value).arguments.getFirst() : value) {
      case PickleValue.Blob blob when encoded && blob.latin1Chars() == size ->
          new Latin1Storage(from(blob.start()), blob.size(), size);
      case PickleValue.Blob blob when !encoded && blob.size() == size -> from(blob.start());
      case PickleValue.Blob _ -> throw wrongSize(size);
      // Python 2's bytes are strings, which were decoded as UTF-8 if they could be.
      case String text ->
          inMemory(
              text.getBytes(encoded ? StandardCharsets.ISO_8859_1 : StandardCharsets.UTF_8), size);
      default -> inMemory(new byte[0], size);
    };
  }

  private static Storage inMemory(byte[] bytes, long size) {
    if (bytes.length != size) {
      throw wrongSize(size);
    }
    return new MemoryStorage(MemorySegment.ofArray(bytes));
  }

  private static IllegalArgumentException wrongSize(long size) {
    return new IllegalArgumentException(
        "its data is not the " + size + " bytes that its type and shape need");
  }

  private record Tail(Storage all, long start) implements Storage {
    @Override
    public long size() {
      return all.size() - start;
    }

    @Override
    public Reader open() throws IOException {
      Reader reader = all.open();
      return new Reader() {
        @Override
        public void read(long offset, MemorySegment into) throws IOException {
          reader.read(start + offset, into);
        }

        @Override
        public MemorySegment whole() throws IOException {
          return reader.whole().asSlice(start);
        }

        @Override
        public void close() throws IOException {
          reader.close();
        }
      };
    }
  }
}
