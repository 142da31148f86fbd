package dev.weir.report;

import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.diff.result.Assessment.Conclusion.ROUND_OFF;
import static dev.weir.diff.result.Assessment.Conclusion.UNSURE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** How {@code weir diff} presents an assessment. */
class DiffTextTest {
  private final SampleComparison sample = new SampleComparison();

  @Test
  void aFaultIsPlacedInTheFirstLineAndAnEarlierRoundedTensorIsNotBlamed() throws IOException {
    sample.pair("embed.output", 0.004).pair("attention.output", 0.5).pair("head.output", 0.3);

    List<String> lines = text(sample.assessed(FAULT, "attention.output"));

    assertThat(lines.subList(0, 6))
        .containsExactly(
            "fault: it enters in `attention`, at `attention.output` at step 1 on rank 0 (train.py:8, in model.py:90)",
            "  the summary",
            "  computed at train.py:8",
            "    in the library at lib/model.py:90",
            "  its error jumps",
            "  next: dump the operators");
    assertThat(lines)
        .filteredOn(line -> line.contains("embed"))
        .containsExactly(
            "  different: 3 of 3 tensors differ beyond the tolerance, starting with `embed.output` at step 1 on rank 0");
    assertThat(names(lines)).containsExactly("attention.output", "head.output");
    assertThat(lines).noneMatch(line -> line.contains("exit code"));
  }

  @Test
  void roundOffThatIsDifferentSaysWhichExitCodeApplies() throws IOException {
    Comparison comparison =
        sample.pair("a.output", 0.001).pair("b.output", 0.004).assessed(ROUND_OFF, null);

    assertThat(text(comparison))
        .startsWith("round-off: the summary")
        .contains(
            "  the exit code follows this verdict, and is 1; --allow-round-off accepts it, with exit code 0")
        .noneMatch(line -> line.contains("first divergence") || line.contains("its inputs"));
    assertThat(SampleComparison.text(comparison, true, false))
        .contains(
            "  --allow-round-off accepts it: the exit code is 0, where this verdict would give 1");
    assertThat(names(text(comparison))).containsExactly("b.output", "a.output");
  }

  @Test
  void aFaultThatIsCloseSaysThatTheExitCodePassesIt() throws IOException {
    sample.pair("fc.output", 0).pair("fc.updated", 1e-6);

    List<String> lines = text(sample.assessed(FAULT, "fc.updated"));

    assertThat(lines.getFirst()).startsWith("fault: it enters in the optimizer's update, at `fc.");
    assertThat(lines)
        .contains(
            "  close: 1 of 2 tensors is not equal, and within tolerance",
            "  the exit code follows this verdict, and is 0; --allow-round-off fails the fault, with exit code 1");
    assertThat(names(lines)).containsExactly("fc.updated");
  }

  @Test
  void unsureSaysInItsFirstLineWhatWouldSettleIt() throws IOException {
    List<String> lines = text(sample.pair("fc.grad", 0.02).assessed(UNSURE, "fc.grad"));

    assertThat(lines.getFirst()).isEqualTo("unsure: the summary; dump the operators");
    assertThat(lines.get(1))
        .startsWith("  if there is a fault, it enters in the backward pass of `fc`");
  }

  @Test
  void unpairedTensorsTakeOneLineAndNotTheHeadline() throws IOException {
    for (int layer = 0; layer < 50; layer++) {
      sample.missing("mask" + layer);
    }
    List<String> lines = text(sample.pair("fc.output", 0.5).assessed(FAULT, "fc.output"));

    assertThat(lines.getFirst()).contains("`fc.output`");
    assertThat(lines)
        .filteredOn(line -> line.contains("mask"))
        .containsExactly(
            "  missing: only the expected side has 50 tensors: `mask0`, `mask1`, `mask2` and others");
  }

  @Test
  void repeatsOverCallsStepsAndNamesShareARowUnlessAllAreAskedFor() throws IOException {
    sample.pair("cell.output", 0.5).alias("norm.input", 0.5);
    for (int call = 2; call <= 4800; call++) {
      sample.pair("cell.output#" + call, 0.25);
    }
    sample.pair("head.output", 0.125).nextStep().pair("head.output", 0.25);
    Comparison comparison = sample.assessed(FAULT, "cell.output");

    assertThat(names(text(comparison))).containsExactly("cell.output (+4,800)", "head.output (+1)");
    assertThat(names(SampleComparison.text(comparison, false, true))).hasSize(4803);
  }

  @Test
  void theSetupsLeadWithTheSuspectsModuleAndFoldItsLayers() throws IOException {
    sample
        .differing(setting(Kind.RANDOM_STATE, Effect.UNKNOWN, "numpy", "random state"))
        .differing(setting(Kind.SETTING, Effect.ROUNDING, null, "autocast"))
        .differing(setting(Kind.HYPERPARAMETER, Effect.RESULT, "SGD group 0", "lr"));
    for (int layer = 0; layer < 65; layer++) {
      sample.differing(setting(Kind.MODULE_ATTRIBUTE, Effect.RESULT, "norm" + layer, "eps"));
    }

    assertThat(text(sample.pair("norm7.output", 0.5).assessed(FAULT, "norm7.output")))
        .containsSequence(
            "The set-ups differ in:",
            "  `eps` of `norm7` and 64 other modules: expected a, actual b (changes results)",
            "  `lr` of SGD group 0: expected a, actual b (changes results)",
            "  `autocast`: expected a, actual b (should change only rounding)",
            "  the random state of `numpy`, which matters only if the program draws from it");
  }

  @Test
  void jsonAndCsvHaveTheAssessmentBesideTheFirstDivergence() throws IOException {
    Comparison comparison =
        sample
            .differing(setting(Kind.MODULE_ATTRIBUTE, Effect.RESULT, "b", "eps"))
            .pair("a.output", 0.004)
            .pair("b.output", 0.5)
            .assessed(FAULT, "b.output");

    String text = Rendered.print(out -> DiffExport.json(comparison, List.of(), out));
    Json json = Rendered.parse(text);
    assertThat(text.replace('"', '\''))
        .contains(
            "'assessment':'fault','summary':'the summary','suspect':{'name':'b.output','step':1,'rank':0,'site':['train.py:8',",
            "'explanation':'the summary; its error jumps','module':'b','operator':null,'phase':'forward'",
            "'setup':[{'kind':'module_attribute','effect':'result','step':1,'rank':0,'owner':'b','name':'eps','expected':'a','actual':'b'}]");
    assertThat(json.get("first").get("name").string()).isEqualTo("a.output");
    assertThat(Rendered.print(out -> DiffExport.csv(comparison, out)).lines().toList())
        .satisfiesExactly(
            line ->
                assertThat(line)
                    .endsWith("actual_shape,module,phase,error,explained_error,inferred"),
            line -> assertThat(line).contains(",a,forward,0.00"),
            line -> assertThat(line).endsWith(",b,forward,0.5,0.01,"));
  }

  private static SetupDifference setting(Kind kind, Effect effect, String owner, String name) {
    return new SetupDifference(kind, effect, 1, 0, owner, name, "a", "b");
  }

  private static List<String> text(Comparison comparison) throws IOException {
    return SampleComparison.text(comparison, false, false);
  }

  /** The third column of the table. */
  private static List<String> names(List<String> lines) {
    return lines.stream()
        .filter(line -> line.matches("[0-9]+ +0 .*"))
        .map(line -> line.split("  +", -1)[2])
        .toList();
  }
}
