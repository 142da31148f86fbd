package dev.weir.diff.align;

import static dev.weir.diff.align.RecordedRun.COMMON;
import static dev.weir.diff.align.RecordedRun.constant;
import static dev.weir.diff.align.RecordedRun.differing;
import static dev.weir.diff.align.RecordedRun.pairs;
import static dev.weir.diff.align.RecordedRun.random;
import static dev.weir.diff.align.RecordedRun.unpaired;
import static dev.weir.diff.align.RecordedRun.viewed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.align.RecordedRun.Value;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.Rename;
import dev.weir.diff.result.Comparison;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RenamedModulesTest {
  private static final Value X = random(1, 3, 8);
  private static final List<String> ORIGINAL =
      List.of("norm1", "mlp", "mlp.up", "mlp.act", "norm2", "head");
  private static final List<String> PORT = List.of("ln_a", "ff", "ff.fc", "ff.gelu", "ln_b", "out");

  /** Two norms with equal weights, around a block. The port registers them in the other order. */
  private static RecordedRun model(
      RecordedRun run,
      List<String> names,
      DoubleUnaryOperator activation,
      UnaryOperator<Value> stored) {
    List<String> norms = List.of(names.get(0), names.get(4));
    for (String norm : names.equals(PORT) ? norms.reversed() : norms) {
      run.parameter(norm + ".weight", constant(1, 8));
    }
    run.parameter(names.get(2) + ".weight", stored.apply(random(2, 8, 6)));
    run.parameter(names.get(2) + ".bias", constant(0, 8));
    run.parameter(names.get(5) + ".weight", stored.apply(random(3, 8, 6)));
    Value x = run.elementwise(names.get(0), "LayerNorm", X, v -> v / 2);
    x =
        run.call(
            names.get(1),
            "Block",
            x,
            h ->
                run.elementwise(
                    names.get(3),
                    "GELU",
                    run.elementwise(names.get(2), "Linear", h, v -> v + 1),
                    activation));
    x = run.elementwise(names.get(4), "LayerNorm", x, v -> v / 3);
    x = run.elementwise(names.get(5), "Linear", x, v -> v - 1);
    run.outputGradient(names.get(5), x, random(4, 3, 8));
    String weight = names.get(2) + ".weight";
    run.add(weight + ".grad", TensorRole.GRADIENT, stored.apply(random(5, 8, 6)));
    run.add(weight + ".state.momentum", TensorRole.STATE, stored.apply(random(6, 8, 6)));
    return run;
  }

  private static RecordedRun model(List<String> names) {
    return model(new RecordedRun(), names, Math::tanh, each -> each);
  }

  @Test
  void equalWeightsPairModulesAndAllThatBelongsToThem() throws IOException {
    Comparison comparison = model(ORIGINAL).compare(model(PORT));

    assertThat(unpaired(comparison)).isEmpty();
    assertThat(differing(comparison)).isEmpty();
    assertThat(pairs(comparison))
        .contains(
            "norm1.weight = ln_a.weight",
            "norm2.weight = ln_b.weight",
            "mlp.up.bias = ff.fc.bias",
            "mlp.act.output = ff.gelu.output",
            "mlp.output = ff.output",
            "head.output.grad = out.output.grad",
            "mlp.up.weight.grad = ff.fc.weight.grad",
            "mlp.up.weight.state.momentum = ff.fc.weight.state.momentum");
    assertThat(comparison.notes()).anyMatch(note -> note.contains("`norm1` is `ln_a`"));
  }

  @Test
  void inferredPairsDecideTheVerdictOnlyWithCommon() throws IOException {
    Comparison plain = model(ORIGINAL).compare(model(PORT));

    assertThat(plain.verdict()).isEqualTo(Verdict.DIFFERENT);
    assertThat(plain.compared()).isZero();
    assertThat(model(ORIGINAL).compare(model(PORT), COMMON).verdict()).isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void aFaultInAPortShowsAtItsModule() throws IOException {
    RecordedRun port = model(new RecordedRun(), PORT, Math::sin, each -> each);

    assertThat(differing(model(ORIGINAL).compare(port)))
        .startsWith("mlp.act.output != ff.gelu.output");
  }

  @Test
  void weightsThatWereRoundedToBfloat16AreStillEqual() throws IOException {
    DoubleUnaryOperator round =
        v -> Float.intBitsToFloat((Float.floatToIntBits((float) v) + 0x8000) & 0xFFFF0000);
    RecordedRun port = model(new RecordedRun(), PORT, Math::tanh, each -> each.map(round));

    assertThat(unpaired(model(ORIGINAL).compare(port))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTransposedWeightIsComparedAsAViewAndSoIsItsGradient(boolean statistics) throws IOException {
    var run = statistics ? new RecordedRun().withStatistics() : new RecordedRun();
    RecordedRun port = model(run, PORT, Math::tanh, each -> viewed(each, StoredTensor::transposed));

    Comparison comparison = model(ORIGINAL).compare(port);

    assertThat(unpaired(comparison)).isEmpty();
    assertThat(differing(comparison)).isEmpty();
    assertThat(comparison.notes())
        .contains("paired with their transposes: `mlp.up.weight`, `head.weight`");
  }

  @Test
  void aSquareWeightThatOneClassHoldsTransposedIsADifference() throws IOException {
    var expected = new RecordedRun().parameter("fc.weight", random(2, 8, 8));
    var actual =
        new RecordedRun().parameter("fc.weight", viewed(random(2, 8, 8), StoredTensor::transposed));
    expected.elementwise("fc", "Linear", X, Math::sin);
    actual.elementwise("fc", "Linear", X, Math::cos);

    assertThat(differing(expected.compare(actual))).startsWith("fc.weight != fc.weight");
  }

  @Test
  void theMappingLastsAfterTheWeightsHaveDriftedApart() throws IOException {
    RecordedRun original = model(model(ORIGINAL).nextStep(), ORIGINAL, Math::tanh, each -> each);
    RecordedRun port =
        model(model(PORT).nextStep(), PORT, Math::tanh, each -> each.map(v -> v + 1));

    assertThat(differing(original.compare(port))).startsWith("mlp.up.weight != ff.fc.weight");
  }

  @Test
  void aLayerThatIsAddedToASequentialShiftsThePairs() throws IOException {
    var expected =
        new RecordedRun()
            .parameter("0.weight", random(2, 8, 8))
            .parameter("2.weight", random(3, 8, 8));
    var actual =
        new RecordedRun()
            .parameter("0.weight", random(2, 8, 8))
            .parameter("3.weight", random(3, 8, 8));
    Value x = expected.elementwise("0", "Linear", X, v -> v + 1);
    expected.elementwise("2", "Linear", expected.elementwise("1", "Tanh", x, Math::tanh), v -> -v);
    x =
        actual.elementwise(
            "1", "Identity", actual.elementwise("0", "Linear", X, v -> v + 1), v -> v);
    actual.elementwise("3", "Linear", actual.elementwise("2", "Tanh", x, Math::tanh), v -> -v);

    Comparison comparison = expected.compare(actual);

    assertThat(differing(comparison)).isEmpty();
    assertThat(unpaired(comparison)).containsExactly("+1.input", "+1.output");
  }

  @Test
  void weightsThatHaveSwappedNamesStayPairedByName() throws IOException {
    var expected =
        new RecordedRun()
            .parameter("k.weight", random(2, 8, 8))
            .parameter("v.weight", random(3, 8, 8))
            .parameter("a.weight", random(4, 8, 8));
    var actual =
        new RecordedRun()
            .parameter("k.weight", random(3, 8, 8))
            .parameter("v.weight", random(2, 8, 8))
            .parameter("b.weight", random(4, 8, 8));

    assertThat(pairs(expected.compare(actual)))
        .containsExactly("k.weight != k.weight", "v.weight != v.weight", "a.weight = b.weight");
  }

  @Test
  void aKeywordArgumentIsPairedWithThePositionalOneOfTheSameValue() throws IOException {
    var expected = new RecordedRun();
    var actual = new RecordedRun();
    expected.input("attention", "input.0", random(1, 3, 8));
    expected.input("attention", "input.1", random(2, 3, 8));
    actual.input("attention", "input.key", random(2, 3, 8));
    actual.input("attention", "input.query", random(1, 3, 8));

    assertThat(pairs(expected.compare(actual)))
        .containsExactly(
            "attention.input.0 = attention.input.query", "attention.input.1 = attention.input.key");
  }

  @Test
  void theUsersRenamesNeedNoInference() throws IOException {
    List<String> prefixed = ORIGINAL.stream().map(name -> "net_" + name).toList();

    Comparison comparison =
        model(ORIGINAL)
            .compare(model(prefixed), CompareOptions.STANDARD.with(Rename.of("^net_", "")));

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(comparison.aligned())
        .allMatch(each -> each.isPaired() && each.inferences().isEmpty());
  }
}
