package dev.weir.diff.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A kernel is blamed only if both runs called it with the same inputs and arguments. */
class DivergenceFinderTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          scale | x | by=1 | so look at `scale`
          shift | x | by=1 | on the expected side it was written by `scale`
          scale | z | by=1 | it was made from `z`, and on the expected side from `x`
          scale | x | by=2 | it was given other arguments: expected by=1; actual by=2
          scale | w | by=1 | 1 of its inputs was not dumped before it
          """)
  void theCauseSaysHowTheProducersDiffer(
      String kernel, String input, String arguments, String cause) throws IOException {
    Path expected =
        step(
            "e",
            0,
            tensor("x", 1, ""),
            tensor("z", 1, ""),
            tensor("y", 1, producer("scale", "x", "by=1")));
    Path actual =
        step(
            "a",
            0,
            tensor("x", 1, ""),
            tensor("z", 1, ""),
            tensor("y", 2, producer(kernel, input, arguments)));

    assertThatThrownBy(() -> Diff.standard().assertClose(expected, actual))
        .hasMessageContaining(cause);
  }

  @Test
  void inAPipelineTheRankWhoseInputsAgreedComesFirst() throws IOException {
    for (int value = 1; value <= 2; value++) {
      step(
          "run" + value,
          0,
          tensor("x", 1, ""),
          tensor("sent", value, producer("faulty", "x", "none")));
      step("run" + value, 1, tensor("received", value, ""));
    }

    assertThat(
            SampleFiles.compare(
                    CompareOptions.STANDARD, folder.resolve("run1"), folder.resolve("run2"))
                .first()
                .difference()
                .name())
        .isEqualTo("sent");
  }

  private static String producer(String name, String input, String arguments) {
    return ", 'producer': {'name': '%s', 'inputs': [{'step': 1, 'name': '%s'}], 'arguments': '%s'}"
        .formatted(name, input, arguments);
  }

  private static String tensor(String name, int value, String more) {
    return "'name': '%s', 'dtype': 'int32', 'shape': [], 'statistics': {'max': %s}%s"
        .formatted(name, value, more);
  }

  private Path step(String run, int rank, String... tensors) throws IOException {
    var index = new StringBuilder("{'version': 1}\n");
    for (int i = 0; i < tensors.length; i++) {
      index.append("{'order': ").append(i).append(", ").append(tensors[i]).append("}\n");
    }
    SampleFiles.write(
        folder.resolve(run + "/rank" + rank + "/dump/step1/index.jsonl"),
        (index + "{'end': 'step'}\n").replace('\'', '"'));
    return folder.resolve(run);
  }
}
