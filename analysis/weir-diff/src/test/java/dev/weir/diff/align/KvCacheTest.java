package dev.weir.diff.align;

import static dev.weir.diff.align.RecordedRun.COMMON;
import static dev.weir.diff.align.RecordedRun.constant;
import static dev.weir.diff.align.RecordedRun.differing;
import static dev.weir.diff.align.RecordedRun.random;
import static dev.weir.diff.align.RecordedRun.unpaired;
import static dev.weir.diff.align.RecordedRun.viewed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.align.RecordedRun.Value;
import dev.weir.diff.result.Comparison;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KvCacheTest {
  private static final int WIDTH = 4;
  private static final Value EMBEDDINGS = random(1, 2, 9, WIDTH);

  /** One pass over the positions from {@code start} to {@code end}, for a batch of two. */
  private static void pass(RecordedRun run, int start, int end, boolean positionsRestart) {
    long[] ids =
        LongStream.range(0, 2L * (end - start))
            .map(i -> 100 * (i / (end - start)) + start + i % (end - start))
            .toArray();
    run.input("", "input", RecordedRun.of(Tensor.of(ids, 2, end - start)));
    Value x = viewed(EMBEDDINGS, all -> all.narrowed(1, start, end - start));
    x =
        run.elementwise(
            "rotary", "Rotary", x, positionsRestart && start > 0 ? Math::sin : Math::cos);
    run.output(
        "scores",
        "Softmax",
        viewed(random(2, 2, 9, 9), all -> all.narrowed(1, start, end - start).narrowed(2, 0, end)));
    Value rows =
        viewed(x, all -> all.reinterpreted(all.type(), List.of(2L * (end - start), (long) WIDTH)));
    run.elementwise("mlp", "Linear", rows, v -> v + 1);
    run.output("", "Model", viewed(x, all -> all.narrowed(1, end - start - 1, 1)));
    run.nextStep();
  }

  private static RecordedRun generate(RecordedRun run, boolean cached, boolean positionsRestart) {
    for (int end = 3; end <= 7; end += 2) {
      pass(run, cached && end > 3 ? end - 2 : 0, end, positionsRestart);
    }
    return run;
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCachedPassEqualsTheLastPositionsOfAnUncachedOne(boolean expectedIsCached)
      throws IOException {
    RecordedRun expected = generate(new RecordedRun(), expectedIsCached, false);
    RecordedRun actual = generate(new RecordedRun(), !expectedIsCached, false);

    Comparison common = expected.compare(actual, COMMON);

    assertThat(common.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(unpaired(common)).isEmpty();
    assertThat(common.notes())
        .containsExactly(
            "one run uses a KV cache, so only the last positions of 12 tensors were compared");
    assertThat(expected.compare(actual).verdict()).isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void wrongPositionsShowAtTheRotaryEmbedding() throws IOException {
    Comparison comparison =
        generate(new RecordedRun(), false, false).compare(generate(new RecordedRun(), true, true));

    assertThat(differing(comparison)).startsWith("rotary.output != rotary.output");
  }

  @Test
  void statisticsCannotBeCutSoOnlyTheLogitsAreCompared() throws IOException {
    RecordedRun expected = generate(new RecordedRun().withStatistics(), false, false);

    Comparison right = expected.compare(generate(new RecordedRun().withStatistics(), true, false));
    Comparison wrong = expected.compare(generate(new RecordedRun().withStatistics(), true, true));

    assertThat(differing(right)).isEmpty();
    assertThat(right.notes())
        .contains("one run uses a KV cache, so 12 tensors could not be compared");
    assertThat(differing(wrong)).startsWith("output != output");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void anInputThatLostItsFirstRowsOrPositionsIsNotExplainedAway(int axis) throws IOException {
    var expected = new RecordedRun();
    var actual = new RecordedRun();
    for (int step = 0; step < 2; step++) {
      Value x = random(step, 4, 4, 8);
      expected.elementwise("", "Model", x, Math::tanh);
      actual.elementwise("", "Model", viewed(x, all -> all.narrowed(axis, 3, 1)), Math::tanh);
      expected.nextStep();
      actual.nextStep();
    }

    assertThat(differing(expected.compare(actual, COMMON))).hasSize(4);
  }

  @Test
  void aStepThatTrainsHasNoCache() throws IOException {
    var expected = new RecordedRun().add("loss", TensorRole.LOSS, constant(1, 1));
    var actual = new RecordedRun().add("loss", TensorRole.LOSS, constant(1, 1));
    pass(expected, 0, 5, false);
    pass(actual, 4, 5, false);

    assertThat(differing(expected.compare(actual))).startsWith("input != input");
  }

  @Test
  void aWrongWidthInACachedPassIsStillADifference() throws IOException {
    var expected = new RecordedRun();
    var actual = new RecordedRun();
    expected.output("extra", "Linear", random(3, 2, 5, 8));
    actual.output("extra", "Linear", random(3, 2, 1, 6));
    pass(expected, 0, 5, false);
    pass(actual, 4, 5, false);

    assertThat(differing(expected.compare(actual))).containsExactly("extra.output != extra.output");
  }
}
