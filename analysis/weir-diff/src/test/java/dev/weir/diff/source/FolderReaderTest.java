package dev.weir.diff.source;

import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.safetensors;
import static dev.weir.diff.testing.SampleFiles.verdicts;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FolderReaderTest {
  private static final float[] ONE = {1};
  private static final float[] TWO = {2, 2};

  @TempDir Path folder;

  @Test
  void aFoldersFilesPairAcrossFormatsInNumberedOrder() throws IOException {
    write("e/10.npy", npy(1));
    write("e/2.npy", npy(1));
    write("e/deep/m.npz", zip(false, Map.of("x.npy", npy(1), "y.npy", npy(2, 2))));
    write("e/notes.txt", "not a tensor");
    write("a/10.safetensors", safetensors(Map.of("any", ONE)));
    write("a/2.npy", npy(5));
    write("a/deep/m-00001-of-00002.safetensors", safetensors(Map.of("x", ONE)));
    Path last = write("a/deep/m-00002-of-00002.safetensors", safetensors(Map.of("y", TWO)));
    Files.createSymbolicLink(folder.resolve("a/deep/loop"), folder.resolve("a"));

    assertThat(
            verdicts(
                SampleFiles.compare(
                    CompareOptions.STANDARD, folder.resolve("e"), folder.resolve("a"))))
        .containsExactly("2 different", "10 identical", "deep/m/x identical", "deep/m/y identical");
    assertThat(Diff.standard().verdict(folder.resolve("e/deep/m.npz"), folder.resolve("e/deep")))
        .isEqualTo(Verdict.IDENTICAL);
    Files.delete(last);
    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("a")))
        .hasMessageContaining("m-00002-of-00002");
  }

  @Test
  void anExportBesideAModelDoesNotChangeTheModelsNames() throws IOException {
    // A TensorProto named `y`, which holds one float32.
    write("model.pb", "\10\1\20\1B\1yJ\4" + SampleFiles.floats(1));
    assertThat(TensorFiles.read(folder)).containsOnlyKeys("y");

    write("model.safetensors", safetensors(Map.of("w", ONE)));
    assertThat(TensorFiles.read(folder)).containsOnlyKeys("w", "model.pb/y");

    write("input.npy", npy(1));
    assertThat(TensorFiles.read(folder)).containsOnlyKeys("model/w", "model.pb/y", "input");
  }

  @Test
  void anExportThatWasNotFetchedIsPassedOver() throws IOException {
    String pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:";
    for (String side : List.of("e/", "a/")) {
      write(side + "model.safetensors", safetensors(Map.of("w", ONE)));
      for (String name : List.of("tf_model.h5", "onnx/model.onnx", "model.gguf", "data.mat")) {
        write(side + name, pointer + 1);
      }
    }
    Path expected = folder.resolve("e");
    Path actual = folder.resolve("a");
    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(Verdict.IDENTICAL);

    write("a/model.gguf", pointer + 2);
    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThatThrownBy(() -> TensorFiles.read(actual.resolve("onnx")))
        .hasMessageContainingAll("model.onnx", "git lfs pull");
  }

  private Path write(String name, String bytes) throws IOException {
    return SampleFiles.write(folder.resolve(name), bytes);
  }
}
