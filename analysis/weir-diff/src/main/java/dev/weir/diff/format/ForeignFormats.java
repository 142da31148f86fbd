package dev.weir.diff.format;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The formats that Weir knows and does not read, each with a way to convert it. */
public final class ForeignFormats {
  private static final String NOT_READ = ", which Weir does not read; ";
  private static final String SAVE = ", and save that with numpy.save";
  private static final String SOURCE = "compare the model that it was made from, or its outputs";

  @FunctionalInterface
  private interface Recognizer {
    boolean test(FileProbe probe) throws IOException;
  }

  private record FileFormat(String name, Recognizer recognizer, String remedy) {}

  /** A format whose folder has one of the {@code markers} in it. */
  private record FolderFormat(String name, List<String> markers, String remedy) {}

  private static final String CORE_ML = "a Core ML model";

  private static final List<FileFormat> FILES =
      List.of(
          new FileFormat(
              "a Git LFS pointer",
              FileProbe::isLfsPointer,
              "it holds no tensors, so fetch the file with `git lfs pull`"),
          new FileFormat(
              "a Flax msgpack file",
              // A map, and in it an extension of type 1: a shape, a type's name and bytes.
              either(
                  named("msgpack"),
                  starts(
                      "[\\x81-\\x8f\\xde].*[\\xc7-\\xc9].{1,4}\\x01\\x93.{1,24}(float|int|bool)")),
              "load it with flax.serialization.msgpack_restore(open(PATH, 'rb').read())" + SAVE),
          new FileFormat(
              "a TFLite (LiteRT) model",
              starts(".{4}TFL3"),
              "read its tensors with ai_edge_litert's Interpreter.get_tensor, and save them with numpy.savez"),
          new FileFormat(
              "an ExecuTorch program",
              starts(".{4}ET[0-9]{2}"),
              "compare the .pt2 file of torch.export.save"),
          new FileFormat(
              "an ORT format model",
              starts(".{4}ORTM"),
              "compare the .onnx file that it was made from"),
          new FileFormat(CORE_ML, named("mlmodel"), SOURCE),
          new FileFormat(
              "a TensorRT engine", either(starts("[fp]trt"), named("engine|plan|trt")), SOURCE),
          new FileFormat("an Ascend offline model", named("om"), SOURCE),
          new FileFormat(
              "an OpenVINO IR model",
              ForeignFormats::isOpenVino,
              "take the `data` of each Constant in openvino.Core().read_model(PATH).get_ops(), and save them with numpy.savez"),
          new FileFormat(
              "a MindSpore checkpoint",
              starts("\\n.{1,5}\\n.*\\x12[\\x04-\\x08](B?Float|U?Int)(8|16|32|64)\\x1a"),
              "convert it with mindspore.ckpt_to_safetensors"),
          new FileFormat(
              "a PaddlePaddle file",
              named("pdparams|pdopt|pdiparams"),
              "load it with paddle.load(PATH, return_numpy=True)" + SAVE),
          new FileFormat(
              "a GGML file from before GGUF",
              starts("(lm|fm|tj|al)gg"),
              "convert it with llama.cpp's convert_llama_ggml_to_gguf.py, or compare the model that it was made from"),
          new FileFormat(
              "a MATLAB file",
              starts("MATLAB 5\\.0"),
              "load it with scipy.io.loadmat(PATH)" + SAVE),
          new FileFormat(
              "a joblib file",
              either(named("joblib"), starts("\\x80[\\x02-\\x05].*joblib\\.numpy_pickle")),
              "if you trust it, load it with joblib.load(PATH)" + SAVE),
          new FileFormat(
              "a NeMo archive",
              named("nemo"),
              "unpack it with `tar -xf`, and give its model_weights.ckpt or its model_weights folder"),
          new FileFormat("a tar archive", starts(".{257}ustar"), "unpack it with `tar -xf`"),
          new FileFormat("a gzip file", starts("\\x1f\\x8b\\x08"), "unpack it with `gunzip`"),
          new FileFormat("a bzip2 file", starts("BZh[1-9]1AY&SY"), "unpack it with `bunzip2`"),
          new FileFormat("an xz file", starts("\\xfd7zXZ\\x00"), "unpack it with `unxz`"),
          new FileFormat(
              "a Zstandard file", starts("\\x28\\xb5\\x2f\\xfd"), "unpack it with `unzstd`"),
          new FileFormat(
              "a plain pickle",
              either(named("pkl|pickle"), ForeignFormats::isPickle),
              "if you trust it, load it with pickle.load(open(PATH, 'rb'))" + SAVE));

  private static final List<FolderFormat> FOLDERS =
      List.of(
          new FolderFormat(
              "an orbax checkpoint",
              List.of("_CHECKPOINT_METADATA", "_METADATA", "manifest.ocdbt"),
              "load the folder that has _METADATA with jax.device_get(orbax.checkpoint.PyTreeCheckpointer().restore(ABSOLUTE_PATH))"
                  + SAVE),
          new FolderFormat(
              "a zarr store",
              List.of(".zarray", ".zgroup", "zarr.json"),
              "load each array with zarr.load(PATH)" + SAVE),
          new FolderFormat(CORE_ML, List.of("Data/com.apple.CoreML", "coremldata.bin"), SOURCE));

  private ForeignFormats() {}

  /** Why the files in a folder are not read, if the folder is in one of these formats. */
  public static Optional<String> reasonForFolder(Path folder) {
    return FOLDERS.stream()
        .filter(format -> format.markers.stream().map(folder::resolve).anyMatch(Files::exists))
        .map(format -> "is part of " + format.name + NOT_READ + format.remedy)
        .findFirst();
  }

  /** Whether a reason for not reading something names one of these formats. */
  public static boolean isNamedIn(String reason) {
    return reason.contains(NOT_READ);
  }

  /** Why a file is not read, if it is in one of these formats. */
  static Optional<String> reasonFor(FileProbe probe) throws IOException {
    for (FileFormat format : FILES) {
      if (format.recognizer.test(probe)) {
        return Optional.of("is " + format.name + NOT_READ + format.remedy);
      }
    }
    return Optional.empty();
  }

  private static Recognizer starts(String bytes) {
    Pattern pattern = Pattern.compile(bytes, Pattern.DOTALL);
    return probe -> pattern.matcher(probe.head()).lookingAt();
  }

  private static Recognizer named(String extensions) {
    List<String> suffixes = Stream.of(extensions.split("\\|")).map(each -> "." + each).toList();
    return probe -> suffixes.stream().anyMatch(probe::nameEndsWith);
  }

  private static Recognizer either(Recognizer one, Recognizer other) {
    return probe -> one.test(probe) || other.test(probe);
  }

  /** A protocol's number alone is too likely at the start of raw data, so a STOP must end it. */
  private static boolean isPickle(FileProbe probe) throws IOException {
    String head = probe.head();
    return head.matches("(?s)\\x80[\\x02-\\x05].+")
        && probe.file().slice(probe.file().size() - 1, 1).bytes().get() == '.';
  }

  /** The weights have no header, so they are known by the graph beside them. */
  private static boolean isOpenVino(FileProbe probe) throws IOException {
    Path graph = Path.of(probe.file().file().toString().replaceFirst("\\.bin$", ".xml"));
    return graph.toString().endsWith(".xml")
        && Files.isRegularFile(graph)
        && Files.isReadable(graph)
        && new FileProbe(graph).head().contains("<net ");
  }
}
