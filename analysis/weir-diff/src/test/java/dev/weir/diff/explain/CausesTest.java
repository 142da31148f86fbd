package dev.weir.diff.explain;

import static dev.weir.diff.testing.DescribedRun.lineage;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.testing.DescribedRun;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A difference is named as a cause only where it bears on the suspect. */
class CausesTest {
  private static final float[] VALUES = {1, -2, 5, 3, -7, 4};
  private static final float[] OTHERS = {9, 2, -4, 8, 6, -1};

  @TempDir Path folder;

  private interface Program {
    void run(DescribedRun run, boolean actual) throws IOException;
  }

  @Test
  void theRandomStateIsNamedOnlyForARandomOperator() throws IOException {
    Program program =
        (run, actual) ->
            run.tensor("drop.output", "output", "drop", lineage("bernoulli"), differing(actual))
                .tensor("fc.output", "output", "fc", lineage("addmm"), differing(actual))
                .endStep("'random':{'cpu':'seed %d, state a'}".formatted(actual ? 8 : 7));

    assertThat(causes(program, "drop.output", "drop", Phase.FORWARD))
        .singleElement()
        .asString()
        .contains("`bernoulli` draws random numbers", "seed 7 in the expected run, seed 8 in");
    assertThat(causes(program, "fc.output", "fc", Phase.FORWARD)).isEmpty();
  }

  @Test
  void aRandomOperatorInOneRunIsFoundBehindDumpedOperators() throws IOException {
    Program program =
        (run, actual) -> {
          run.tensor("input", "input", "", VALUES);
          if (actual) {
            run.tensor("aten::bernoulli", "operator", "", lineage("bernoulli", "input"), OTHERS);
          }
          String source = lineage("mul", actual ? "aten::bernoulli" : "input");
          run.tensor("output", "output", "", source, differing(actual)).endStep("");
        };

    assertThat(causes(program, "output", "", Phase.FORWARD))
        .containsExactly("only the actual run draws random numbers here, in `bernoulli`");
  }

  @Test
  void shuffledDataIsRecognisedTogetherWithTheGeneratorThatDiffers() throws IOException {
    String external = ",'lineage':{'operators':['randn','stack'],'external':true}";
    float[] shuffled = {3, 1, 4, -7, -2, 5};
    Program program =
        (run, actual) ->
            run.tensor("input", "input", "", external, actual ? shuffled : VALUES)
                .endStep("'random':{'numpy':'state %s'}".formatted(actual));

    assertThat(String.join("; ", causes(program, "input", null, Phase.FORWARD)))
        .contains("has the same elements in another order", "`numpy` generator differs")
        .doesNotContain("randn");
  }

  @Test
  void anAttributeIsNamedForItsOwnModuleAndAConfigWhereNothingIsNearer() throws IOException {
    Program program =
        (run, actual) ->
            run.tensor("norm.output", "output", "norm", differing(actual))
                .tensor("rope.output", "output", "rope", differing(actual))
                .endStep(
                    """
                    'modules':[{'class':'Net','attributes':{'config.theta':%1$d},'paths':['']},
                    {'class':'Norm','attributes':{'eps':%1$d},'paths':['norm']}]"""
                        .formatted(actual ? 2 : 1));

    assertThat(causes(program, "norm.output", "norm", Phase.FORWARD))
        .containsExactly("`norm.eps` is `1` in the expected run and `2` in the actual run");
    assertThat(causes(program, "rope.output", "rope", Phase.FORWARD))
        .containsExactly(
            "the model's `config.theta` is `1` in the expected run and `2` in the actual run");
  }

  @Test
  void aHyperparameterIsNamedForAnUpdateAndNotForAnOutput() throws IOException {
    Program program =
        (run, actual) ->
            run.tensor("output", "output", "", differing(actual))
                .tensor("w.updated", "updated", "", differing(actual))
                .endStep(
                    "'optimizers':[{'class':'SGD','groups':[{'hyperparameters':{'lr':%d},'parameters':['w']}]}]"
                        .formatted(actual ? 2 : 1));

    assertThat(causes(program, "w.updated", "", Phase.UPDATE))
        .containsExactly("the learning rate `lr` is 1 in the expected run and 2 in the actual run");
    assertThat(causes(program, "output", "", Phase.FORWARD)).isEmpty();
  }

  @Test
  void clippingInOneRunIsNamedWithItsFactorAndUnscalingIsNot() throws IOException {
    assertThat(causes(scaledGradient(1, 0.25f), "w.updated", "", Phase.UPDATE))
        .singleElement()
        .asString()
        .contains("the expected run leaves it as it is, and the actual run multiplies it by 0.25");
    assertThat(causes(scaledGradient(1024, 1), "w.updated", "", Phase.UPDATE)).isEmpty();
  }

  @Test
  void aGradientThatWasNotZeroedIsRecognised() throws IOException {
    float[] sum = {10, 0, 1, 11, -1, 3};
    Program program =
        (run, actual) ->
            run.tensor("w.grad", "gradient", "", VALUES)
                .endStep("")
                .tensor("w.grad", "gradient", "", actual ? sum : OTHERS)
                .endStep("");

    assertThat(causes(program, "w.grad", "", Phase.BACKWARD))
        .singleElement()
        .asString()
        .startsWith("in the actual run, `w.grad` still includes the previous step's gradient");
  }

  @Test
  void otherTargetsAreNamedAtTheLoss() throws IOException {
    Program program =
        (run, actual) ->
            run.tensor("loss.input.1", "state", "", differing(actual))
                .tensor("loss", "loss", "", lineage("mse_loss", "loss.input.1"), actual ? 1.3f : 1)
                .endStep("");

    assertThat(causes(program, "loss", null, Phase.FORWARD))
        .containsExactly("the loss reads other targets, which the dump calls `loss.input.1`");
  }

  @Test
  void theOrderOfModulesIsNamedOnlyIfTheSuspectShowsIt() throws IOException {
    float[] swapped = {3, -7, 4, 1, -2, 5};
    String joined = lineage("cat", "a.output", "b.output");
    Program program =
        (run, actual) -> {
          for (String module : actual ? List.of("b", "a") : List.of("a", "b")) {
            run.tensor(module + ".output", "output", module, module.charAt(0));
          }
          run.tensor("fc.input", "input", "fc", joined, actual ? swapped : VALUES)
              .tensor("other.input", "input", "other", joined, differing(actual))
              .endStep("");
        };

    assertThat(String.join("; ", causes(program, "fc.input", "", Phase.FORWARD)))
        .contains("as 2 blocks of 3", "`a`, `b` in the expected run, and `b`, `a` in the actual");
    assertThat(causes(program, "other.input", "", Phase.FORWARD)).isEmpty();
  }

  @Test
  void modulesThatSwappedPlacesInAChainAreNamed() throws IOException {
    Program program =
        (run, actual) -> {
          String source = "input";
          run.tensor(source, "input", "", VALUES);
          for (String module : actual ? List.of("b", "a") : List.of("a", "b")) {
            float[] input = differing(!source.equals("input"));
            run.tensor(module + ".input", "input", module, lineage("", source), input);
            source = module + ".output";
            run.tensor(source, "output", module, OTHERS);
          }
          run.endStep("");
        };

    assertThat(causes(program, "a.input", "", Phase.FORWARD))
        .singleElement()
        .asString()
        .startsWith("the modules ran in another order: `a`, `b` in the expected run");
  }

  /** The actual run's backward scales the gradient, and its optimizer sees another multiple. */
  private static Program scaledGradient(float computed, float applied) {
    return (run, actual) -> {
      run.tensor("w.grad", "gradient", "", times(actual ? computed : 1));
      if (actual) {
        run.tensor("w.grad.applied", "state", "", times(applied));
      }
      run.tensor("w.updated", "updated", "", differing(actual)).endStep("");
    };
  }

  private static float[] times(float factor) {
    float[] scaled = VALUES.clone();
    for (int i = 0; i < scaled.length; i++) {
      scaled[i] *= factor;
    }
    return scaled;
  }

  private static float[] differing(boolean actual) {
    return actual ? OTHERS : VALUES;
  }

  /** The causes for the last tensor with a name. */
  private List<String> causes(Program program, String name, String module, Phase phase)
      throws IOException {
    Path pair = Files.createTempDirectory(folder, "pair");
    program.run(new DescribedRun(pair.resolve("e")), false);
    program.run(new DescribedRun(pair.resolve("a")), true);
    Comparison comparison =
        SampleFiles.compare(CompareOptions.STANDARD, pair.resolve("e"), pair.resolve("a"));
    Difference suspect =
        comparison.aligned().stream().filter(each -> each.name().equals(name)).toList().getLast();
    return Causes.of(suspect, module, phase, comparison.aligned(), comparison.setup());
  }
}
