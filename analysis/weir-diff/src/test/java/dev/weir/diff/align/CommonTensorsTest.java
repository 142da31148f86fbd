package dev.weir.diff.align;

import static dev.weir.diff.align.RecordedRun.COMMON;
import static dev.weir.diff.align.RecordedRun.constant;
import static dev.weir.diff.align.RecordedRun.differing;
import static dev.weir.diff.align.RecordedRun.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class CommonTensorsTest {
  private static RecordedRun run() {
    return new RecordedRun().parameter("fc.weight", random(1, 4, 4));
  }

  @Test
  void unpairedTensorsAreCountedInANote() throws IOException {
    RecordedRun actual = run();
    actual.elementwise("act", "Tanh", random(2, 4), Math::tanh);

    Comparison common = run().compare(actual, COMMON);

    assertThat(run().compare(actual).verdict()).isEqualTo(Verdict.DIFFERENT);
    assertThat(common.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(common.notes())
        .containsExactly(
            "--common set aside 2 tensors of the actual side: `act.input`, `act.output`");
  }

  @Test
  void aWrongShapeIsStillADifference() throws IOException {
    var actual = new RecordedRun().parameter("fc.weight", random(1, 2, 8));

    assertThat(run().compare(actual, COMMON).verdict()).isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void havingNothingInCommonButStateIsAnError() {
    var actual = new RecordedRun().parameter("other.weight", random(2, 4, 4));
    RecordedRun expected = run();
    for (RecordedRun each : List.of(expected, actual)) {
      each.add("w.state.step", TensorRole.STATE, constant(1, 1));
    }

    assertThatThrownBy(() -> expected.compare(actual, COMMON))
        .hasMessageContaining("nothing was compared");
  }

  @Test
  void stateNeverCounts() throws IOException {
    RecordedRun expected = run().add("fc.weight.state.m", TensorRole.STATE, random(2, 4, 4));
    RecordedRun actual =
        run()
            .add("fc.weight.state.m", TensorRole.STATE, random(3, 4, 4))
            .add("fc.weight.state.v", TensorRole.STATE, random(4, 4, 4));

    Comparison comparison = expected.compare(actual);

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(comparison.tensors()).hasSize(1);
    assertThat(differing(comparison)).containsExactly("fc.weight.state.m != fc.weight.state.m");
  }

  @Test
  void aMaskOfFlagsNeedNotAgreeWithOneOfNumbers() throws IOException {
    RecordedRun expected = run();
    RecordedRun actual = run();
    expected.input("attention", "input.mask", RecordedRun.of(Tensor.of(new float[] {0, -1e9f})));
    actual.input("attention", "input.mask", RecordedRun.of(Tensor.of(new long[] {1, 0})));

    Comparison common = expected.compare(actual, COMMON);

    assertThat(common.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(common.notes()).anyMatch(note -> note.contains("`attention.input.mask`"));
  }

  @Test
  void aComparisonWithNoAssessmentHasTheSameVerdict() throws IOException {
    RecordedRun actual = run().parameter("extra.weight", random(2, 4));

    Comparison comparison =
        RecordedRun.comparer(CompareOptions.STANDARD)
            .compareWithoutAssessment(run().build(), actual.build());

    assertThat(comparison.assessment()).isNull();
    assertThat(comparison.tensors())
        .extracting(Difference::verdict)
        .containsExactly(Verdict.IDENTICAL, Verdict.EXTRA);
  }
}
