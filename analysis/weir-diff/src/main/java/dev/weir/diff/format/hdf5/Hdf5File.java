package dev.weir.diff.format.hdf5;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.OptionalLong;

/** Recognizes and reads HDF5. It names no type of jHDF's, so that it loads where jHDF is absent. */
public final class Hdf5File {
  private static final MemorySegment SIGNATURE =
      MemorySegment.ofArray("\u0089HDF\r\n\u001a\n".getBytes(StandardCharsets.ISO_8859_1));

  /** A user block's size is this, or a larger power of two. */
  private static final long MIN_USER_BLOCK = 512;

  private Hdf5File() {}

  /** Whether a file has HDF5's signature, at its start or after a user block. */
  public static boolean recognizes(FileStorage file) throws IOException {
    return signatureOffset(file).isPresent();
  }

  /** Reads a whole file. */
  public static TensorFileContents read(FileStorage file) throws IOException {
    return read(file.file(), file);
  }

  /** Reads bytes that are in a file, or were unpacked from it. */
  static TensorFileContents read(Path file, Storage bytes) throws IOException {
    long base =
        signatureOffset(bytes)
            .orElseThrow(() -> new IllegalArgumentException("lacks HDF5's signature"));
    requireLibrary();
    return Hdf5Reader.read(new Hdf5Source(file, bytes, base));
  }

  private static OptionalLong signatureOffset(Storage bytes) throws IOException {
    try (Storage.Reader reader = bytes.open();
        Arena arena = Arena.ofConfined()) {
      MemorySegment found = arena.allocate(SIGNATURE.byteSize());
      long last = bytes.size() - found.byteSize();
      for (long at = 0; at <= last; at = Math.max(MIN_USER_BLOCK, 2 * at)) {
        reader.read(at, found);
        if (found.mismatch(SIGNATURE) < 0) {
          return OptionalLong.of(at);
        }
      }
    }
    return OptionalLong.empty();
  }

  private static void requireLibrary() {
    try {
      Class<?> type = Class.forName("io.jhdf.Superblock", false, Hdf5File.class.getClassLoader());
      // A build tool may leave the library on the class path, and put Weir on the module path.
      Hdf5File.class.getModule().addReads(type.getModule());
    } catch (ClassNotFoundException absent) {
      throw new IllegalArgumentException(
          "is HDF5, which Weir reads with the library jHDF; add dev.weir:weir-hdf5 to your"
              + " program's dependencies",
          absent);
    }
  }
}
