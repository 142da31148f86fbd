package dev.weir.diff.file.pickle;

import dev.weir.tensor.data.MemoryStorage;
import dev.weir.tensor.data.Storage;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.function.LongFunction;

/**
 * Finds a pickle's byte strings in its file.
 *
 * @param from gives the pickle's bytes from an offset on
 */
public record PickledBytes(LongFunction<Storage> from) {
  /** The protocols before 3 write bytes as a call of this on a string of Latin-1 characters. */
  static final PickleValue.GlobalName ENCODE = new PickleValue.GlobalName("_codecs", "encode");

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
          new Latin1Storage(from.apply(blob.start()), blob.size(), size);
      case PickleValue.Blob blob when !encoded && blob.size() == size -> from.apply(blob.start());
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
}
