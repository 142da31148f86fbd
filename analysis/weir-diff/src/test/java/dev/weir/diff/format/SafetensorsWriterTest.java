package dev.weir.diff.format;

import static dev.weir.diff.testing.LibraryFiles.runWithPyTorch;
import static dev.weir.tensor.DataType.COMPLEX128;
import static dev.weir.tensor.DataType.FLOAT16;
import static dev.weir.tensor.DataType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.TensorFiles;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SafetensorsWriterTest {
  @TempDir Path folder;
  private Path file;

  @BeforeEach
  void nameFile() {
    file = folder.resolve("model.safetensors");
  }

  @Test
  void tensorsReadBackWithTheWidestTypesFirst() throws IOException {
    int[] large = IntStream.range(0, 300_001).toArray();
    var tensors = new LinkedHashMap<String, Tensor>();
    tensors.put("odd", Tensor.of(UINT8, MemorySegment.ofArray(new byte[] {1, 2, 3})));
    tensors.put("z \"é\"\n", Tensor.of(large));
    tensors.put("empty", Tensor.of(new float[0], 2, 0));

    TensorFiles.write(file, tensors);

    Map<String, Tensor> read = TensorFiles.read(file);
    assertThat(read.keySet()).containsExactly("z \"é\"\n", "empty", "odd");
    tensors.forEach(
        (name, tensor) -> {
          assertThat(read.get(name)).hasToString(tensor.toString());
          assertThat(read.get(name).toDoubleArray()).isEqualTo(tensor.toDoubleArray());
        });
  }

  @Test
  void aFileCanBeRewrittenFromItselfAndItsOldTensorsThenRefuseToBeRead() throws IOException {
    TensorFiles.write(file, Map.of("w", Tensor.of(new float[] {1, 2})));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
    Tensor old = TensorFiles.read(folder.resolve(".")).firstEntry().getValue();

    TensorFiles.write(file, Map.of("w", old.to(FLOAT16), "pad", Tensor.of(new int[9])));

    assertThat(TensorFiles.read(file).get("w").toDoubleArray()).containsExactly(1, 2);
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-r-----");
    assertThatThrownBy(old::toDoubleArray)
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining("was replaced after this tensor was taken from it");
  }

  @Test
  void oldTensorsAlsoRefuseAfterTheirLinkOrTheirDeletedFileIsWritten() throws IOException {
    Map<String, Tensor> other = Map.of("other", Tensor.of(new int[99]));
    TensorFiles.write(file, other);
    TensorFiles.write(file, Map.of("w", Tensor.of(new int[] {7})));
    Path link = Files.createSymbolicLink(folder.resolve("link.safetensors"), file);
    Tensor linked = TensorFiles.read(link).get("w");
    Tensor direct = TensorFiles.read(file).get("w");

    TensorFiles.write(link, other);
    assertThatThrownBy(linked::toDoubleArray).hasMessageContaining("was replaced");
    assertThat(direct.toDoubleArray()).containsExactly(7);

    Files.delete(file);
    TensorFiles.write(file, other);
    assertThatThrownBy(direct::toDoubleArray).hasMessageContaining("was replaced");
  }

  @Test
  void aFailureLeavesTheOldFileAndNoOther() throws IOException {
    TensorFiles.write(file, Map.of("w", Tensor.of(new int[] {7})));
    Path source = folder.resolve("source.safetensors");
    Map<String, Tensor> gone = TensorFiles.read(Files.copy(file, source));
    Files.delete(source);

    assertThatThrownBy(() -> TensorFiles.write(file, gone)).hasMessageContaining("source");

    assertThat(TensorFiles.read(file).get("w").toDoubleArray()).containsExactly(7);
    assertThat(folder.toFile().list()).containsExactly("model.safetensors");
  }

  @Test
  void whatTheFormatOrThePathCannotHoldIsRejected() {
    Tensor one = Tensor.of(new int[1]);
    Tensor complex = Tensor.of(COMPLEX128, MemorySegment.ofArray(new double[2]));

    for (String name : List.of("__metadata__", "\uD800")) {
      assertThatThrownBy(() -> TensorFiles.write(file, Map.of(name, one)))
          .hasMessageStartingWith("safetensors cannot have a tensor named");
    }
    assertThatThrownBy(() -> TensorFiles.write(file, Map.of("c", complex)))
        .hasMessageStartingWith("`c` is complex128");
    assertThatThrownBy(() -> TensorFiles.write(folder, Map.of()))
        .hasMessageContaining("is not a regular file");
    assertThatThrownBy(() -> TensorFiles.write(folder.resolve("no/file"), Map.of()))
        .hasMessageContaining("its folder does not exist");
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  @Tag("slow")
  void theLibraryOpensTheFileAndPyTorchConvertsToTheSameValues() throws IOException {
    var random = new Random(1);
    // Every upper half, with the lower halves that make a tie in one type or another.
    int[] bits =
        IntStream.range(0, 1 << 16)
            .flatMap(
                upper ->
                    IntStream.of(0, 0x1000, 0x3000, 0x8000, random.nextInt(1 << 16))
                        .map(lower -> upper << 16 | lower))
            .toArray();
    Tensor source = Tensor.of(DataType.FLOAT32, MemorySegment.ofArray(bits));
    var tensors = new LinkedHashMap<String, Tensor>();
    tensors.put("odd", Tensor.of(UINT8, MemorySegment.ofArray(new byte[3])));
    tensors.put("empty", Tensor.of(new long[0], 0, 2));
    tensors.put("source", source);
    for (String type : List.of("float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")) {
      tensors.put(type, source.to(DataType.named(type).orElseThrow()));
    }
    TensorFiles.write(file, tensors);

    assertThat(runWithPyTorch("check_conversions.py", file).lines())
        .containsExactly(
            "bfloat16 has 0 differences",
            "float16 has 0 differences",
            "float64 has 0 differences",
            "float8_e4m3fn has 0 differences",
            "float8_e5m2 has 0 differences");
  }
}
