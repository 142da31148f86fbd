package dev.weir.diff.format;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.gguf.GgufFile;
import dev.weir.diff.format.hdf5.Hdf5File;
import dev.weir.diff.format.hdf5.KerasFile;
import dev.weir.diff.format.numpy.NpyFile;
import dev.weir.diff.format.onnx.OnnxFile;
import dev.weir.diff.format.tensorflow.TfCheckpoint;
import dev.weir.diff.format.torch.ExportArchive;
import dev.weir.diff.format.torch.TorchFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The formats of single files that Weir reads: how each is recognized, and its reader. */
public final class TensorFileFormats {
  private static final String TORCH_PICKLE = "[^/]*/data\\.pkl";

  @FunctionalInterface
  private interface ProbeFunction<T> {
    T apply(FileProbe probe) throws IOException;
  }

  /**
   * A format.
   *
   * @param extensions a file in a folder that has one of these must be a valid tensor file
   */
  private record Format(
      String name,
      List<String> extensions,
      ProbeFunction<Boolean> recognizer,
      ProbeFunction<TensorFileContents> reader) {}

  /** The first format that recognizes a file reads it. */
  private static final List<Format> FORMATS =
      List.of(
          new Format(
              "npy",
              List.of(".npy"),
              probe -> probe.startsWith(NpyFile.MAGIC),
              probe -> NpyFile.read(probe.file(), probe.declared())),
          new Format(
              "safetensors",
              List.of(".safetensors"),
              SafetensorsFile::recognizes,
              probe -> SafetensorsFile.read(probe.file())),
          new Format(
              "PyTorch",
              List.of(".pt", ".pth"),
              probe -> probe.hasMember(TORCH_PICKLE),
              probe -> TorchFile.readZip(probe.members(TORCH_PICKLE).getFirst(), probe.members())),
          new Format(
              "PyTorch",
              List.of(),
              probe -> TorchFile.hasLegacyMagic(probe.head(32)),
              probe -> TorchFile.readLegacy(probe.file())),
          new Format(
              "GGUF",
              List.of(".gguf"),
              probe -> probe.startsWith(GgufFile.MAGIC),
              probe -> GgufFile.read(probe.file())),
          new Format(
              "HDF5",
              List.of(".h5", ".hdf5"),
              probe -> !probe.isZip() && Hdf5File.recognizes(probe.file()),
              probe -> Hdf5File.read(probe.file())),
          new Format(
              "Keras",
              List.of(".keras"),
              probe -> probe.hasMember(KerasFile.WEIGHTS),
              probe ->
                  KerasFile.read(probe.members(KerasFile.WEIGHTS).getFirst(), probe.members())),
          new Format(
              "ONNX",
              List.of(".onnx"),
              TensorFileFormats::isOnnx,
              probe -> OnnxFile.read(probe.file())),
          new Format(
              "PyTorch",
              List.of(".pt2"),
              probe -> probe.hasMember(ExportArchive.MARKER),
              probe ->
                  ExportArchive.read(
                      probe.members(ExportArchive.MARKER).getFirst(), probe.members())),
          // It takes any zip archive, so it comes after the other formats that are one.
          new Format(
              "npz",
              List.of(".npz"),
              FileProbe::isZip,
              probe -> NpyFile.readZip(probe.file().file(), probe.members(), probe.declared())));

  /** Other files have these extensions too, so in a folder the content decides. */
  private static final List<String> AMBIGUOUS_EXTENSIONS =
      List.of(".bin", ".ckpt", ".pth.tar", ".hdf", ".he5", ".nc", ".nc4", ".mat");

  private static final Pattern PRIMARY_FILE =
      Pattern.compile("(?s).*\\.(np[yz]|safetensors|pth?|pth\\.tar|bin|ckpt|index)");

  private TensorFileFormats() {}

  /** Whether a file's name is one that tensor files have, whatever is in it. */
  public static boolean hasTensorExtension(Path file) {
    return hasOwnExtension(file) || file.toString().endsWith(".ckpt");
  }

  /**
   * Whether a file is named as a model's own checkpoint is. Any other tensor file in a folder may
   * be only an export of it.
   */
  public static boolean hasPrimaryExtension(String name) {
    return PRIMARY_FILE.matcher(name).matches();
  }

  /** Whether a file that was found in a folder should be read. */
  public static boolean isTensorFile(Path file) throws IOException {
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      return hasOwnExtension(file);
    }
    String name = file.getFileName().toString();
    if (name.endsWith(".index")) {
      return TfCheckpoint.isCheckpointIndex(file);
    }
    if (name.endsWith(".pb")) {
      return isOnnx(new FileProbe(file));
    }
    if (hasOwnExtension(file)) {
      // A clone of a model's repository often fetches the checkpoint and none of its exports.
      return hasPrimaryExtension(name) || !new FileProbe(file).isLfsPointer();
    }
    if (AMBIGUOUS_EXTENSIONS.stream().noneMatch(name::endsWith)) {
      return false;
    }
    var probe = new FileProbe(file);
    return name.startsWith("pytorch_model")
        || (probe.isLfsPointer() && hasPrimaryExtension(name))
        || MalformedFileException.whileReading(file, () -> recognizes(probe));
  }

  static TensorFileContents read(Path file, DeclaredTypes declared) throws IOException {
    var probe = new FileProbe(FileStorage.of(file), declared);
    return MalformedFileException.whileReading(file, () -> read(probe));
  }

  /** Reads a {@code torch.save} archive or a safetensors file that lies within another file. */
  static TensorFileContents readSlice(FileStorage slice) throws IOException {
    var probe = new FileProbe(slice);
    if (!probe.hasMember(TORCH_PICKLE) && !SafetensorsFile.recognizes(probe)) {
      throw new IllegalArgumentException(
          "what lies at byte %s is not what torch.save writes".formatted(slice.start()));
    }
    return read(probe);
  }

  private static TensorFileContents read(FileProbe probe) throws IOException {
    Format format = formatOf(probe).orElse(null);
    if (format == null) {
      return readUnknown(probe);
    }
    TensorFileContents contents = format.reader.apply(probe);
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "lies outside the zip archive that was read, and may be another",
        probe.archive().gaps());
    return contents;
  }

  /** ONNX has no magic number, so a damaged model is known only by its name. */
  private static boolean isOnnx(FileProbe probe) throws IOException {
    return probe.nameEndsWith(".onnx")
        ? !probe.head().isEmpty() && !probe.isLfsPointer() && !probe.isZip()
        : OnnxFile.recognizes(probe.file(), probe.head());
  }

  private static boolean hasOwnExtension(Path file) {
    return FORMATS.stream()
        .flatMap(format -> format.extensions.stream())
        .anyMatch(file.toString()::endsWith);
  }

  private static Optional<Format> formatOf(FileProbe probe) throws IOException {
    for (Format format : FORMATS) {
      if (format.recognizer.apply(probe)) {
        return Optional.of(format);
      }
    }
    return Optional.empty();
  }

  /** Reads a file in none of the formats as raw values, or says why it is not read. */
  private static TensorFileContents readUnknown(FileProbe probe) throws IOException {
    if (probe.file().size() == 0) {
      throw new IllegalArgumentException("is empty");
    }
    Optional<String> foreign = ForeignFormats.reasonFor(probe);
    if (foreign.isPresent()) {
      throw new IllegalArgumentException(foreign.get());
    }
    List<String> names = FORMATS.stream().map(Format::name).distinct().toList();
    String unknown =
        "holds no tensors that Weir knows: it does not start as an %s or %s file does"
            .formatted(String.join(", ", names.subList(0, names.size() - 1)), names.getLast());
    if (hasOwnExtension(probe.file().file())) {
      throw new IllegalArgumentException(unknown);
    }
    return RawFile.read(probe, false)
        .orElseThrow(() -> new IllegalArgumentException(unknown + "; " + RawFile.REMEDY));
  }

  static boolean recognizes(FileProbe probe) throws IOException {
    return formatOf(probe).isPresent();
  }
}
