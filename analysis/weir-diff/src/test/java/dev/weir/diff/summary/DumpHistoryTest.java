package dev.weir.diff.summary;

import static dev.weir.diff.summary.StepFigures.Quantity.ACTIVATIONS;
import static dev.weir.diff.summary.StepFigures.Quantity.GRADIENTS;
import static dev.weir.diff.summary.StepFigures.Quantity.LOSS;
import static dev.weir.diff.summary.StepFigures.Quantity.OTHERS;
import static dev.weir.diff.summary.StepFigures.Quantity.PARAMETERS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DumpHistoryTest {
  @TempDir Path run;

  @Test
  void eachRoleIsOneNormAndAnAccumulatedGradientCountsOnce() throws IOException {
    step(
        1,
        "step",
        line("fc.weight", "parameter", 3, 0, 0),
        line("fc.bias", "parameter", 4, 0, 0),
        line("fc.input", "input", 100, 0, 0),
        line("fc.output", "output", 2, 0, 1),
        line("loss", "loss", 1, 0, 0),
        line("fc.weight.grad", "gradient", 6, 0, 0),
        line("loss#2", "loss", 2, 0, 0),
        line("fc.weight.grad#2", "gradient", 7, 0, 0));

    DumpHistory history = DumpHistory.read(run).orElseThrow();

    assertThat(history.steps().getFirst().figures())
        .isEqualTo(Map.of(PARAMETERS, 5.0, ACTIVATIONS, 2.0, LOSS, -1.5, GRADIENTS, 7.0));
    assertThat(history.nonFinite()).isNull();
  }

  @Test
  void theFirstNanIsFoundAfterAnOverflowAndInAnUnfinishedStep() throws IOException {
    step(2, "step", line("fc.weight.grad", "gradient", 1, 0, 1));
    step(10, "cut", line("fc.output", "output", 1, 1, 0));
    SampleFiles.write(run.resolve("rank0/dump/step11/index.jsonl"), "{\"version\": 99}\n");

    DumpHistory history = DumpHistory.read(run).orElseThrow();

    assertThat(history.nonFinite().step()).isEqualTo(2);
    assertThat(history.nans().step()).isEqualTo(10);
    assertThat(history.steps())
        .extracting(StepFigures::figures)
        .containsExactly(Map.of(GRADIENTS, Double.POSITIVE_INFINITY));
    assertThat(history.gaps())
        .satisfiesExactly(
            gap -> assertThat(gap).contains("step 10", "unfinished"),
            gap -> assertThat(gap).contains("step 11", "cannot be read"));
  }

  @Test
  void aLossKeepsItsSignInADumpOfElements() throws IOException {
    assertThat(DumpHistory.read(run)).isEmpty();
    try (Dump dump = Dump.open(run, DumpOptions.steps("1").rank(0, 1))) {
      dump.add("hidden", Tensor.of(new float[] {3, -4}));
      dump.add("loss", Tensor.of(new float[] {-2}));
    }

    assertThat(DumpHistory.read(run).orElseThrow().steps().getFirst().figures())
        .isEqualTo(Map.of(OTHERS, 5.0, LOSS, -2.0));
  }

  /** A tensor whose one finite element is negative. */
  private static String line(String name, String role, int norm, int nan, int minusInf) {
    return "'name': '%s', 'role': '%s', 'dtype': 'float32', 'shape': [%s], 'statistics': {'norm': %s, 'sum': -%<s, 'nan': %s, 'inf': 0, 'minus_inf': %s}"
        .formatted(name, role, 1 + nan + minusInf, norm, nan, minusInf);
  }

  private void step(int step, String end, String... tensors) throws IOException {
    var index = new StringBuilder("{'version': 1}\n");
    for (int i = 0; i < tensors.length; i++) {
      index.append("{'order': ").append(i).append(", ").append(tensors[i]).append("}\n");
    }
    SampleFiles.write(
        run.resolve("rank0/dump/step" + step + "/index.jsonl"),
        (index + "{'end': '" + end + "', 'reason': 'it is full'}\n").replace('\'', '"'));
  }
}
