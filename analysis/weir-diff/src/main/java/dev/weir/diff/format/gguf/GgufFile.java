package dev.weir.diff.format.gguf;

import dev.weir.diff.file.CompanionPath;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.TensorFileContents;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;

/** Reads a GGUF file. If it is one split of a model, reads the whole model. */
public final class GgufFile {
  /** How a GGUF file starts, in either byte order. */
  public static final String MAGIC = "GGUF";

  /**
   * A file's place in its model.
   *
   * @param number from 1
   * @param tensors how many all the splits hold together
   */
  private record Split(int number, int count, int tensors) {
    static Split of(GgufHeader header) {
      return new Split(
          header.count("split.no", 0) + 1,
          // A file that was merged from splits has a count of 0.
          Math.max(1, header.count("split.count", 1)),
          header.count("split.tensors.count", header.tensors().size()));
    }

    String suffix() {
      return String.format(Locale.ROOT, "-%05d-of-%05d.gguf", number, count);
    }

    @Override
    public String toString() {
      return count == 1
          ? "a whole model"
          : "split %s of %s of a model with %s tensors".formatted(number, count, tensors);
    }
  }

  private GgufFile() {}

  /** Reads the file, and any other splits of its model. */
  public static TensorFileContents read(FileStorage file) throws IOException {
    GgufHeader header = GgufHeader.read(file);
    Split split = Split.of(header);
    var contents = new TensorFileContents().withFormat(ModelFormat.GGUF);
    if (split.count == 1) {
      add(header, TensorFileContents.EXTRA_BYTES, contents);
    } else {
      addSplits(file.file(), split, contents);
    }
    contents.items().keySet().removeIf(key -> key.startsWith("split."));
    return contents;
  }

  private static void addSplits(Path given, Split own, TensorFileContents contents)
      throws IOException {
    var fileByTensor = new HashMap<String, Path>();
    for (int number = 1; number <= own.count; number++) {
      var split = new Split(number, own.count, own.tensors);
      Path file = locate(split, given, own);
      GgufHeader header =
          MalformedFileException.whileReading(file, () -> addSplit(file, split, given, contents));
      for (GgufHeader.TensorInfo tensor : header.tensors()) {
        Path other = fileByTensor.put(tensor.name(), file);
        if (other != null) {
          throw new MalformedFileException(
              file,
              "`%s` is also in %s; one of the two is a split of another model"
                  .formatted(tensor.name(), other.getFileName()));
        }
      }
      contents.companions().add(file);
    }
    if (fileByTensor.size() != own.tensors) {
      throw new IllegalArgumentException(
          "is %s, but the splits hold %s; one of them is a split of another model"
              .formatted(own, fileByTensor.size()));
    }
  }

  /** As in llama.cpp, the splits are found by their names. */
  private static Path locate(Split wanted, Path given, Split own) throws IOException {
    String name = given.getFileName().toString();
    if (own.number > own.count || !name.endsWith(own.suffix())) {
      throw new IllegalArgumentException(
          "is %s, but its name does not end in `%s`; give each split its original name"
              .formatted(own, own.suffix()));
    }
    String sibling = name.substring(0, name.length() - own.suffix().length()) + wanted.suffix();
    if (!Files.exists(given.resolveSibling(sibling))) {
      throw new IllegalArgumentException(
          "is split %s of %s, and `%s` is missing; put all the splits in one folder"
              .formatted(own.number, own.count, sibling));
    }
    return CompanionPath.resolve(given, sibling);
  }

  private static GgufHeader addSplit(
      Path file, Split wanted, Path given, TensorFileContents contents) throws IOException {
    GgufHeader header = GgufHeader.read(FileStorage.of(file));
    Split found = Split.of(header);
    if (!found.equals(wanted)) {
      throw new IllegalArgumentException(
          "is %s, and does not belong with %s, which needs %s"
              .formatted(found, given.getFileName(), wanted));
    }
    add(header, "(extra bytes of split " + wanted.number + ")", contents);
    return header;
  }

  private static void add(GgufHeader header, String extraBytes, TensorFileContents contents)
      throws IOException {
    // Only the first split has the model's keys.
    header.metadata().forEach(contents.items()::putIfAbsent);
    var data = new DataSection(header, contents.items().containsKey("quantize.imatrix.file"));
    contents.tensors().addAll(data.tensors());
    contents.skip(extraBytes, "belongs to no tensor that the header lists", data.extraBytes());
  }
}
