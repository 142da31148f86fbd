package dev.weir.diff.logical;

import static dev.weir.diff.logical.Outcomes.assertAgrees;
import static dev.weir.diff.logical.Outcomes.assertFault;
import static dev.weir.diff.logical.Outcomes.assertUnsure;
import static dev.weir.diff.logical.RankedRun.matrix;
import static dev.weir.diff.logical.RankedRun.plus;
import static dev.weir.diff.logical.RankedRun.rows;
import static dev.weir.diff.logical.RankedRun.times;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Comparison;
import java.io.IOException;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RankMergingTest {
  private static final String NAME = "fc.weight";
  private static final float[] WEIGHT = matrix(1);
  private static final float[] GRADIENT = matrix(2);
  private static final float[] NOISE = matrix(3);

  private final RankedRun one = new RankedRun(1).train(0, NAME, WEIGHT, GRADIENT);

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 4, 64})
  void unevenAndEmptyShardsMakeUpTheWholeOnEitherSide(int ranks) throws IOException {
    RankedRun sharded = sharded(ranks, _ -> GRADIENT);

    assertAgrees(sharded.against(one), 3);
    assertAgrees(one.against(sharded), 3);
    assertAgrees(sharded.against(sharded(5, _ -> GRADIENT)), 3);
    assertAgrees(sharded.against(replicated(ranks, _ -> GRADIENT)), 3);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 3})
  void aWrongShardOrReplicaIsBlamedOnItsRank(int odd) throws IOException {
    IntFunction<float[]> gradients = rank -> rank == odd ? plus(GRADIENT, 0.01f, NOISE) : GRADIENT;

    assertFault(sharded(4, gradients).against(one), NAME + ".grad", odd, "part from rank " + odd);
    assertFault(replicated(4, gradients).against(one), NAME + ".grad", odd, "wrong on rank " + odd);
    assertFault(one.against(replicated(4, gradients)), NAME + ".grad", odd, "in the expected run");
  }

  @Test
  void gradientsThatAreRightOnlyOnAverageWereNotReduced() throws IOException {
    assertFault(
        replicated(2, RankMergingTest::localGradient).against(one),
        NAME + ".grad",
        null,
        "the gradients were not reduced");
  }

  @Test
  void aReductionByHandIsJudgedByWhatTheOptimizerSaw() throws IOException {
    assertAgrees(reducedByHand(GRADIENT).against(one), 3);
    assertFault(
        reducedByHand(times(2, GRADIENT)).against(one),
        NAME + ".grad",
        null,
        "summed where they should be averaged");
    assertFault(
        reducedByHand(times(0.5f, GRADIENT)).against(one),
        NAME + ".grad",
        null,
        "divided by 2 twice");
  }

  @Test
  void aClippedGradientCountsTowardTheVerdict() throws IOException {
    var expected = new RankedRun(1).train(0, NAME, WEIGHT, GRADIENT, times(0.5f, GRADIENT));
    var actual = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      actual.train(rank, NAME, WEIGHT, GRADIENT, times(0.7f, GRADIENT));
    }

    assertThat(actual.against(expected).first().difference().name())
        .isEqualTo(NAME + ".grad.applied");
  }

  @Test
  void theGradientThatChangedTheNormIsBlamedForWhatClippingDoesToTheOthers() throws IOException {
    var expected =
        new RankedRun(1)
            .train(0, NAME, WEIGHT, GRADIENT, times(0.5f, GRADIENT))
            .train(0, "head.weight", NOISE, GRADIENT, times(0.5f, GRADIENT));
    var actual = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      actual.train(rank, NAME, WEIGHT, localGradient(rank), times(0.4f, GRADIENT));
      actual.train(
          rank, "head.weight", NOISE, localGradient(rank), times(0.4f, localGradient(rank)));
    }

    assertFault(actual.against(expected), "head.weight.grad", null, "were not reduced");
  }

  @Test
  void aWeightThatShardingHasUntiedIsNamed() throws IOException {
    var actual = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      actual.trainShard(rank, NAME, WEIGHT, NOISE);
      actual.trainShard(rank, "head.weight", WEIGHT, plus(GRADIENT, -1, NOISE));
    }

    assertFault(actual.against(one), NAME + ".grad", null, "`head.weight` is a copy of");
  }

  @Test
  void ranksThatGotTheSameDataAreNamed() throws IOException {
    float[] batch = matrix(4);
    var expected = new RankedRun(1).add(0, "input", batch).train(0, NAME, WEIGHT, GRADIENT);
    var actual = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      actual.add(rank, "input", rows(batch, 0, 5)).train(rank, NAME, WEIGHT, NOISE);
    }

    assertFault(actual.against(expected), "input", 1, "ranks 0, 1 got the same data");
  }

  @Test
  void ranksWhoseRowsAreNotTheBatchPointAtTheSampler() throws IOException {
    var expected = new RankedRun(1).add(0, "input", matrix(4)).train(0, NAME, WEIGHT, GRADIENT);
    var actual = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      actual.add(rank, "input", rows(matrix(5 + rank), 0, 5)).train(rank, NAME, WEIGHT, NOISE);
    }

    assertFault(actual.against(expected), "input", null, "the same seed and epoch");
  }

  @Test
  void piecesWithNoLayoutAreJoinedOnlyIfTheirValuesProveTheOrder() throws IOException {
    var inOrder = new RankedRun(2);
    var reversed = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      float[] weight = rows(WEIGHT, 5 * rank, 5 * rank + 5);
      float[] gradient = rows(GRADIENT, 5 * rank, 5 * rank + 5);
      inOrder.train(rank, NAME, weight, gradient);
      reversed.train(1 - rank, NAME, weight, gradient);
    }

    assertAgrees(inOrder.against(one), 3);
    assertUnsure(reversed.against(one), "each rank holds a piece of it");
  }

  @Test
  void anOutputsReplicasAreAllCompared() throws IOException {
    var expected = new RankedRun(1).add(0, "input", WEIGHT).add(0, "output", GRADIENT);
    var actual = new RankedRun(2);
    for (int rank = 0; rank < 2; rank++) {
      actual.add(rank, "input", WEIGHT).addReplica(rank, "output", plus(GRADIENT, rank, NOISE));
    }

    assertThat(actual.against(expected).first().difference().name()).isEqualTo("output");
  }

  @Test
  void aMissingRankNeverPasses() throws IOException {
    var replicas = new RankedRun(2).train(0, NAME, WEIGHT, GRADIENT);
    var shards = new RankedRun(2).trainShard(0, NAME, WEIGHT, GRADIENT);

    assertUnsure(replicas.against(one), "no dump of step 1 from rank 1");
    assertThat(DiffMessages.headline(replicas.against(one))).contains("only in part");
    assertUnsure(one.against(shards), "no dump of step 1 from rank 1");
    assertUnsure(shards.against(shards), "no dump of step 1 from rank 1");
  }

  @Test
  void anUpdateThatOneReplicaLacksPassesOnlyUnderAShardedOptimizer() throws IOException {
    one.train(0, "head.weight", NOISE, GRADIENT);
    RankedRun forgetful = replicated(2, _ -> GRADIENT);
    var zero =
        new RankedRun(2)
            .add(0, NAME, WEIGHT)
            .add(0, NAME + ".grad", GRADIENT)
            .train(1, NAME, WEIGHT, GRADIENT);
    for (RankedRun run : List.of(forgetful, zero)) {
      run.train(0, "head.weight", NOISE, GRADIENT)
          .add(1, "head.weight", NOISE)
          .add(1, "head.weight.grad", GRADIENT);
    }

    assertUnsure(forgetful.against(one), "`head.weight` is updated in step 1 only on rank 0");
    assertAgrees(zero.against(one), 6);
  }

  @Test
  void aMissingShardOrParameterNeverPasses() throws IOException {
    one.train(0, "head.weight", NOISE, GRADIENT);

    assertUnsure(sharded(2, _ -> GRADIENT).against(one), "the actual run has no `head.weight`");
    assertUnsure(
        sharded(2, _ -> GRADIENT).trainShard(0, "head.weight", NOISE, GRADIENT).against(one),
        "nothing of it was dumped by rank 1");
  }

  @Test
  void aRankThatCountsAnEvaluationAsAStepIsNoFault() throws IOException {
    one.add(0, "input", matrix(4));
    var actual =
        new RankedRun(2)
            .add(0, "input", rows(matrix(4), 0, 5))
            .train(0, NAME, WEIGHT, GRADIENT)
            .add(1, NAME, WEIGHT)
            .add(1, "input", rows(NOISE, 0, 2));

    assertUnsure(actual.against(one), "step 1 has no training on rank 1");
  }

  @Test
  void withoutCommonTheVerdictGoesByRankAndANoteSaysSo() throws IOException {
    Comparison comparison = sharded(2, _ -> GRADIENT).against(one, CompareOptions.STANDARD);

    assertThat(comparison.verdict()).isEqualTo(Verdict.DIFFERENT);
    assertThat(comparison.assessment().conclusion().isHarmless()).isTrue();
    assertThat(comparison.notes().getFirst()).contains("1 rank against 2 ranks", "--common");
  }

  @Test
  void runsThatAreDividedAlikeAreComparedRankByRank() throws IOException {
    assertAgrees(sharded(2, _ -> GRADIENT).against(sharded(2, _ -> GRADIENT)), 6);
  }

  private static float[] localGradient(int rank) {
    return plus(GRADIENT, rank == 0 ? 1 : -1, NOISE);
  }

  private static RankedRun reducedByHand(float[] applied) {
    return new RankedRun(2)
        .train(0, NAME, WEIGHT, localGradient(0), applied)
        .train(1, NAME, WEIGHT, localGradient(1), applied);
  }

  private static RankedRun sharded(int ranks, IntFunction<float[]> gradients) {
    var run = new RankedRun(ranks);
    for (int rank = 0; rank < ranks; rank++) {
      run.trainShard(rank, NAME, WEIGHT, gradients.apply(rank));
    }
    return run;
  }

  private static RankedRun replicated(int ranks, IntFunction<float[]> gradients) {
    var run = new RankedRun(ranks);
    for (int rank = 0; rank < ranks; rank++) {
      run.train(rank, NAME, WEIGHT, gradients.apply(rank));
    }
    return run;
  }
}
