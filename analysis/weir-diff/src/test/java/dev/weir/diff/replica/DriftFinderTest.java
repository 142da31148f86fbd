package dev.weir.diff.replica;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.result.ReplicaDrift;
import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Each run has three ranks, which replicate a parameter `w` of one element. */
class DriftFinderTest {
  private static final List<Integer> RANKS = List.of(0, 1, 2);

  private final TensorSet.Builder run = new TensorSet.Builder(Path.of("run"));
  private boolean dataParallel = true;
  private boolean joined;

  @Test
  void theRankOutsideTheMajorityIsNamedAtItsFirstStep() throws IOException {
    RANKS.forEach(rank -> step(rank, 1, 0, 1, 1, 0.9f));
    RANKS.forEach(rank -> step(rank, 2, 1, 0.9f, rank == 1 ? 2 : 1, rank == 1 ? 0.7f : 0.8f));
    RANKS.forEach(rank -> step(rank, 3, 2, rank == 1 ? 0.7f : 0.8f, 1, rank == 1 ? 0.6f : 0.75f));

    ReplicaDrift drift = onlyDrift();

    assertThat(drift.tensor()).isEqualTo("w.updated");
    assertThat(drift.describe())
        .startsWith("the replicas of `w` drift apart in step 2: rank 1 differs from ranks 0, 2;")
        .contains("the gradients were not all-reduced");
  }

  @Test
  void aDriftFromBeforeTheDumpIsFoundAtItsStart() throws IOException {
    RANKS.forEach(rank -> step(rank, 9, 8, rank, 1, rank - 0.1f));

    assertThat(onlyDrift().describe())
        .endsWith("start of step 9: ranks 0-2 disagree; that began in a step that is not dumped");
  }

  @Test
  void aChangeBetweenTwoStepsIsToldFromOneInAStep() throws IOException {
    dataParallel = false;
    RANKS.forEach(rank -> step(rank, 1, 0, 1, 1, 0.9f));
    RANKS.forEach(rank -> step(rank, 2, 1, rank == 2 ? 5 : 0.9f, 1, rank == 2 ? 4.9f : 0.8f));

    assertThat(onlyDrift().cause().reason()).contains("changed the parameter after it");
  }

  @Test
  void aNanOnOneRankIsADriftAndOneOnAllIsNot() throws IOException {
    RANKS.forEach(rank -> step(rank, 1, 0, 1, Float.NaN, Float.NaN));
    assertThat(DriftFinder.find(run.build())).isEmpty();

    RANKS.forEach(rank -> step(rank, 2, 1, Float.NaN, 1, rank == 0 ? 1 : Float.NaN));
    assertThat(onlyDrift().ranks()).containsExactly(0);
  }

  @Test
  void stepsAreMatchedByTheirUpdatesAndNotByTheirNumbers() throws IOException {
    RANKS.forEach(rank -> step(rank, 1 + rank, 0, 1, 1, 0.9f));
    RANKS.forEach(rank -> step(rank, 2 + rank, 1, 0.9f, 1, 0.8f));

    assertThat(DriftFinder.find(run.build())).isEmpty();
  }

  @Test
  void aRankThatBeganToCountLaterHasNotDrifted() throws IOException {
    step(0, 1, 0, 1, 1, 0.9f);
    step(0, 2, 1, 0.9f, 2, 0.7f);
    step(1, 1, 0, 0.9f, 2, 0.7f);

    assertThat(DriftFinder.find(run.build())).isEmpty();
  }

  @Test
  void underJoinOnlyAStepThatStartsEqualCounts() throws IOException {
    joined = true;
    RANKS.forEach(rank -> step(rank, 5, 4, 1 + rank, rank, 0.5f + rank));
    assertThat(DriftFinder.find(run.build())).isEmpty();

    RANKS.forEach(rank -> step(rank, 6, 5, 7, rank, 7 - rank));
    assertThat(onlyDrift().step()).isEqualTo(6);
  }

  @Test
  void replicasThatAreAveragedAfterEachUpdateHaveNotDrifted() throws IOException {
    RANKS.forEach(rank -> step(rank, 1, 0, 5, rank, 5 - rank));
    RANKS.forEach(rank -> step(rank, 2, 1, 4, rank, 4 - rank));

    assertThat(DriftFinder.find(run.build())).isEmpty();
  }

  @Test
  void anUpdateMayMagnifyTheRoundOffOfGradientsThatEachRankComputes() throws IOException {
    dataParallel = false;
    for (int rank : RANKS) {
      float sign = rank == 1 ? -1 : 1;
      step(rank, 1, 0, 0, sign * 1e-9f, sign * 1e-3f);
      add(rank, 1, "v.grad", TensorRole.GRADIENT, 1);
      step(rank, 2, 1, sign * 1e-3f, 1 + rank * 1e-6f, sign * 1e-3f - 0.1f);
    }

    assertThat(DriftFinder.find(run.build())).isEmpty();
  }

  @Test
  void theLastBitOfAnUpdateIsNoDrift() throws IOException {
    RANKS.forEach(rank -> step(rank, 1, 0, 1, 1, rank == 0 ? 0.9f : Math.nextUp(0.9f)));

    assertThat(DriftFinder.find(run.build())).isEmpty();
  }

  private ReplicaDrift onlyDrift() throws IOException {
    List<ReplicaDrift> drifts = DriftFinder.find(run.build());
    assertThat(drifts).hasSize(1);
    return drifts.getFirst();
  }

  private void step(int rank, int step, long updates, float before, float gradient, float after) {
    add(rank, step, "w", TensorRole.PARAMETER, before);
    add(rank, step, "w.grad", TensorRole.GRADIENT, gradient);
    add(rank, step, "w.updated", TensorRole.UPDATED, after);
    var use = new Parallelism.WrapperUse("synchronized", null, joined, false);
    var parallelism =
        new Parallelism(
            dataParallel ? List.of(new Parallelism.DataGroup("ddp", "", RANKS, use)) : List.of(),
            List.of(),
            List.of(),
            Map.of("w", updates),
            null);
    run.putSetup(
        new RunSetup.Key(step, rank, ""),
        new StepSetup(Map.of(), Map.of(), Map.of(), List.of(), Map.of(), Map.of(), parallelism));
  }

  private void add(int rank, int step, String name, TensorRole role, float value) {
    var whole = new Placement.Whole(List.of(), List.of(1L), false, List.of("data"), Map.of());
    var placement = new Placement(whole, new TreeMap<>(), null, null);
    run.add(
        new TensorEntry(
            name,
            null,
            new TensorEntry.RunPosition(step, rank, run.size()),
            new TensorEntry.Elements((StoredTensor) Tensor.of(new float[] {value}), null),
            Provenance.NONE.withRole(role, ""),
            new Shard(Layout.replicated(Mesh.of("data", 3)), rank, 3, placement)));
  }
}
