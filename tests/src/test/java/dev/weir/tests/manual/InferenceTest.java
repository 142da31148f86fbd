package dev.weir.tests.manual;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.diff.TensorFiles;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The example that docs/guides/serving-a-model.md walks through. */
@Timeout(300)
class InferenceTest {
  private static final Path EXAMPLE = Weir.ROOT.resolve("examples/Inference.java");

  @TempDir Path folder;

  @Test
  @Tag("slow")
  void itGivesPyTorchsAnswersAndIsCleanOnTheCpuAndOnOpenCl() throws Exception {
    String python = System.getenv().getOrDefault("WEIR_TEST_PYTHON", "absent");
    Prerequisites.requireFile(python);
    String script = Weir.ROOT.resolve("examples/transformer_block.py").toString();
    Process writer = new ProcessBuilder(python, script, folder.toString()).inheritIO().start();
    assertThat(writer.waitFor(200, SECONDS)).isTrue();
    assertThat(writer.exitValue()).isZero();

    assertServesAsPyTorchDoes("cpu");
    String devices = new Weir(folder).run("devices").out();
    Prerequisites.require(devices.contains("opencl:0"), devices);
    assertServesAsPyTorchDoes("opencl");
  }

  @Test
  void theGuideQuotesIt() {
    String source = withoutSpaces(Weir.read(EXAMPLE));

    assertThat(Manual.blocks("docs/guides/serving-a-model.md", "java"))
        .isNotEmpty()
        .allSatisfy(block -> assertThat(source).contains(withoutSpaces(block)));
  }

  private void assertServesAsPyTorchDoes(String device) throws IOException {
    Path file = folder.resolve("answers.safetensors");
    Files.deleteIfExists(file);
    CommandResult result =
        new Weir(folder).run("run", "--strict", "--device", device, EXAMPLE.toString(), ".");

    assertThat(result.out()).isEqualTo("answered 24 requests on " + device + ":0\n");
    assertThat(result.err()).contains("no findings").doesNotContain("WARNING");
    assertThat(result.exit()).isZero();
    Map<String, Tensor> expected = TensorFiles.read(folder.resolve("expected.safetensors"));
    Map<String, Tensor> answers = TensorFiles.read(file);
    assertThat(answers).containsOnlyKeys(expected.keySet());
    answers.forEach(
        (name, answer) -> {
          assertThat(answer.type()).isEqualTo(DataType.FLOAT16);
          // Two steps of float16 at the largest answers, which are between 4 and 8.
          assertThat(answer.toDoubleArray())
              .containsExactly(expected.get(name).toDoubleArray(), within(0x1p-7));
        });
  }

  private static String withoutSpaces(String code) {
    return code.replaceAll("\\s", "");
  }
}
