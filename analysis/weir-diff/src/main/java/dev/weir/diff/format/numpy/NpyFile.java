package dev.weir.diff.format.numpy;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.diff.format.torch.TorchFile;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.data.Storage;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;

/** Reads numpy's {@code .npy} files, and {@code .npz} archives of them. */
public final class NpyFile {
  /** The bytes that start each array, one per char. */
  public static final String MAGIC = "\u0093NUMPY";

  private final TensorFileContents contents = new TensorFileContents();
  private final UniqueNames names = new UniqueNames();
  private final Path file;
  private final DeclaredTypes declared;

  private NpyFile(Path file, DeclaredTypes declared) {
    this.file = file;
    this.declared = declared;
  }

  /** Reads an npy file. Repeated calls of {@code numpy.save} put several arrays in one. */
  public static TensorFileContents read(FileStorage file, DeclaredTypes declared)
      throws IOException {
    var reader = new NpyFile(file.file(), declared);
    FileStorage rest = file;
    try (InputStream in = new BufferedInputStream(Files.newInputStream(file.file()))) {
      for (int count = 1; startsWithArray(in); count++) {
        String name = TensorFileContents.NAMELESS + (count == 1 ? "" : "#" + count);
        FileStorage array = rest;
        MalformedFileException.ReadAction<Long> add =
            () -> reader.add(name, in, array.size(), at -> array.slice(at, array.size() - at));
        long end =
            count == 1 ? add.read() : MalformedFileException.withContext("array " + count, add);
        rest = array.slice(end, array.size() - end);
        if (rest.size() == 0) {
          break;
        }
      }
    }
    reader.skipRest(TensorFileContents.NAMELESS, rest);
    return reader.contents;
  }

  /** Reads the members of an npz file. */
  public static TensorFileContents readZip(
      Path file, List<ZipReader.ZipMember> members, DeclaredTypes declared) throws IOException {
    var reader = new NpyFile(file, declared);
    for (ZipReader.ZipMember member : members) {
      if (!member.name().endsWith(".npy")) {
        reader.contents.skipMember(member.name(), member.storageFrom(0, true));
        continue;
      }
      String name = member.name().substring(0, member.name().length() - ".npy".length());
      LongFunction<Storage> from = at -> member.storageFrom(at, true);
      try (InputStream in = member.open()) {
        long end =
            MalformedFileException.withContext(
                "`" + member.name() + "`",
                () -> reader.add(name, NpyHeader.read(in, member.size()), in, member.size(), from));
        reader.skipRest(name, from.apply(end));
      }
    }
    return reader.contents;
  }

  private static boolean startsWithArray(InputStream in) throws IOException {
    in.mark(MAGIC.length());
    byte[] lead = in.readNBytes(MAGIC.length());
    in.reset();
    return new String(lead, StandardCharsets.ISO_8859_1).equals(MAGIC);
  }

  /**
   * Adds the array that a stream is at, moves past it unless it is the last, and returns its end.
   */
  private long add(String name, InputStream in, long size, LongFunction<Storage> from)
      throws IOException {
    NpyHeader header = NpyHeader.read(in, size);
    long end = add(name, header, in, size, from);
    if (end < size) {
      in.skipNBytes(end - header.bytes());
    }
    return end;
  }

  /** Adds the array that follows a header, and returns the offset of its end. */
  private long add(
      String name, NpyHeader header, InputStream in, long size, LongFunction<Storage> from)
      throws IOException {
    Storage data = from.apply(header.bytes());
    var part = new TensorFileContents();
    long end = size;
    if (header.type().bytes() != NpyType.UNSIZED) {
      var array = new NpyArray(name, header.type(), header.shape(), header.fortran(), data);
      part.tensors().addAll(array.tensors(file, declared));
      end = header.bytes() + array.bytes();
    } else if (header.type() instanceof NpyType.Plain plain && !plain.isObject()) {
      var bytes = new RawBytes(header.text(), List.of(data));
      part.tensors().add(new UnsupportedTensor(name, NpyArray.whyUnread(plain), bytes));
    } else {
      TensorFileContents objects = readPickled(header, in, data);
      contents.addPart(objects, key -> TensorFileContents.nameWithin(name, key), names);
    }
    contents.addPart(part, UnaryOperator.identity(), names);
    return end;
  }

  /** Reads an array of objects, as the tensors in its pickle if it has any. */
  private static TensorFileContents readPickled(NpyHeader header, InputStream in, Storage pickle)
      throws IOException {
    String reason = "is an object array, which is a pickle and no tensor";
    try {
      Optional<TensorFileContents> inside = TorchFile.readNpyPickle(in, pickle);
      if (inside.isPresent()) {
        return inside.get();
      }
    } catch (IllegalArgumentException invalid) {
      // It may be beyond one of Weir's limits, which must not cost the other arrays.
      reason = "is an object array that Weir cannot read: " + invalid.getMessage();
    }
    var unread = new TensorFileContents();
    var bytes = new RawBytes(header.text(), List.of(pickle));
    unread.tensors().add(new UnsupportedTensor(TensorFileContents.NAMELESS, reason, bytes, true));
    return unread;
  }

  private void skipRest(String name, Storage rest) {
    contents.skip(
        TensorFileContents.nameWithin(name, TensorFileContents.EXTRA_BYTES),
        "follows the end of an array, and may be another",
        List.of(rest));
  }
}
