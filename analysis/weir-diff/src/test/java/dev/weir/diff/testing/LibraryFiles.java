package dev.weir.diff.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.base.testing.Prerequisites;
import dev.weir.diff.TensorFiles;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;

/** Has each format's own Python library write files, and checks Weir's reading against its. */
public final class LibraryFiles {
  private static final Path SCRIPTS =
      Path.of(System.getProperty("weir.root"), "analysis/weir-diff/src/test/python");

  private LibraryFiles() {}

  /** Runs a script in the Python that has every format's library, and returns its output. */
  public static String write(String script, Path folder) throws IOException {
    return run("WEIR_TEST_FORMATS_PYTHON", script, folder);
  }

  /** Runs a script in the Python that has PyTorch and safetensors, and returns its output. */
  public static String runWithPyTorch(String script, Path folder) throws IOException {
    return run("WEIR_TEST_PYTHON", script, folder);
  }

  /**
   * Checks the names, types, shapes and values of all that a script has recorded with {@code
   * recorded.py}.
   *
   * @return how many files and folders that was
   */
  public static int assertReadAsRecorded(Path folder) throws IOException {
    Map<String, Json> files = Json.read(folder.resolve("expected.json")).members();
    for (var file : files.entrySet()) {
      Map<String, Tensor> tensors = TensorFiles.read(folder.resolve(file.getKey()));
      assertThat(tensors.keySet())
          .as(file.getKey())
          .containsExactlyInAnyOrderElementsOf(file.getValue().members().keySet());
      tensors.forEach(
          (name, tensor) -> {
            Json expected = file.getValue().get(name);
            assertThat(tensor)
                .as("%s %s", file.getKey(), name)
                .hasToString(expected.get("dtype").string() + " " + expected.get("shape").counts());
            assertThat(tensor.toDoubleArray())
                .as("%s %s", file.getKey(), name)
                .isEqualTo(
                    expected.get("values").items().stream().mapToDouble(Json::number).toArray())
                .isEqualTo(valuesOfCopy(tensor));
          });
    }
    return files.size();
  }

  private static double[] valuesOfCopy(Tensor tensor) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment copy = arena.allocate(tensor.length() * tensor.type().bytes(), Long.BYTES);
      tensor.copyTo(copy);
      return Tensor.of(tensor.type(), copy).toDoubleArray();
    }
  }

  private static String run(String variable, String script, Path folder) throws IOException {
    String python = System.getenv(variable);
    Prerequisites.require(python != null, variable + " names no Python for " + script);
    Process process =
        new ProcessBuilder(python, "-B", SCRIPTS.resolve(script).toString(), folder.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.onExit().join().exitValue()).as(output).isZero();
    return output;
  }
}
