package dev.weir.diff.format.numpy;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.file.TensorFileContents.SkippedBytes;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.diff.format.torch.TorchFile;
import dev.weir.tensor.data.Storage;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;

/** Reads numpy's {@code .npy} files, and {@code .npz} archives of them. */
public final class NpyFile {
  /** The bytes that start each array, one per char. */
  public static final String MAGIC = "\u0093NUMPY";

  private final TensorFileContents contents = new TensorFileContents();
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
    return reader.finish();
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
    return reader.finish();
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
    if (header.type().bytes() == NpyType.UNSIZED) {
      if (header.type() instanceof NpyType.Plain plain && !plain.isObject()) {
        var bytes = new RawBytes(header.text(), List.of(data));
        contents.tensors().add(new UnsupportedTensor(name, NpyArray.whyUnread(plain), bytes));
      } else {
        addPickled(name, header, in, at -> from.apply(header.bytes() + at));
      }
      return size;
    }
    var array = new NpyArray(name, header.type(), header.shape(), header.fortran(), data);
    contents.tensors().addAll(array.tensors(file, declared));
    return header.bytes() + array.bytes();
  }

  /** Adds an array of objects, as the tensors in its pickle if it has any. */
  private void addPickled(String name, NpyHeader header, InputStream in, LongFunction<Storage> from)
      throws IOException {
    Storage pickle = from.apply(0);
    Optional<TensorFileContents> inside;
    String reason = "is an object array, which is a pickle and no tensor";
    try {
      inside = TorchFile.readNpyPickle(in, pickle.size(), from);
    } catch (IllegalArgumentException invalid) {
      // It may be beyond one of Weir's limits, which must not cost the other arrays.
      inside = Optional.empty();
      reason = "is an object array, whose pickle cannot be read: " + invalid.getMessage();
    }
    if (inside.isEmpty()) {
      var bytes = new RawBytes(header.text(), List.of(pickle));
      contents.tensors().add(new UnsupportedTensor(name, reason, bytes, true));
      return;
    }
    for (FileTensor tensor : inside.get().tensors()) {
      String full = NpyArray.nameWithin(name, tensor.name());
      contents
          .tensors()
          .add(
              switch (tensor) {
                case SupportedTensor read -> new SupportedTensor(full, read.tensor());
                case UnsupportedTensor unread ->
                    new UnsupportedTensor(
                        full, unread.reason(), unread.bytes(), unread.auxiliary());
              });
    }
    for (SkippedBytes each : inside.get().skipped()) {
      String full = NpyArray.nameWithin(name, each.name());
      contents
          .skipped()
          .add(new SkippedBytes(full, each.reason(), each.bytes(), each.couldHoldTensors()));
    }
    inside
        .get()
        .items()
        .forEach((key, item) -> contents.items().put(NpyArray.nameWithin(name, key), item));
  }

  private void skipRest(String name, Storage rest) {
    contents.skip(
        NpyArray.nameWithin(name, TensorFileContents.EXTRA_BYTES),
        "follows the end of an array, and may be another",
        List.of(rest));
  }

  /** A field or a key could have the name of another array, and one of the two would be lost. */
  private TensorFileContents finish() {
    var names = new HashSet<String>();
    for (FileTensor tensor : contents.tensors()) {
      if (!names.add(tensor.name())) {
        throw new IllegalArgumentException("has two arrays named `" + tensor.name() + "`");
      }
    }
    return contents;
  }
}
