package dev.weir.diff.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.Verdict;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.function.ObjIntConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ShardedComparerTest {
  private static final DumpOptions STEP = DumpOptions.steps("1");
  private static final Layout FOUR = Layout.replicated(Mesh.of("data", 4));

  @TempDir Path folder;
  private int runs;

  @Test
  void anyLayoutAssemblesToTheWholeTensorAndAFaultIsTracedToItsRank() throws IOException {
    for (int seed = 0; seed < 25; seed++) {
      var random = new SplittableRandom(seed);
      Mesh mesh = Mesh.of("a", random.nextInt(1, 4)).and("b", random.nextInt(1, 4)).and("c", 2);
      Layout layout = Layout.replicated(mesh);
      for (String dimension : mesh.dimensions()) {
        int use = random.nextInt(4);
        layout =
            use == 2
                ? layout.partial(dimension)
                : use < 2 && !layout.shardedAxes().containsKey(use)
                    ? layout.sharded(use, dimension)
                    : layout;
      }
      int ranks = mesh.size() / random.nextInt(1, 3);
      long[] shape = {random.nextInt(3, 200), seed % 10 == 0 ? 900 : random.nextInt(3, 9)};
      int faulty = random.nextInt(mesh.size());
      Path whole = dumpSharded(STEP, Layout.replicated(Mesh.of("one", 1)), 1, shape, -1);
      Path right = dumpSharded(STEP, layout, ranks, shape, -1);
      Path wrong = dumpSharded(STEP, layout, ranks, shape, faulty);
      int rank = faulty / (mesh.size() / ranks);

      assertThat(Diff.standard().verdict(whole, right))
          .as("seed %s", seed)
          .isEqualTo(Verdict.IDENTICAL);
      assertThat(
              Diff.standard()
                  .verdict(dumpSharded(STEP.statistics(), layout, ranks, shape, -1), whole)
                  .agrees())
          .as("seed %s", seed)
          .isTrue();
      assertThat(
              SampleFiles.compare(CompareOptions.STANDARD, right, wrong)
                  .first()
                  .difference()
                  .position()
                  .rank())
          .as("seed %s", seed)
          .isEqualTo(rank);
      Integer blamed =
          SampleFiles.compare(CompareOptions.STANDARD, whole, wrong)
              .first()
              .difference()
              .position()
              .rank();
      assertThat(blamed)
          .as("seed %s", seed)
          .isIn(rank, layout.partialDimensions().isEmpty() ? Integer.valueOf(rank) : null);
    }
  }

  @Test
  void replicasThatDisagreeAreADifferenceEvenWhereBothRunsHaveThem() throws IOException {
    Path run = run(STEP, 4, (dump, rank) -> dump.add("w", floats(rank == 0 ? 2 : 1), FOUR));
    Path drifting =
        run(STEP, 4, (dump, rank) -> dump.add("w", floats(rank == 3 ? Math.nextUp(1f) : 1), FOUR));

    assertThatThrownBy(() -> Diff.standard().assertClose(run, run))
        .hasMessageContainingAll(
            "`w` at step 1 on rank 0",
            "its replicas disagree in the actual run: rank 0 against ranks 1-3");
    assertThat(SampleFiles.compare(CompareOptions.STANDARD, drifting, drifting).warnings())
        .singleElement()
        .asString()
        .contains("close but not equal");
  }

  @Test
  void aShardThatIsMissingOrDoesNotFitIsADifference() throws IOException {
    Layout rows = FOUR.sharded(0, "data");
    Path whole = run(STEP, 1, (dump, _) -> dump.add("x", Tensor.of(new float[4], 4, 1)));
    Path missing =
        run(
            STEP,
            4,
            (dump, rank) -> {
              if (rank != 2) {
                dump.add("x", Tensor.of(new float[1], 1, 1), rows);
              }
            });
    Path misfit =
        run(
            STEP,
            4,
            (dump, rank) -> dump.add("x", Tensor.of(new float[1 + rank], 1, 1 + rank), rows));

    assertThatThrownBy(() -> Diff.standard().assertClose(whole, missing))
        .hasMessageContainingAll("on rank 2", "nothing of it was dumped by rank 2");
    assertThat(Diff.standard().verdict(missing, missing)).isEqualTo(Verdict.DIFFERENT);
    assertThat(Diff.standard().verdict(misfit, misfit)).isEqualTo(Verdict.DIFFERENT);
    assertThat(Diff.standard().verdict(missing.resolve("rank1"), missing.resolve("rank1")))
        .isEqualTo(Verdict.IDENTICAL);
    assertThatThrownBy(() -> Diff.standard().assertClose(misfit, whole))
        .hasMessageContaining("in the expected run its parts do not fit together");
    assertThatThrownBy(() -> run(STEP, 3, (dump, _) -> dump.add("x", floats(1), rows)))
        .hasMessageContaining("divided evenly");
    assertThatThrownBy(() -> run(STEP, 2, (dump, _) -> dump.add("x", floats(1), rows)))
        .hasMessageContaining("Layout.on");
  }

  @Test
  void aTableThatIsShardedByRowsJoinsByKey() throws IOException {
    Path whole =
        run(
            STEP,
            1,
            (dump, _) ->
                dump.addTable("t", Tensor.of(new long[] {0, 1, 2, 3}), floats(0, 1, 2, 3)));
    Path cut =
        run(
            STEP,
            4,
            (dump, rank) ->
                dump.addTable(
                    "t",
                    Tensor.of(new long[] {3L - rank}),
                    floats(3f - rank),
                    FOUR.sharded(0, "data")));

    assertThat(Diff.standard().verdict(whole, cut)).isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void ranksThatDoOtherWorkAreNotTakenToBeInOrder() throws IOException {
    Path[] both = new Path[2];
    for (int side = 0; side < 2; side++) {
      float value = side;
      both[side] =
          run(
              STEP,
              2,
              (dump, rank) -> {
                if (rank == 0) {
                  dump.add("input", floats(1));
                }
                dump.add(rank == 0 ? "sent" : "received", floats(value));
              });
    }
    Comparison comparison = SampleFiles.compare(CompareOptions.STANDARD, both[0], both[1]);

    assertThat(comparison.notes())
        .singleElement()
        .asString()
        .contains("may have diverged as early, with `sent` at step 1 on rank 0");
  }

  /** Element (i, j) is 1000 i + j + 1, and of partial sums all but the first are ones. */
  private Path dumpSharded(DumpOptions options, Layout layout, int ranks, long[] shape, int faulty)
      throws IOException {
    Mesh mesh = layout.mesh();
    int terms =
        layout.partialDimensions().stream().mapToInt(mesh::size).reduce(1, Math::multiplyExact);
    return run(
        options,
        ranks,
        (dump, rank) -> {
          for (int device : mesh.devicesOf(rank, ranks)) {
            boolean first =
                layout.partialDimensions().stream()
                    .allMatch(each -> mesh.coordinate(device, each) == 0);
            int rows = (int) layout.length(0, shape[0], device);
            int columns = (int) layout.length(1, shape[1], device);
            float[] part = new float[rows * columns];
            for (int i = 0; i < part.length; i++) {
              long value =
                  1000 * (layout.start(0, shape[0], device) + i / columns)
                      + layout.start(1, shape[1], device)
                      + i % columns
                      + 1;
              part[i] = first ? (float) (value - terms + 1) : 1;
            }
            part[part.length - 1] += device == faulty ? 100 : 0;
            dump.add("x", Tensor.of(part, rows, columns), layout.on(device));
          }
        });
  }

  private Path run(DumpOptions options, int ranks, ObjIntConsumer<Dump> program)
      throws IOException {
    Path run = folder.resolve("run" + ++runs);
    for (int rank = 0; rank < ranks; rank++) {
      try (Dump dump = Dump.open(run, options.rank(rank, ranks))) {
        program.accept(dump, rank);
      }
    }
    return run;
  }

  private static Tensor floats(float... values) {
    return Tensor.of(values);
  }
}
