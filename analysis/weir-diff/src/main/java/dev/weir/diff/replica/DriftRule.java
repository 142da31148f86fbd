package dev.weir.diff.replica;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Shard;

/**
 * Decides whether two replicas have drifted apart.
 *
 * <p>Data-parallel ranks are all given the same gradient, so only the rounding of the update may
 * separate them. Tensor-parallel ranks each compute the gradient of a replicated parameter, and an
 * optimizer such as Adam can turn its round-off into a large part of an update. There the gradients
 * decide, and not the parameters.
 *
 * @param updates how many updates came before the step
 */
record DriftRule(ReplicaMeter meter, long updates) {
  /**
   * Whether they were apart when the step began.
   *
   * @param wereEqual whether the step before is known to have left them equal
   */
  boolean apartBefore(DumpedReplica one, DumpedReplica other, boolean wereEqual) {
    TensorEntry first = one.before();
    TensorEntry second = other.before();
    if (first == null || second == null || meter.areEqual(first, second)) {
      return false;
    }
    boolean mustBeEqual = updates == 0 || wereEqual || one.dataGroupWith(other).isPresent();
    return (mustBeEqual || gradientsDiffer(one, other))
        && meter.differBeyondRounding(first, second, wereEqual ? 0 : updates);
  }

  /** Whether they were apart after the step's update. */
  boolean apartAfter(DumpedReplica one, DumpedReplica other) {
    TensorEntry first = one.after();
    TensorEntry second = other.after();
    if (first == null || second == null || meter.areEqual(first, second)) {
      return false;
    }
    if (gradientsDiffer(one, other)) {
      return true;
    }
    boolean sameInputs =
        meter.areEqual(one.before(), other.before())
            && (isReducedByOptimizer(one)
                || meter.areEqual(one.appliedGradient(), other.appliedGradient()));
    boolean mustBeEqual =
        sameInputs
            || one.dataGroupWith(other).isPresent()
            || DriftCauses.differentTreatment(one, other).isPresent();
    return mustBeEqual && meter.differBeyondRounding(first, second, sameInputs ? 0 : updates + 1);
  }

  /** Whether the optimizers were given gradients that differ by more than round-off. */
  boolean gradientsDiffer(DumpedReplica one, DumpedReplica other) {
    return !(isReducedByOptimizer(one) && one.dataGroupWith(other).isEmpty())
        && meter.gradientsDiffer(one.step(), one.appliedGradient(), other.appliedGradient());
  }

  /** A DTensor's gradient may be a partial sum, which the optimizer's operators then all-reduce. */
  private static boolean isReducedByOptimizer(DumpedReplica replica) {
    TensorEntry gradient = replica.appliedGradient();
    Shard shard = gradient == null ? null : gradient.shard();
    return shard != null && !shard.layout().partialDimensions().isEmpty();
  }
}
