package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.Shapes;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Judges a routed tensor, such as an expert's input, whose rows cannot be paired. It passes on the
 * error that it was given, but only if a few near ties can be the reason.
 */
record UnpairedRowsRule(ErrorPropagation propagation) {
  /** With this many rows in each run, near ties do not replace them all, or change their size. */
  private static final long MANY_ROWS = 8;

  private static final double MAX_RESIZING = 1.5;

  Judgement judge(TensorNode node) throws IOException {
    Inheritance inherited = propagation.inheritanceOf(node);
    node.upstreamFormat = inherited.format();
    if (inherited.forwardError() == 0 && inherited.error() == 0) {
      return Judgement.unexplained(
          Double.NaN, 0, "other rows were selected for it, from equal inputs");
    }
    String doubt = doubtOf(node);
    return doubt == null
        ? Judgement.explained(inherited.error(), inherited.plateau())
        : Judgement.doubtful(inherited.error(), inherited.plateau(), doubt);
  }

  private @Nullable String doubtOf(TensorNode node) throws IOException {
    if (node.role == TensorRole.OUTPUT && Coverage.isResult(node)) {
      return "its rows cannot be paired, and it is a result of the step";
    }
    List<Long> expected = node.entry(Side.EXPECTED).numeric().shape();
    List<Long> actual = node.entry(Side.ACTUAL).numeric().shape();
    if (node.isIntegral()
        || expected.size() < 2
        || actual.size() < 2
        || !expected.subList(1, expected.size()).equals(actual.subList(1, actual.size()))
        || Math.min(expected.getFirst(), actual.getFirst()) < MANY_ROWS) {
      return null;
    }
    // Round-off may leave a gradient's rows too far apart to be recognised.
    if (node.phase != Phase.FORWARD) {
      return null;
    }
    RowPairing rows = node.hasElements() ? RowPairing.byValue(node) : null;
    if (rows != null && rows.expectedRows().length == 0) {
      return "none of its rows is like a row of the other run, which near ties do not explain";
    }
    double ratio = rms(node, Side.ACTUAL) / rms(node, Side.EXPECTED);
    return ratio > MAX_RESIZING || ratio < 1 / MAX_RESIZING
        ? "its rows cannot be paired, and its values are %s times as large".formatted(figure(ratio))
        : null;
  }

  private static double rms(TensorNode node, Side side) throws IOException {
    Double norm = ErrorMeter.summaryOf(node.entry(side)).norm();
    long length = Shapes.length(node.entry(side).numeric().shape());
    return norm == null ? Double.NaN : norm / Math.sqrt((double) length);
  }
}
