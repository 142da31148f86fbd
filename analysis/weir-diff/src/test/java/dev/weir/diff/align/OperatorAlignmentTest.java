package dev.weir.diff.align;

import static dev.weir.diff.align.RecordedRun.COMMON;
import static dev.weir.diff.align.RecordedRun.differing;
import static dev.weir.diff.align.RecordedRun.pairs;
import static dev.weir.diff.align.RecordedRun.random;
import static dev.weir.diff.align.RecordedRun.unpaired;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.align.RecordedRun.Value;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Inference;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

class OperatorAlignmentTest {
  private static RecordedRun run(BiFunction<RecordedRun, Value, Value> forward) {
    var run = new RecordedRun();
    run.call("", "Model", random(1, 2, 4), x -> forward.apply(run, x));
    return run;
  }

  private static Value mul(RecordedRun run, String site, double factor, Value x) {
    return run.operator("mul", site, "other=" + factor, v -> v * factor, x);
  }

  private static Value tanh(RecordedRun run, String site, Value x) {
    return run.operator("tanh", site, "", Math::tanh, x);
  }

  private static RecordedRun scaled(String file, int line, double factor) {
    return run(
        (run, x) -> tanh(run, file + ":" + (line + 1), mul(run, file + ":" + line, factor, x)));
  }

  private static List<Set<Inference>> inferences(List<Difference> differences) {
    return differences.stream()
        .map(Difference::inferences)
        .filter(each -> !each.isEmpty())
        .toList();
  }

  @Test
  void theSameOperatorsAreCertainAndCountTowardTheVerdict() throws IOException {
    Comparison moved = scaled("a.py", 3, 2).compare(scaled("b.py", 9, 2));
    Comparison changed = scaled("a.py", 3, 2).compare(scaled("b.py", 3, 5));

    assertThat(inferences(moved.tensors()))
        .hasSize(2)
        .containsOnly(Set.of(Inference.SAME_OPERATOR));
    assertThat(moved.notes()).isEmpty();
    assertThat(changed.first())
        .isNotNull()
        .extracting(first -> first.difference().name())
        .isEqualTo("aten::mul");
  }

  @Test
  void anExtraOperatorOfTheSameNameShiftsNoPairAndIsNoDifference() throws IOException {
    RecordedRun actual =
        run(
            (run, x) -> {
              mul(run, "a.py:3", 7, x);
              return tanh(run, "a.py:5", mul(run, "a.py:4", 2, x));
            });

    Comparison comparison = scaled("a.py", 3, 2).compare(actual);

    assertThat(pairs(comparison)).contains("aten::mul = aten::mul#2", "aten::tanh = aten::tanh");
    assertThat(unpaired(comparison)).containsExactly("+aten::mul");
    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void aFusedOperatorIsPairedWithTheLastThatItReplaces() throws IOException {
    RecordedRun fused =
        run(
            (run, x) ->
                tanh(run, "a.py:4", run.operator("addmm", "a.py:3", "", v -> 2 * v + 1, x)));
    RecordedRun separate =
        run(
            (run, x) -> {
              Value product = run.operator("mm", "a.py:3", "", v -> 2 * v, x);
              Value sum = run.operator("add", "a.py:3", "", v -> v + 1, product);
              return tanh(run, "a.py:4", run.operator("_to_copy", "a.py:4", "", v -> v, sum));
            });

    Comparison comparison = fused.compare(separate);

    assertThat(pairs(comparison)).contains("aten::addmm = aten::add", "aten::tanh = aten::tanh");
    assertThat(unpaired(comparison)).containsExactly("+aten::mm", "+aten::_to_copy");
    assertThat(inferences(comparison.aligned()))
        .containsExactly(Set.of(Inference.REPLACED_OPERATOR), Set.of(Inference.ALIGNED_OPERATOR));
  }

  @Test
  void anAddedFactorShowsAtItsOwnLine() throws IOException {
    RecordedRun actual =
        run((run, x) -> tanh(run, "a.py:5", mul(run, "a.py:4", 1.5, mul(run, "a.py:3", 2, x))));

    assertThat(differing(scaled("a.py", 3, 2).compare(actual)))
        .startsWith("aten::mul != aten::mul#2");
  }

  @Test
  void resultsThatDifferWhileAllThatFollowsAgreesAreNoPair() throws IOException {
    RecordedRun before =
        run((run, x) -> run.operator("neg", "a.py:4", "", v -> -v, mul(run, "a.py:3", 2, x)));
    RecordedRun after =
        run((run, x) -> mul(run, "a.py:4", 2, run.operator("neg", "a.py:3", "", v -> -v, x)));

    Comparison comparison = before.compare(after, COMMON);

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(pairs(comparison)).contains("aten::neg = aten::mul");
  }

  @Test
  void independentLinesMayChangePlaces() throws IOException {
    RecordedRun expected =
        run(
            (run, x) -> {
              Value twice = mul(run, "a.py:3", 2, x);
              return run.operator("sub", "a.py:5", "", v -> v, twice, mul(run, "a.py:4", 3, x));
            });
    RecordedRun actual =
        run(
            (run, x) -> {
              Value thrice = mul(run, "a.py:3", 3, x);
              return run.operator("sub", "a.py:5", "", v -> v, mul(run, "a.py:4", 2, x), thrice);
            });

    assertThat(pairs(expected.compare(actual)))
        .contains("aten::mul = aten::mul#2", "aten::mul#2 = aten::mul");
  }

  @Test
  void theOperatorsOfAModuleThatOneRunLacksCountAsItsParents() throws IOException {
    RecordedRun module =
        run((run, x) -> run.call("act", "Tanh", x, each -> tanh(run, "a.py:3", each)));
    RecordedRun function = run((run, x) -> tanh(run, "b.py:8", x));

    assertThat(pairs(module.compare(function))).contains("act.aten::tanh = aten::tanh");
  }

  @Test
  void aLongLoopStaysAlignedWithAnExtraOperatorInEveryRound() throws IOException {
    int rounds = 2000;
    BiFunction<Boolean, Integer, RecordedRun> loop =
        (extra, line) ->
            run(
                (run, x) -> {
                  Value state = x;
                  for (int i = 0; i < rounds; i++) {
                    state = extra ? mul(run, "a.py:" + line, 1, state) : state;
                    state = mul(run, "a.py:" + line, -2, state);
                    state = run.operator("sin", "a.py:" + (line + 1), "", Math::sin, state);
                  }
                  return state;
                });

    Comparison comparison = loop.apply(false, 2).compare(loop.apply(true, 3));

    assertThat(differing(comparison)).isEmpty();
    assertThat(pairs(comparison)).hasSize(2 * rounds + 2);
  }
}
