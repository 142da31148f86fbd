package dev.weir.diff.format;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.LogsAndConfig;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Reads a file that holds one tensor's elements and no header, as the type that the user gives. */
public final class RawFile {
  /** How to have such a file read. */
  public static final String REMEDY =
      "if it holds raw values, give their type with --dtype TYPE, and optionally their shape, as in --dtype float32 --shape 2,3";

  /** In a folder, any other file is raw only if a pattern chooses it. */
  private static final List<String> EXTENSIONS = List.of(".bin", ".raw", ".dat");

  private RawFile() {}

  /** Reads a file that no format has claimed in a folder, if a type was declared for it. */
  public static Optional<TensorFileContents> readInFolder(Path file, DeclaredTypes declared)
      throws IOException {
    if (declared.isEmpty() || !canOpen(file)) {
      return Optional.empty();
    }
    var probe = new FileProbe(FileStorage.of(file), declared);
    return MalformedFileException.whileReading(
        file,
        () ->
            LogsAndConfig.matches(file.toString(), probe.file())
                    || ForeignFormats.reasonFor(probe).isPresent()
                    || TensorFileFormats.recognizes(probe)
                ? Optional.empty()
                : read(probe, !hasRawExtension(file)));
  }

  /** Why a file in a folder was not read. */
  public static String whyUnread(Path file) throws IOException {
    String unknown = "is in no format that Weir reads";
    return canOpen(file)
        ? ForeignFormats.reasonFor(new FileProbe(file))
            .orElse(hasRawExtension(file) ? unknown + "; " + REMEDY : unknown)
        : unknown;
  }

  static Optional<TensorFileContents> read(FileProbe probe, boolean patternOnly)
      throws IOException {
    return probe
        .declared()
        .readRaw(probe.file(), patternOnly)
        .map(
            tensor -> {
              var contents = new TensorFileContents();
              contents
                  .tensors()
                  .add(new TensorFileContents.SupportedTensor(TensorFileContents.NAMELESS, tensor));
              return contents;
            });
  }

  private static boolean hasRawExtension(Path file) {
    return EXTENSIONS.stream().anyMatch(file.toString()::endsWith);
  }

  private static boolean canOpen(Path file) {
    return Files.isRegularFile(file) && Files.isReadable(file);
  }
}
