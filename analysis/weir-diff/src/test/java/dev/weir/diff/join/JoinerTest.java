package dev.weir.diff.join;

import static dev.weir.dump.format.TensorRole.INPUT;
import static dev.weir.dump.format.TensorRole.LOSS;
import static dev.weir.dump.format.TensorRole.OUTPUT;
import static dev.weir.dump.format.TensorRole.OUTPUT_GRADIENT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class JoinerTest {
  private static final int[][] WHOLE = {{0, 1, 2, 3}};
  private static final int[][] HALVES = {{0, 1}, {2, 3}};

  @Test
  void randomDivisionsJoinToTheSameTensors() throws IOException {
    for (int seed = 0; seed < 40; seed++) {
      var random = new Random(seed);
      int rows = 6 + random.nextInt(6);
      int outer = 1 + random.nextInt(4);
      int inner = 2 + random.nextInt(seed % 8 == 0 ? 700 : 4);
      boolean sequenceFirst = random.nextBoolean();
      BiConsumer<PieceRun, int[]> model =
          (run, own) -> {
            int count = own.length;
            long[] shape =
                sequenceFirst ? shape(outer, count, inner) : shape(count, (long) outer * inner);
            run.add(
                "input",
                INPUT,
                shape,
                values(1, sequenceFirst ? outer : 1, own, sequenceFirst ? inner : outer * inner),
                "");
            run.add(
                "a.output",
                OUTPUT,
                shape((long) outer * count, inner),
                values(2, outer, own, inner),
                "mm",
                "input");
            run.add(
                "b.output",
                OUTPUT,
                shape((long) count * outer, inner),
                values(3, 1, own, outer * inner),
                "mm",
                "input");
            run.add(
                "c.output", OUTPUT, shape(inner, count), values(4, inner, own, 1), "mm", "input");
            run.add("table.output", OUTPUT, shape(rows), values(5, 1, new int[1], rows), "cos");
          };

      JoinedRuns joined = join(randomRun(random, rows, model), randomRun(random, rows, model));

      for (String name : List.of("input", "a.output", "b.output", "c.output", "table.output")) {
        assertJoinedAlike(joined, name, "seed " + seed);
      }
    }
  }

  @Test
  void callsWithinAPassStayApart() throws IOException {
    BiConsumer<PieceRun, int[]> recurrence =
        (run, rows) -> {
          for (int call = 1; call <= 3; call++) {
            run.add(
                "cell.output",
                OUTPUT,
                shape(rows.length, 5),
                values(call, 1, rows, 5),
                "mm",
                "input");
          }
        };

    JoinedRuns joined = join(passes(WHOLE, recurrence), passes(HALVES, recurrence));

    assertJoinedAlike(joined, "cell.output#3", "");
    assertEquals(
        List.of("cell.output#3", "cell.output#6"),
        named(joined.actual(), "cell.output#3").parts().stream().map(TensorEntry::name).toList());
  }

  @Test
  void aModelThatRunsMoreOftenOnWholeBatchesHasNoMicroBatches() {
    var once = new PieceRun();
    var twice = new PieceRun();
    var chunked = new PieceRun();
    once.add("input", INPUT, shape(4, 3), values(1, 1, WHOLE[0], 3), "");
    for (int[] half : HALVES) {
      twice.add("input", INPUT, shape(4, 3), values(half[0], 1, WHOLE[0], 3), "");
      chunked.add("input", INPUT, shape(2, 3), values(1, 1, half, 3), "");
    }

    assertFalse(Joiner.passesDiffer(once.divided(), twice.divided()));
    assertTrue(Joiner.passesDiffer(once.divided(), chunked.divided()));
  }

  @Test
  void theGradientOfATensorWithNoBatchAxisIsTheSumOfThePieces() throws IOException {
    BiConsumer<PieceRun, int[]> positions =
        (run, rows) -> {
          String output =
              run.add("positions.output", OUTPUT, shape(2), new double[] {1, 2}, "embedding");
          double[] gradient = {IntStream.of(rows).sum(), rows.length};
          run.add(output + ".grad", OUTPUT_GRADIENT, shape(2), gradient, "sum");
        };

    JoinedRuns joined = join(passes(WHOLE, positions), passes(HALVES, positions));

    assertArrayEquals(
        new double[] {6, 4}, valuesOf(joined.actual(), "positions.output.grad").toDoubleArray());
  }

  @Test
  void anExpertsRowsAndAPiecesMeanAreLeftOut() throws IOException {
    BiConsumer<PieceRun, int[]> mixture =
        (run, rows) -> {
          int[] chosen = IntStream.of(rows).filter(row -> row != 1).toArray();
          int[] sorted =
              IntStream.range(0, rows.length).map(i -> rows[rows.length - 1 - i]).toArray();
          run.add(
              "expert.input",
              INPUT,
              shape(chosen.length, 3),
              values(2, 1, chosen, 3),
              "index",
              "input");
          run.add(
              "experts.input",
              INPUT,
              shape(rows.length, 3),
              values(2, 1, sorted, 3),
              "sort index",
              "input");
          run.add("output.loss", OUTPUT, shape(), new double[] {rows[0] + 1}, "mean", "input");
        };

    List<LogicalTensor> joined = join(passes(WHOLE, mixture), passes(HALVES, mixture)).actual();

    assertEquals(OmissionReason.SIZES.reason, named(joined, "expert.input").whyLeftOut());
    assertEquals(OmissionReason.ROUTED.reason, named(joined, "experts.input").whyLeftOut());
    assertEquals(OmissionReason.PER_PIECE.reason, named(joined, "output.loss").whyLeftOut());
  }

  @Test
  void nothingIsJoinedIfPaddingHidesTheOrderOfTheRows() throws IOException {
    var whole = new PieceRun();
    var padded = new PieceRun();
    pad(whole, WHOLE[0], 5);
    pad(padded, new int[] {0, 2}, 5);
    pad(padded, new int[] {1, 3}, 3);

    JoinedRuns joined = join(whole, padded);

    assertEquals(OmissionReason.SIZES.reason, named(joined.actual(), "input").whyLeftOut());
    assertEquals(OmissionReason.ORDER.reason, named(joined.actual(), "output").whyLeftOut());
    assertTrue(joined.doubts().getFirst().summary().contains("`output`"), "no gradient vouches");
  }

  @Test
  void ranksThatShareTheirRowsHoldReplicasSlicesOrPartialSums() throws IOException {
    var whole = new PieceRun();
    var parallel = new PieceRun();
    double[] input = {1, 2, 3, 4};
    whole.add("input", INPUT, shape(2, 2), input, "");
    whole.add("up.output", OUTPUT, shape(2, 2), new double[] {5, 6, 7, 9}, "mm", "input");
    whole.add("down.output", OUTPUT, shape(2, 1), new double[] {3, -1}, "mm", "up.output");
    whole.add("output", OUTPUT, shape(2, 1), new double[] {3, -1}, "", "down.output");
    double[][] columns = {{5, 7}, {6, 9}};
    double[][] addends = {{1, 2}, {2, -3}};
    for (int rank = 0; rank < 2; rank++) {
      parallel.onRank(rank).add("input", INPUT, shape(2, 2), input, "");
      parallel.add("up.output", OUTPUT, shape(2, 1), columns[rank], "mm", "input");
      parallel.add("down.output", OUTPUT, shape(2, 1), addends[rank], "mm", "up.output");
      parallel.add("output", OUTPUT, shape(2, 1), addends[rank], "", "down.output");
    }

    JoinedRuns joined = join(whole, parallel);

    for (String name : List.of("input", "up.output", "down.output")) {
      assertJoinedAlike(joined, name, name);
    }
    // The all-reduce is missing, so the model's output is its worst replica, and not the sum.
    assertArrayEquals(addends[0], valuesOf(joined.actual(), "output").toDoubleArray());
  }

  private static void pad(PieceRun run, int[] rows, int length) {
    run.add("input", INPUT, shape(rows.length, length), values(1, 1, rows, length), "");
    run.add("output", OUTPUT, shape(rows.length, 2), values(2, 1, rows, 2), "mm", "input");
    run.add("loss", LOSS, shape(), new double[] {rows.length}, "sum");
  }

  /** Deals shuffled rows to uneven pieces, on one to three ranks of one or two passes. */
  private static PieceRun randomRun(Random random, int rows, BiConsumer<PieceRun, int[]> model) {
    int ranks = 1 + random.nextInt(3);
    int passes = 1 + random.nextInt(2);
    var order = new ArrayList<>(IntStream.range(0, rows).boxed().toList());
    if (ranks * passes > 1) {
      Collections.shuffle(order, random);
    }
    var run = new PieceRun();
    int pieces = ranks * passes;
    for (int piece = 0; piece < pieces; piece++) {
      List<Integer> own = order.subList(piece * rows / pieces, (piece + 1) * rows / pieces);
      model.accept(run.onRank(piece / passes), own.stream().mapToInt(row -> row).toArray());
      run.add("loss", LOSS, shape(), new double[] {own.size()}, "sum");
    }
    return run;
  }

  private static PieceRun passes(int[][] pieces, BiConsumer<PieceRun, int[]> model) {
    var run = new PieceRun();
    for (int[] rows : pieces) {
      run.add("input", INPUT, shape(rows.length, 3), values(0, 1, rows, 3), "");
      model.accept(run, rows);
      run.add("loss", LOSS, shape(), new double[] {rows.length}, "sum");
    }
    return run;
  }

  /** Some rows of an array of {@code outer} by all the rows by {@code inner} random values. */
  private static double[] values(int seed, int outer, int[] rows, int inner) {
    return IntStream.range(0, outer)
        .boxed()
        .flatMapToDouble(
            index ->
                IntStream.of(rows)
                    .boxed()
                    .flatMapToDouble(
                        row ->
                            new SplittableRandom((seed * 100L + index) * 100 + row)
                                .doubles(inner, -1, 1)))
        .toArray();
  }

  private static long[] shape(long... sizes) {
    return sizes;
  }

  private static JoinedRuns join(PieceRun expected, PieceRun actual) throws IOException {
    try (var executor = new OrderedExecutor(1)) {
      return Joiner.join(expected.divided(), actual.divided(), executor);
    }
  }

  private static void assertJoinedAlike(JoinedRuns joined, String name, String message) {
    StoredTensor expected = valuesOf(joined.expected(), name);
    StoredTensor actual = valuesOf(joined.actual(), name);
    assertEquals(expected.shape(), actual.shape(), message);
    assertArrayEquals(expected.toDoubleArray(), actual.toDoubleArray(), name + " " + message);
  }

  private static StoredTensor valuesOf(List<LogicalTensor> tensors, String name) {
    LogicalTensor tensor = named(tensors, name);
    assertNotNull(tensor.content(), name + ": " + tensor.whyLeftOut());
    return ((TensorEntry.Elements) tensor.content()).values();
  }

  private static LogicalTensor named(List<LogicalTensor> tensors, String name) {
    return tensors.stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
  }
}
