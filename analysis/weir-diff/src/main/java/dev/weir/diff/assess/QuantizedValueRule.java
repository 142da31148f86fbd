package dev.weir.diff.assess;

import dev.weir.diff.result.Difference;
import dev.weir.diff.result.QuantizationCheck;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Judges a quantized tensor by the check that was made when its elements were compared. */
final class QuantizedValueRule {
  private QuantizedValueRule() {}

  static Judgement judge(Difference difference, QuantizationCheck check) {
    Difference.ErrorMetrics metrics = Objects.requireNonNull(difference.outcome().metrics());
    double error =
        Double.isNaN(metrics.relativeL2()) ? Double.POSITIVE_INFINITY : metrics.relativeL2();
    double limit = check.explainedError();
    if (check.objection() != null) {
      return check.certain()
          ? Judgement.unexplained(error, limit, check.objection())
          : Judgement.doubtful(error, limit, check.objection());
    }
    return check.alike()
        ? Judgement.doubtful(
            error,
            limit,
            "both sides are %s and their values differ, but by no more than two quantizations of one source can"
                .formatted(check.name()))
        : Judgement.explained(error, limit);
  }

  /** What would settle a doubt. */
  static String advice(QuantizationCheck check) {
    return check.alike()
        ? "compare each side with the unquantized source"
        : "quantize the source again in the same way, and compare the two quantized files";
  }

  /** The quantizations that explain some tensors' errors, as a phrase; null if there are none. */
  static @Nullable String namesIn(List<TensorNode> nodes) {
    String names =
        nodes.stream()
            .map(TensorNode::quantization)
            .filter(Objects::nonNull)
            .map(QuantizationCheck::name)
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    return names.isEmpty() ? null : "quantization (" + names + ")";
  }
}
