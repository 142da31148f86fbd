package dev.weir.diff.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.base.json.Json;
import dev.weir.base.testing.Prerequisites;
import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the readers and the writer against the real numpy, PyTorch and safetensors. */
class PythonFilesTest {
  private static final Path SCRIPTS =
      Path.of(System.getProperty("weir.root"), "analysis/weir-diff/src/test/python");

  @TempDir Path folder;

  @Test
  void everyFileReadsAsItsWriterReadsIt() throws IOException {
    python("write_files.py", folder);
    Map<String, Json> files = Json.read(folder.resolve("expected.json")).members();

    assertThat(files).hasSizeGreaterThan(70);
    for (var file : files.entrySet()) {
      Map<String, Tensor> tensors = TensorFiles.read(folder.resolve(file.getKey()));
      assertThat(tensors.keySet())
          .as(file.getKey())
          .containsExactlyInAnyOrderElementsOf(file.getValue().members().keySet());
      tensors.forEach(
          (name, tensor) -> {
            Json expected = file.getValue().get(name);
            assertThat(tensor.type() + " " + tensor.shape())
                .as("%s %s", file.getKey(), name)
                .isEqualTo(expected.get("dtype").string() + " " + expected.get("shape").counts());
            assertThat(tensor.toDoubleArray())
                .as("%s %s", file.getKey(), name)
                .isEqualTo(
                    expected.get("values").items().stream().mapToDouble(Json::number).toArray());
          });
    }
    assertThat(folder.resolve("executed")).doesNotExist();
    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("sparse.pt")))
        .hasMessageContaining("`sparse` is a kind of tensor that Weir does not read");
  }

  @Test
  void twoSavesOfWhatIsNotReadAreIdenticalAndAChangeInItIsNoPass() throws IOException {
    python("write_unread.py", folder);
    String[] names = folder.resolve("first").toFile().list();

    assertThat(names).hasSizeGreaterThan(25);
    for (String name : names) {
      Path first = folder.resolve("first").resolve(name);
      assertThat(Diff.standard().verdict(first, folder.resolve("again").resolve(name)))
          .as(name)
          .isEqualTo(Verdict.IDENTICAL);
      assertThat(Diff.standard().verdict(first, folder.resolve("other").resolve(name)))
          .as(name)
          .isEqualTo(name.startsWith("read_") ? Verdict.DIFFERENT : Verdict.INCONCLUSIVE);
    }
    assertThat(
            SampleFiles.compare(
                    CompareOptions.STANDARD, folder.resolve("first"), folder.resolve("again"))
                .warnings())
        .isEmpty();
    assertThat(
            SampleFiles.compare(
                    CompareOptions.STANDARD,
                    folder.resolve("first/list2.pt"),
                    folder.resolve("other/list2.pt"))
                .notes())
        .anyMatch(note -> note.startsWith("the plain value `score` differs"));
  }

  @Test
  void pythonOpensADumpAndFindsItsChecksum() throws IOException {
    DumpOptions options = DumpOptions.steps("1").rank(0, 1);
    for (String run : new String[] {"files", "statistics"}) {
      try (Dump dump =
          Dump.open(folder.resolve(run), run.equals("files") ? options : options.statistics())) {
        dump.add("../a \"b\"", Tensor.of(new float[] {1, 2, 3, 4}, 2, 2));
        dump.add("none", Tensor.of(new int[0]));
        dump.addTable("t", Tensor.of(new int[] {7}), Tensor.of(new double[] {0.5}, 1, 1));
      }
    }
    String output = python("open_dump.py", folder.resolve("files/rank0/dump/step1"));

    assertThat(output.replaceAll(" crc32.*", "").lines())
        .containsExactly(
            "../a \"b\" float32 [[1.0, 2.0], [3.0, 4.0]]",
            "none int32 []",
            "t float64 [[0.5]]",
            "t.keys int32 [7]");
    assertThat(Files.readString(folder.resolve("statistics/rank0/dump/step1/index.jsonl")))
        .contains(output.substring(output.indexOf("crc32"), output.indexOf('\n')));
  }

  private static String python(String script, Path argument) throws IOException {
    String python = System.getenv("WEIR_TEST_PYTHON");
    Prerequisites.require(python != null, "WEIR_TEST_PYTHON names no Python with PyTorch");
    Process process =
        new ProcessBuilder(python, SCRIPTS.resolve(script).toString(), argument.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.onExit().join().exitValue()).as(output).isZero();
    return output;
  }
}
