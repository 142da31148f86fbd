package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import java.io.IOException;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds padding that joins a softmax, whose effect is smaller than a 16-bit type's round-off. It
 * shows only in that the rounding of many rows goes the same way, step after step.
 */
final class BiasRule {
  /** In standard errors, over all the steps so far. */
  private static final double DOUBTFUL_SCORE = 2.5;

  private static final double FAULT_SCORE = 4;

  private final ErrorMeter meter;
  private final Map<String, DoubleSummaryStatistics> scores = new HashMap<>();

  BiasRule(ErrorMeter meter) {
    this.meter = meter;
  }

  /**
   * Judges a tensor whose error is within its limit. Null means that it has no bias.
   *
   * @param limit the mean relative error that rounding and the tensor's sources explain
   */
  @Nullable Judgement judge(TensorNode node, double limit) throws IOException {
    if (!node.hasElements() || node.shape().size() < 2 || !padsInOneRun(node)) {
      return null;
    }
    ErrorProfile profile = meter.profile(node);
    ErrorShape.Bias bias =
        ErrorShape.bias(meter.sample(node), node.shape().getLast(), profile.rms());
    DoubleSummaryStatistics seen =
        scores.computeIfAbsent(node.name(), _ -> new DoubleSummaryStatistics());
    seen.accept(bias.score());
    double score = Math.abs(seen.getSum()) / Math.sqrt((double) seen.getCount());
    // A rounded constant scales all the elements alike, so the factor would show the same bias.
    double uneven = Math.min(Math.abs(bias.mean()), Math.abs(bias.mean() - (profile.factor() - 1)));
    if (uneven <= limit || score < DOUBTFUL_SCORE) {
      return null;
    }
    String reason =
        "its elements are consistently %s, by %s on average, whereas round-off goes both ways"
            .formatted(bias.mean() > 0 ? "larger" : "smaller", figure(Math.abs(bias.mean())));
    return score < FAULT_SCORE
        ? Judgement.doubtful(Math.abs(bias.mean()), limit, reason)
        : Judgement.unexplained(Math.abs(bias.mean()), limit, reason);
  }

  /**
   * Whether one run pads the values of a softmax that both compute. Round-off can be one-sided too,
   * where all the rows share a rounded value, so a bias alone proves nothing.
   */
  private static boolean padsInOneRun(TensorNode node) {
    List<Derivation> both = List.copyOf(node.derivations.values());
    return both.stream().allMatch(each -> each.has(OperatorKind.EXPONENTIAL))
        && (adds(both.getFirst(), both.getLast()) || adds(both.getLast(), both.getFirst()));
  }

  private static boolean adds(Derivation padded, Derivation plain) {
    return padded.has(OperatorKind.PADDING)
        && !plain.has(OperatorKind.PADDING)
        && plain.operators().stream()
            .allMatch(
                name -> padded.operators().contains(name) || OperatorKind.COPY.includes(name));
  }
}
