package dev.weir.diff.join;

import static dev.weir.dump.format.TensorRole.INPUT;
import static dev.weir.dump.format.TensorRole.LOSS;
import static dev.weir.dump.format.TensorRole.OUTPUT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Pieces from which the values alone could infer too much. */
class OddPiecesTest {
  private final PieceRun whole = new PieceRun();
  private final PieceRun pieces = new PieceRun();

  @Test
  void aFactorInTheLossesIsInDoubtWithoutAParametersGradient() throws IOException {
    pass(whole, 2, 1, 2, 3, 4);
    pass(pieces, 1.5, 1, 2);
    pass(pieces, 2.5, 3, 4);

    assertThat(join().doubts()).singleElement().asString().contains("scale their losses");
  }

  @Test
  void lossesThatAddUpNeedNoGradient() throws IOException {
    pass(whole, 4, 1, 2, 3, 4);
    pass(pieces, 1.5, 1, 2);
    pass(pieces, 2.5, 3, 4);

    assertThat(join().doubts()).isEmpty();
  }

  @Test
  void theLastModulesOutputMustBeJoinedIfTheModelHasNone() throws IOException {
    add(whole, "input", INPUT, 1, 2, 3, 4);
    add(whole, "head.output", OUTPUT, 5, 6, 7);
    for (int rank = 0; rank < 2; rank++) {
      add(pieces.onRank(rank), "input", INPUT, 2 * rank + 1, 2 * rank + 2);
      add(pieces, "head.output", OUTPUT, rank, 6);
    }

    assertThat(join().doubts()).singleElement().asString().contains("`head.output`");
  }

  @Test
  void aReplicaThatIsWrongByAFactorIsTheWorst() throws IOException {
    add(whole, "input", INPUT, 1, 2);
    add(whole, "output", OUTPUT, 3, 4);
    for (int rank = 0; rank < 2; rank++) {
      add(pieces.onRank(rank), "input", INPUT, 1, 2);
      add(pieces, "output", OUTPUT, 3 << rank, 4 << rank);
    }

    var output = (TensorEntry.Elements) named("output").content();
    assertThat(output.values().toDoubleArray()).containsExactly(6, 8);
  }

  @Test
  void anEmptyPieceDoesNotMakeTheBatchSmaller() throws IOException {
    pass(whole, 4, 1, 2, 3, 4);
    pass(pieces, 1, 1, 3);
    pass(pieces, 0);
    pass(pieces, 3, 2, 4);

    assertThat(join().splits().getFirst().inputOfOtherSize()).isNull();
    assertThat(named("input").content()).isNull();
  }

  @Test
  void aBatchOfTooManyRowsIsLeftOut() throws IOException {
    int half = 1 << 18;
    pass(whole, 2, IntStream.range(0, 2 * half).asDoubleStream().toArray());
    pass(pieces, 1, IntStream.range(0, half).asDoubleStream().toArray());
    pass(pieces, 1, IntStream.range(half, 2 * half).asDoubleStream().toArray());

    assertThat(named("input").whyLeftOut()).isEqualTo(OmissionReason.ORDER.reason);
  }

  @Test
  void offsetsThatEachPieceCountsFromZeroAreLeftOutAndWrongLabelsAreNot() throws IOException {
    pass(whole, 4, 1, 2, 3, 4);
    whole.addIntegers("input.offsets", 0, 3, 4, 6);
    whole.addIntegers("input.labels", 0, 1, 1, 0);
    pass(pieces, 1, 1, 2);
    pieces.addIntegers("input.offsets", 0, 3);
    pieces.addIntegers("input.labels", 0, 1);
    pass(pieces, 3, 3, 4);
    pieces.addIntegers("input.offsets", 0, 2);
    pieces.addIntegers("input.labels", 0, 0);

    assertThat(named("input.offsets").whyLeftOut()).isEqualTo(OmissionReason.RELATIVE.reason);
    assertThat(named("input.labels").content()).isNotNull();
  }

  private static void pass(PieceRun run, double loss, double... rows) {
    add(run, "input", INPUT, rows);
    run.add("loss", LOSS, new long[0], new double[] {loss}, "sum");
  }

  private static void add(PieceRun run, String name, TensorRole role, double... values) {
    run.add(name, role, new long[] {values.length}, values, "");
  }

  private LogicalTensor named(String name) throws IOException {
    List<LogicalTensor> tensors = join().actual();
    return tensors.stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
  }

  private JoinedRuns join() throws IOException {
    try (var executor = new OrderedExecutor(1)) {
      return Joiner.join(whole.divided(), pieces.divided(), executor);
    }
  }
}
