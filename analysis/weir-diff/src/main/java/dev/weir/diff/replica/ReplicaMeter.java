package dev.weir.diff.replica;

import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.DifferenceEstimate;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Measures how far apart replicas are. It works on statistics, which it computes at most once for a
 * tensor, and only where checksums differ. Its methods throw {@link UncheckedIOException}.
 */
final class ReplicaMeter {
  /** Separate float32 computations of a gradient stay well within this, whatever their order. */
  private static final double MIN_GRADIENT_TOLERANCE = 1e-3;

  private static final int GRADIENT_EPSILONS = 16;
  private static final int SAMPLED_GRADIENTS = 32;

  private final IdentityHashMap<TensorEntry, Summary> summaries = new IdentityHashMap<>();

  /** A text that is equal for equal tensors. */
  String checksum(TensorEntry entry) {
    String stored = DumpedReplica.storedChecksum(entry.shard());
    return stored != null ? stored : String.valueOf(summary(entry).checksum());
  }

  /** Whether both were dumped, and are equal bit for bit. */
  boolean areEqual(@Nullable TensorEntry one, @Nullable TensorEntry other) {
    return one != null && other != null && checksum(one).equals(checksum(other));
  }

  /** The L2 distance, relative to the larger norm. It is infinite if only one has a NaN. */
  double distance(TensorEntry one, TensorEntry other) {
    if (areEqual(one, other)) {
      return 0;
    }
    double norm = Math.max(norm(one), norm(other));
    return DifferenceEstimate.of(summary(one), summary(other), length(one))
        .map(estimate -> estimate.norm() == 0 ? 0 : estimate.norm() / norm)
        .orElse(Double.POSITIVE_INFINITY);
  }

  /**
   * Whether two parameters are further apart than the rounding of so many updates can take them.
   */
  boolean differBeyondRounding(TensorEntry one, TensorEntry other, long updates) {
    double epsilon = epsilonOf(one.numeric().type().toString());
    return distance(one, other) > epsilon * (4 + Math.sqrt((double) updates));
  }

  /**
   * Whether two gradients differ by more than round-off. A gradient that is zero in exact
   * arithmetic, as that of an attention key's bias, is all round-off, so the difference must also
   * stand out beside the step's other gradients.
   */
  boolean gradientsDiffer(RankStep step, @Nullable TensorEntry one, @Nullable TensorEntry other) {
    if (one == null || other == null || !one.numeric().shape().equals(other.numeric().shape())) {
      return false;
    }
    double epsilon = computeEpsilon(step.setup(), one);
    double distance = distance(one, other);
    return distance > Math.max(MIN_GRADIENT_TOLERANCE, GRADIENT_EPSILONS * epsilon)
        && !(distance * Math.max(rms(one), rms(other)) <= noiseLevel(step, epsilon));
  }

  private double noiseLevel(RankStep step, double epsilon) {
    double[] sizes =
        step.tensors().values().stream()
            .filter(entry -> entry.provenance().role() == TensorRole.GRADIENT && length(entry) > 0)
            .sorted(Comparator.comparingLong(ReplicaMeter::length))
            .limit(SAMPLED_GRADIENTS)
            .mapToDouble(this::rms)
            .sorted()
            .toArray();
    double share = Math.max(MIN_GRADIENT_TOLERANCE / 10, GRADIENT_EPSILONS * epsilon / 4);
    return sizes.length == 0 ? 0 : share * sizes[sizes.length * 3 / 4];
  }

  private static double computeEpsilon(StepSetup setup, TensorEntry gradient) {
    Lineage lineage = gradient.provenance().lineage();
    String followed = lineage == null ? "" : Objects.requireNonNullElse(lineage.precision(), "");
    return Math.max(
        epsilonOf(gradient.numeric().type().toString()),
        Math.max(epsilonOf(followed), epsilonOf(setup.coarsestPrecision().orElse(""))));
  }

  /** The distance from 1 to the next value of a type, or 0 for an exact or unknown one. */
  private static double epsilonOf(String type) {
    return switch (type) {
      case "float64", "complex128" -> 0x1p-52;
      case "float32", "complex64" -> 0x1p-23;
      case "float16", "tfloat32" -> 0x1p-10;
      case "bfloat16" -> 0x1p-7;
      case "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz" -> 0x1p-3;
      default -> 0;
    };
  }

  private double rms(TensorEntry entry) {
    return norm(entry) / Math.sqrt((double) Math.max(1, length(entry)));
  }

  private double norm(TensorEntry entry) {
    return Objects.requireNonNullElse(summary(entry).norm(), 0.0);
  }

  private static long length(TensorEntry entry) {
    return Shapes.length(entry.numeric().shape());
  }

  private Summary summary(TensorEntry entry) {
    return summaries.computeIfAbsent(
        entry,
        _ -> {
          try {
            return entry.numeric().statistics(_ -> {}).summary();
          } catch (IOException failure) {
            throw new UncheckedIOException(failure);
          }
        });
  }
}
