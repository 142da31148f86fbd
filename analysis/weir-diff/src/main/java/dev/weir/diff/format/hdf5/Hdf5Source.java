package dev.weir.diff.format.hdf5;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.tensor.data.MemoryStorage;
import dev.weir.tensor.data.Storage;
import io.jhdf.exceptions.HdfChecksumMismatchException;
import io.jhdf.exceptions.HdfException;
import io.jhdf.exceptions.UnsupportedHdfException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Supplier;

/**
 * The bytes of an HDF5 file, which may be a member of an archive.
 *
 * @param file the file that errors name
 * @param bytes a range of that file, or memory that it was unpacked into
 * @param base the offset of the signature, from which addresses count
 */
record Hdf5Source(Path file, Storage bytes, long base) {
  /** The bytes at an address. */
  Storage range(long address, long size) {
    checkRange(address, size);
    return slice(base + address, size);
  }

  /** The bytes at an offset, which must be in bounds. */
  Storage slice(long offset, long size) {
    return bytes instanceof MemoryStorage memory
        ? new MemoryStorage(memory.whole().asSlice(offset, size))
        : ((FileStorage) bytes).slice(offset, size);
  }

  void checkRange(long address, long size) {
    if (address < 0 || size < 0 || address > bytes.size() - base - size) {
      throw new HdfException(
          "%s bytes should lie at address %s, but it ends at %s"
              .formatted(size, address, bytes.size() - base));
    }
  }

  /**
   * Runs code that interprets the file, and turns each way in which that fails into an error that
   * names the file. jHDF follows pointers by recursion and sizes lists by the file's counts, so
   * damage can also exhaust the stack or the heap.
   *
   * @param object gives the path of the group or dataset that was being read, or an empty string
   */
  <T> T interpret(Supplier<String> object, MalformedFileException.ReadAction<T> action)
      throws IOException {
    try {
      return action.read();
    } catch (RuntimeException | StackOverflowError | OutOfMemoryError failure) {
      String place = object.get().isEmpty() ? "" : "`" + object.get() + "` ";
      var named = new MalformedFileException(file, place + explain(failure));
      named.addSuppressed(failure);
      throw named;
    }
  }

  private static String explain(Throwable failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    return switch (root) {
      case UnsupportedHdfException _ ->
          "uses a part of HDF5 that Weir does not read ("
              + root.getMessage()
              + "); copy its datasets to a new file that has h5py's default settings";
      case HdfChecksumMismatchException _ -> "is damaged: a record's checksum does not match";
      case HdfException _ -> "is damaged: " + root.getMessage();
      case StackOverflowError _ -> "is damaged: its records contain themselves";
      case OutOfMemoryError _ -> "is damaged, or has more records than fit in Java's heap";
      default -> "is damaged: a record ends too soon, or has a value that is out of range";
    };
  }
}
