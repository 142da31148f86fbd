package dev.weir.diff.file;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads a file of tensors, whose format it tells from its first bytes. */
public final class TensorFileFormats {
  private static final int HEAD_BYTES = 32;
  private static final String LFS = "version https://git-lfs";

  private static final Set<String> EXTENSIONS = Set.of("npy", "npz", "safetensors", "pt", "pth");

  private enum Format {
    NPY,
    ZIP,
    LEGACY_TORCH,
    SAFETENSORS,
    UNKNOWN
  }

  private TensorFileFormats() {}

  /** Also takes the index of a sharded model, and a TensorFlow checkpoint by any of its names. */
  public static TensorFileContents read(Path file) throws IOException {
    if (file.toString().endsWith(Shards.INDEX)) {
      return Shards.read(file);
    }
    Optional<Path> checkpoint = TfCheckpoint.indexOf(file);
    return checkpoint.isPresent() ? TfCheckpoint.read(checkpoint.get()) : readOne(file);
  }

  /** Whether a file in a folder is to be read: it has a tensor file's name, or may and does. */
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
      return TfCheckpoint.hasData(file);
    }
    return name.matches("(?s).*\\.(bin|ckpt|pth\\.tar)")
        && (name.startsWith("pytorch_model")
            || head(FileStorage.of(file)).startsWith(LFS)
            || formatOf(FileStorage.of(file)) != Format.UNKNOWN);
  }

  static TensorFileContents readOne(Path file) throws IOException {
    FileStorage whole = FileStorage.of(file);
    return MalformedFileException.in(
        file,
        () ->
            switch (formatOf(whole)) {
              case NPY -> Npy.read(whole);
              case ZIP -> readZip(whole);
              case LEGACY_TORCH -> TorchFile.readLegacy(whole);
              case SAFETENSORS -> Safetensors.read(whole);
              case UNKNOWN -> throw new IllegalArgumentException(whyUnknown(whole));
            });
  }

  private static TensorFileContents readZip(FileStorage file) throws IOException {
    Zip.Archive archive = Zip.read(file);
    List<Zip.Member> members = archive.members();
    Optional<Zip.Member> pickle =
        members.stream().filter(each -> each.name().matches("[^/]*/data\\.pkl")).findFirst();
    TensorFileContents contents =
        pickle.isPresent() ? TorchFile.readZip(pickle.get(), members) : Npy.readZip(members);
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "lies outside the zip archive that was read, and may be another",
        archive.gaps());
    return contents;
  }

  private static Format formatOf(FileStorage file) throws IOException {
    String head = head(file);
    if (head.startsWith(Npy.MAGIC)) {
      return Format.NPY;
    }
    if (head.startsWith("PK\3\4") || head.startsWith("PK\5\6")) {
      return Format.ZIP;
    }
    if (TorchFile.startsAsLegacy(head)) {
      return Format.LEGACY_TORCH;
    }
    boolean named = file.file().toString().endsWith(".safetensors");
    return head.startsWith("\0\0\0\0{", Integer.BYTES)
            || (named && head.startsWith("{", Long.BYTES))
        ? Format.SAFETENSORS
        : Format.UNKNOWN;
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
