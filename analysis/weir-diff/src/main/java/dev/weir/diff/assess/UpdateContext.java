package dev.weir.diff.assess;

import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.result.Assessment.Phase;
import java.util.Objects;

/**
 * All that an update's judgement by element takes from the graph, and from the judgements before
 * it. So an update whose context is equal in two graphs has the same judgement in both.
 *
 * @param preconditioned whether the optimizer multiplies matrices
 * @param elementwise whether it is known not to mix elements
 * @param stateKnown whether all of its state was dumped
 * @param format the coarser of those in which the update is computed and stored
 * @param inheritedError that of the whole gradient, or of whatever may stand in for it or the state
 * @param startsAlike whether both runs start from equal values, with nearly equal gradients
 */
record UpdateContext(
    boolean preconditioned,
    boolean elementwise,
    boolean stateKnown,
    RoundingFormat format,
    double inheritedError,
    boolean startsAlike) {
  private static final double MAX_GRADIENT_ERROR = 0.05;

  static UpdateContext of(TensorNode updated, Parameter expected, ErrorPropagation propagation) {
    Derivation derivation = updated.derivation();
    TensorNode gradient = expected.gradient;
    double level = propagation.levelBefore(Phase.UPDATE);
    return new UpdateContext(
        derivation.has(OperatorKind.PRODUCT),
        derivation.traced() && !derivation.has(OperatorKind.SUM),
        !expected.state.isEmpty() || derivation.complete(),
        updated.format().coarser(derivation.format()),
        Math.max(gradient == null ? level : gradient.error(), expected.state.isEmpty() ? level : 0),
        gradient != null
            && gradient.judgement != null
            && gradient.error() < MAX_GRADIENT_ERROR
            && Objects.requireNonNull(expected.value).error() == 0);
  }
}
