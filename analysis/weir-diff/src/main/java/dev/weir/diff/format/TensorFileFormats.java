package dev.weir.diff.format;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.diff.format.tensorflow.TfCheckpoint;
import dev.weir.diff.format.torch.TorchFile;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Detects a single file's format from its first bytes, and calls the reader for that format. */
public final class TensorFileFormats {
  private static final int HEAD_BYTES = 32;
  private static final String LFS = "version https://git-lfs";

  private static final Set<String> EXTENSIONS = Set.of("npy", "npz", "safetensors", "pt", "pth");

  private enum DetectedFormat {
    NPY,
    ZIP,
    LEGACY_TORCH,
    SAFETENSORS,
    UNKNOWN
  }

  private TensorFileFormats() {}

  /**
   * Whether a file that was found in a folder should be read. Some extensions decide this alone;
   * for ambiguous ones, such as {@code .bin}, the first bytes decide.
   */
  public static boolean isTensorFile(Path file) throws IOException {
    String name = file.getFileName().toString();
    String extension = name.substring(name.lastIndexOf('.') + 1);
    if (name.contains(".") && EXTENSIONS.contains(extension)) {
      return true;
    }
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      return false;
    }
    if (name.endsWith(".index")) {
      return TfCheckpoint.isCheckpointIndex(file);
    }
    return name.matches("(?s).*\\.(bin|ckpt|pth\\.tar)")
        && (name.startsWith("pytorch_model")
            || head(FileStorage.of(file)).startsWith(LFS)
            || formatOf(FileStorage.of(file)) != DetectedFormat.UNKNOWN);
  }

  static TensorFileContents read(Path file) throws IOException {
    FileStorage whole = FileStorage.of(file);
    return MalformedFileException.whileReading(
        file,
        () ->
            switch (formatOf(whole)) {
              case NPY -> NpyFile.read(whole);
              case ZIP -> readZip(whole);
              case LEGACY_TORCH -> TorchFile.readLegacy(whole);
              case SAFETENSORS -> SafetensorsFile.read(whole);
              case UNKNOWN -> throw new IllegalArgumentException(whyUnknown(whole));
            });
  }

  private static TensorFileContents readZip(FileStorage file) throws IOException {
    ZipReader.ZipContents archive = ZipReader.read(file);
    List<ZipReader.ZipMember> members = archive.members();
    Optional<ZipReader.ZipMember> pickle =
        members.stream().filter(each -> each.name().matches("[^/]*/data\\.pkl")).findFirst();
    TensorFileContents contents =
        pickle.isPresent() ? TorchFile.readZip(pickle.get(), members) : NpyFile.readZip(members);
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "lies outside the zip archive that was read, and may be another",
        archive.gaps());
    return contents;
  }

  private static DetectedFormat formatOf(FileStorage file) throws IOException {
    String head = head(file);
    if (head.startsWith(NpyFile.MAGIC)) {
      return DetectedFormat.NPY;
    }
    if (head.startsWith("PK\3\4") || head.startsWith("PK\5\6")) {
      return DetectedFormat.ZIP;
    }
    if (TorchFile.hasLegacyMagic(head)) {
      return DetectedFormat.LEGACY_TORCH;
    }
    boolean named = file.file().toString().endsWith(".safetensors");
    return head.startsWith("\0\0\0\0{", Integer.BYTES)
            || (named && head.startsWith("{", Long.BYTES))
        ? DetectedFormat.SAFETENSORS
        : DetectedFormat.UNKNOWN;
  }

  private static String whyUnknown(FileStorage file) throws IOException {
    if (Files.size(file.file()) == 0) {
      return "is empty";
    }
    return head(file).startsWith(LFS)
        ? "is a Git LFS pointer, and holds no tensors; fetch it with `git lfs pull`"
        : "holds no tensors that Weir knows: it does not start as an npy, npz, safetensors or PyTorch file does";
  }

  private static String head(FileStorage file) throws IOException {
    byte[] head = file.slice(0, Math.min(HEAD_BYTES, file.size())).bytes().array();
    return new String(head, StandardCharsets.ISO_8859_1);
  }
}
