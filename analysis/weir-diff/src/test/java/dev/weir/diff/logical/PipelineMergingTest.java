package dev.weir.diff.logical;

import static dev.weir.diff.logical.Outcomes.assertAgrees;
import static dev.weir.diff.logical.Outcomes.assertFault;
import static dev.weir.diff.logical.Outcomes.assertUnsure;
import static dev.weir.diff.logical.RankedRun.matrix;
import static dev.weir.diff.logical.RankedRun.plus;
import static dev.weir.diff.logical.RankedRun.times;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.result.Comparison;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class PipelineMergingTest {
  private static final float[] FIRST = matrix(1);
  private static final float[] SECOND = matrix(2);
  private static final float[] FIRST_GRADIENT = matrix(3);
  private static final float[] SECOND_GRADIENT = matrix(4);

  private final RankedRun whole =
      new RankedRun(1)
          .train(0, "embed.weight", FIRST, FIRST_GRADIENT)
          .train(0, "head.weight", SECOND, SECOND_GRADIENT);

  @Test
  void stagesMakeUpTheModelUnderItsNamesOrTheirOwn() throws IOException {
    RankedRun cut = stages("embed.weight", "head.weight", SECOND_GRADIENT);
    RankedRun renumbered = stages("0.weight", "0.weight", SECOND_GRADIENT);

    assertAgrees(cut.against(whole), 6);
    assertAgrees(renumbered.against(whole), 6);
    assertAgrees(whole.against(renumbered), 6);
    assertAgrees(renumbered.against(cut), 6);
    assertThat(renumbered.against(whole).notes())
        .anyMatch(note -> note.contains("`head` is `stage[1].0`"));
  }

  @Test
  void aFaultInAStageHasTheWholeModelsNameAndTheStagesRank() throws IOException {
    RankedRun faulty = stages("0.weight", "0.weight", times(1.5f, SECOND_GRADIENT));

    assertFault(faulty.against(whole), "head.weight.grad", 1, "times 1.5");
    assertFault(whole.against(faulty), "head.weight.grad", 1, "times 0.667");
  }

  @Test
  void onlyTheEndsOfThePipelineStandForTheModelsInputAndOutput() throws IOException {
    float[] input = matrix(5);
    float[] between = matrix(6);
    float[] output = matrix(7);
    whole.add(0, "input", input).add(0, "output", output);
    RankedRun stages =
        stages("embed.weight", "head.weight", SECOND_GRADIENT)
            .add(0, "input", input)
            .add(0, "output", between)
            .add(1, "input", between)
            .add(1, "output", output);

    Comparison comparison = stages.against(whole);

    assertAgrees(comparison, 8);
    assertThat(comparison.notes())
        .anyMatch(note -> note.startsWith("left out `stage[0].output`, `stage[1].input`, since"));
  }

  @Test
  void aWeightThatStagesShareMustHaveTheSumOfTheirGradients() throws IOException {
    float[] sum = plus(FIRST_GRADIENT, 1, SECOND_GRADIENT);
    var tied = new RankedRun(1).train(0, "embed.weight", FIRST, sum);
    var reduced =
        new RankedRun(2)
            .train(0, "embed.weight", FIRST, FIRST_GRADIENT, sum)
            .train(1, "head.weight", FIRST, SECOND_GRADIENT, sum);
    var unreduced =
        new RankedRun(2)
            .train(0, "embed.weight", FIRST, FIRST_GRADIENT)
            .train(1, "head.weight", FIRST, SECOND_GRADIENT);

    assertAgrees(reduced.against(tied), 3);
    assertFault(unreduced.against(tied), "embed.weight.grad", null, "the stages share this weight");
  }

  @Test
  void layersThatAreCopiesOfEachOtherAreNotTakenForTied() throws IOException {
    var copies =
        new RankedRun(1)
            .train(0, "a.weight", FIRST, FIRST_GRADIENT)
            .train(0, "b.weight", FIRST, SECOND_GRADIENT);
    var stages =
        new RankedRun(2)
            .train(0, "a.weight", FIRST, FIRST_GRADIENT)
            .train(1, "b.weight", FIRST, SECOND_GRADIENT);

    assertAgrees(stages.against(copies), 6);
  }

  @Test
  void aMissingStageOrLayerNeverPasses() throws IOException {
    var firstStage = new RankedRun(2).train(0, "embed.weight", FIRST, FIRST_GRADIENT);
    assertUnsure(firstStage.against(whole), "no dump of step 1 from rank 1");

    whole.train(0, "norm.weight", matrix(5), matrix(6));
    assertUnsure(
        stages("0.weight", "0.weight", SECOND_GRADIENT).against(whole), "has no `norm.weight`");
  }

  @Test
  void expertsThatEachRankNumbersFromZeroAreNoFault() throws IOException {
    whole.train(0, "experts.0.weight", matrix(5), matrix(6));
    whole.train(0, "experts.1.weight", matrix(7), matrix(8));
    var experts = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      experts
          .train(rank, "embed.weight", FIRST, FIRST_GRADIENT)
          .train(rank, "head.weight", SECOND, SECOND_GRADIENT)
          .train(rank, "experts.0.weight", matrix(5 + 2 * rank), matrix(6 + 2 * rank));
    }

    assertUnsure(experts.against(whole), "has no `experts.1.weight`");
  }

  private static RankedRun stages(String first, String second, float[] secondGradient) {
    return new RankedRun(2)
        .train(0, first, FIRST, FIRST_GRADIENT)
        .train(1, second, SECOND, secondGradient);
  }
}
