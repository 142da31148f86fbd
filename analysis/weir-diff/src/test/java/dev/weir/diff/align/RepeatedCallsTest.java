package dev.weir.diff.align;

import static dev.weir.diff.align.RecordedRun.COMMON;
import static dev.weir.diff.align.RecordedRun.differing;
import static dev.weir.diff.align.RecordedRun.pairs;
import static dev.weir.diff.align.RecordedRun.random;
import static dev.weir.diff.align.RecordedRun.unpaired;
import static dev.weir.diff.align.RecordedRun.viewed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.align.RecordedRun.Value;
import dev.weir.diff.result.Comparison;
import java.io.IOException;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RepeatedCallsTest {
  /** Calls one module on each expert's rows, in the given order. */
  private static RecordedRun mixture(DoubleUnaryOperator activation, int... experts) {
    var run = new RecordedRun();
    for (int expert : experts) {
      Value output =
          run.elementwise(
              "act", "Tanh", random(expert, 3, 8), expert == 2 ? activation : Math::tanh);
      run.outputGradient("act", output, random(10 + expert, 3, 8));
    }
    return run;
  }

  @Test
  void callsInAnotherOrderArePairedByTheirInputs() throws IOException {
    Comparison comparison = mixture(Math::tanh, 1, 2, 3).compare(mixture(Math::tanh, 3, 2, 1));

    assertThat(differing(comparison)).isEmpty();
    assertThat(pairs(comparison))
        .contains(
            "act.output = act.output#3",
            "act.output#2 = act.output#2",
            "act.output#3.grad = act.output.grad");
    assertThat(comparison.verdict()).isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void aCallThatOneRunSkipsIsUnpairedAndAFaultInAnotherShows() throws IOException {
    Comparison comparison = mixture(Math::tanh, 1, 2, 3).compare(mixture(Math::sin, 2, 3));

    assertThat(unpaired(comparison))
        .containsExactly("-act.input", "-act.output", "-act.output.grad");
    assertThat(differing(comparison)).containsExactly("act.output#2 != act.output");
  }

  @Test
  void aCallWithAWrongInputIsStillCompared() throws IOException {
    Comparison comparison = mixture(Math::tanh, 1, 2, 3).compare(mixture(Math::tanh, 1, 4, 3));

    assertThat(differing(comparison)).startsWith("act.input#2 != act.input#2");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallInChunksIsUnpairedIfWhatFollowsAgrees(boolean faulty) throws IOException {
    Value x = random(1, 4, 8);
    var whole = new RecordedRun();
    whole.call("", "Model", x, each -> whole.elementwise("act", "Tanh", each, Math::tanh));
    var chunked = new RecordedRun();
    chunked.call(
        "",
        "Model",
        x,
        each -> {
          Value first =
              chunked.elementwise(
                  "act", "Tanh", viewed(each, all -> all.narrowed(0, 0, 2)), Math::tanh);
          chunked.elementwise(
              "act", "Tanh", viewed(each, all -> all.narrowed(0, 2, 2)), Math::tanh);
          return new Value(
              each.map(faulty ? Math::sin : Math::tanh).tensor(), first.sources(), true);
        });

    assertThat(whole.compare(chunked, COMMON).verdict())
        .isEqualTo(faulty ? Verdict.DIFFERENT : Verdict.IDENTICAL);
  }
}
