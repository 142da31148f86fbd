package dev.weir.diff.format.hdf5;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.zip.ZipReader.ZipMember;
import dev.weir.tensor.data.MemoryStorage;
import dev.weir.tensor.data.ScratchMemory;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Reads a {@code .keras} archive, whose tensors are named as in a {@code .weights.h5} file. */
public final class KerasFile {
  /** Matches the name of the member that has the weights. */
  public static final String WEIGHTS = "model\\.weights\\.h5";

  private KerasFile() {}

  /** Reads the weights, and passes over the other members. */
  public static TensorFileContents read(ZipMember weights, List<ZipMember> members)
      throws IOException {
    Storage bytes = weights.deflated() ? unpack(weights) : verified(weights);
    TensorFileContents contents =
        MalformedFileException.withContext(
            "`" + weights.name() + "`", () -> Hdf5File.read(weights.stored().file(), bytes));
    for (ZipMember member : members) {
      if (!member.equals(weights)) {
        contents.skipMember(member.name(), member.storageFrom(0, true));
      }
    }
    return contents;
  }

  /** Opening the member verifies its checksum, which covers all the tensors at once. */
  private static Storage verified(ZipMember member) throws IOException {
    member.storageFrom(0, true).open().close();
    return member.stored();
  }

  /** HDF5 is read at random, so the member is inflated once, for as long as its tensors live. */
  private static Storage unpack(ZipMember member) throws IOException {
    MemorySegment bytes = ScratchMemory.mapTemporaryFile(Arena.ofAuto(), member.size());
    try (Storage.Reader reader = member.storageFrom(0, true).open()) {
      reader.read(0, bytes);
    }
    return new MemoryStorage(bytes);
  }
}
