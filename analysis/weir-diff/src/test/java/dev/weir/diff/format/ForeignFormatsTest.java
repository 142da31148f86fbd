package dev.weir.diff.format;

import static dev.weir.diff.testing.SampleFiles.npy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ForeignFormatsTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "checkpoint_3, 81a177c7150193910199666c6f61743332, Flax msgpack, msgpack_restore",
    "model.bin, 1c00000054464c33, TFLite, get_tensor",
    "model.ort, 140000004f52544d, ORT format, .onnx",
    "model.bin, 746a676701000000, GGML, convert_llama_ggml_to_gguf.py",
    "model.ckpt, 0a140a0177120f08011207466c6f617433321a00, MindSpore, ckpt_to_safetensors",
    "model.pdparams, 80044e2e, PaddlePaddle, paddle.load",
    "model.pt, 80044e2e, plain pickle, pickle.load",
    "model.engine, 66747274, TensorRT, made from",
    "model.nemo, 2e2f, NeMo, tar -xf",
    "x.npy.gz, 1f8b0800, gzip, gunzip"
  })
  void aFileIsRefusedByItsFormatsNameEvenWithADeclaredType(
      String name, String hex, String format, String remedy) throws IOException {
    Path file = write(name, new String(HexFormat.of().parseHex(hex), StandardCharsets.ISO_8859_1));

    assertThatThrownBy(() -> TensorFiles.readAs(file, "uint8"))
        .hasMessageContainingAll(name, format, "which Weir does not read", remedy);
  }

  @ParameterizedTest
  @CsvSource({
    "manifest.ocdbt, orbax",
    "1/_CHECKPOINT_METADATA, orbax",
    "weights/.zarray, zarr",
    "m.mlpackage/Data/com.apple.CoreML/weights/weight.bin, Core ML"
  })
  void aFolderIsRefusedByItsFormatsName(String file, String format) throws IOException {
    write(file, "\1\2");

    assertThatThrownBy(() -> TensorFiles.read(folder))
        .hasMessageContainingAll(format, "which Weir does not read");
  }

  @Test
  void withinAFolderTheFilesAreUnreadForThatReason() throws IOException {
    for (String side : new String[] {"e", "a"}) {
      write(side + "/input.npy", npy(1));
      write(side + "/state/_METADATA", "{}");
      write(side + "/state/w/.zarray", "{}");
      write(side + "/state/w/0", side);
      write(side + "/ir.xml", "<?xml version=\"1.0\"?>\n<net name=\"m\"/>");
      write(side + "/ir.bin", side);
    }

    Comparison comparison =
        SampleFiles.compare(CompareOptions.STANDARD, folder.resolve("e"), folder.resolve("a"));

    assertThat(comparison.verdict()).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(comparison.unread())
        .filteredOn(input -> input.isUnverified())
        .extracting(input -> input.name() + " " + input.reason().split(",", -1)[0])
        .containsExactlyInAnyOrder(
            "state/w/0 is part of an orbax checkpoint", "ir.bin is an OpenVINO IR model");
  }

  private Path write(String name, String bytes) throws IOException {
    return SampleFiles.write(folder.resolve(name), bytes);
  }
}
