package dev.weir.diff.assess;

import dev.weir.diff.numerics.Tolerance;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.QuantizationCheck;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.DataType;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A tensor of both runs, or of one, with how it was computed and what was concluded about it. */
final class TensorNode {
  final Difference difference;

  /** Its position in execution order. */
  final int index;

  final @Nullable TensorRole role;
  final Phase phase;
  final @Nullable String module;
  final Map<Side, Derivation> derivations = new EnumMap<>(Side.class);

  /** Whether its rows are those that a discrete choice selected, as an expert's tokens are. */
  boolean routed;

  /** Whether it holds indices that rounded values decided. */
  boolean chosen;

  /** The coarsest format whose rounding has reached it. */
  RoundingFormat upstreamFormat = RoundingFormat.EXACT;

  /**
   * For an updated parameter, the error of the gradient that the optimizer saw, if that is known.
   */
  double appliedGradientError = Double.NaN;

  /** For a parameter's gradient, those of all its module's parameters in the step. */
  List<TensorNode> moduleGradients = List.of();

  /** The rows that correspond in the two runs, if not all do. */
  @Nullable RowPairing rows;

  /** Null until it is judged, and for a tensor that cannot be. */
  @Nullable Judgement judgement;

  private @Nullable Derivation merged;

  TensorNode(Difference difference, int index) {
    this.difference = difference;
    this.index = index;
    role = TensorRoles.roleOf(firstEntry());
    phase = TensorRoles.phaseOf(firstEntry());
    module = TensorRoles.moduleOf(firstEntry());
  }

  String name() {
    return difference.name();
  }

  @Nullable Integer step() {
    return difference.position().step();
  }

  boolean isInStepOf(TensorNode other) {
    return Objects.equals(step(), other.step());
  }

  TensorEntry entry(Side side) {
    return Objects.requireNonNull(side.entryOf(difference));
  }

  boolean isIn(Side side) {
    return side.entryOf(difference) != null;
  }

  List<Long> shape() {
    return firstEntry().numeric().shape();
  }

  long length() {
    return shape().stream().reduce(1L, Math::multiplyExact);
  }

  /** How many of its elements there are for each of another tensor's, or one if it is shorter. */
  double timesLongerThan(TensorNode other) {
    return Math.max(1, (double) length() / (double) Math.max(1, other.length()));
  }

  boolean hasEqualShapes() {
    return difference.isPaired()
        && entry(Side.EXPECTED).numeric().shape().equals(entry(Side.ACTUAL).numeric().shape());
  }

  boolean hasElements() {
    return difference.isPaired()
        && entries().allMatch(entry -> entry.content() instanceof TensorEntry.Elements);
  }

  /** One run's elements, which it must have. */
  TensorEntry.Elements elements(Side side) {
    return (TensorEntry.Elements) entry(side).content();
  }

  /** Whether its rows have keys, and so need not be in the same order in both runs. */
  boolean isTable() {
    return entries()
        .anyMatch(
            entry -> entry.content() instanceof TensorEntry.Elements all && all.keys() != null);
  }

  /** Whether the two runs' values can be set side by side. A mask has many equivalent forms. */
  boolean isComparable() {
    boolean maskOfOtherForm =
        role == TensorRole.INPUT && types().filter(type -> type == DataType.BOOL).count() == 1;
    return (hasEqualShapes() || difference.outcome().metrics() != null)
        && !maskOfOtherForm
        && !isIncomplete();
  }

  /** Null unless it is quantized, and its values differ. */
  @Nullable QuantizationCheck quantization() {
    return difference.outcome().quantization();
  }

  boolean hasOneType() {
    return entries().map(entry -> entry.numeric().typeName()).distinct().count() == 1;
  }

  /** Whether a neighbouring code is never round-off: in e8m0 scales, or in one fnuz type. */
  boolean needsEqualCodes() {
    return types().anyMatch(type -> type == DataType.FLOAT8_E8M0FNU)
        || (hasOneType() && types().allMatch(Tolerance::needsEqualCodes));
  }

  boolean isComplex() {
    return types().anyMatch(DataType::isComplex);
  }

  boolean isIntegral() {
    return types().allMatch(DataType::isIntegral);
  }

  /** Whether it is a tensor of rounded values that the forward pass computed. */
  boolean isActivation() {
    return phase == Phase.FORWARD && !isIntegral() && length() > 1;
  }

  /** Whether its shards are missing in one run, or do not fit together. */
  boolean isIncomplete() {
    return entries().anyMatch(entry -> entry.content() instanceof TensorEntry.Incomplete);
  }

  /** Whether the dumps tell where its elements are, by the elements or at least by a signed sum. */
  boolean showsOrder() {
    return entries()
        .allMatch(
            entry ->
                !(entry.content() instanceof TensorEntry.Statistics stored)
                    || stored.summary().signedSum() != null);
  }

  /** Whether it is what a step passes on to the next, or a checkpoint stores. */
  boolean isModelState() {
    return role == TensorRole.PARAMETER || role == TensorRole.BUFFER;
  }

  /** The coarser of the formats in which the runs store it. */
  RoundingFormat format() {
    return types().map(RoundingFormat::of).reduce(RoundingFormat.EXACT, RoundingFormat::coarser);
  }

  /** How it was computed in either run. The graph must be complete. */
  Derivation derivation() {
    if (merged == null) {
      merged = derivations.values().stream().reduce(Derivation::merge).orElse(Derivation.UNKNOWN);
    }
    return merged;
  }

  /** Whether the runs computed it with other operators, or with other constants. */
  boolean hasOtherCode() {
    return derivations.values().stream().map(Derivation::digests).distinct().count() > 1;
  }

  /** Whether both runs are known to compute it by the same operators, in the same format. */
  boolean isComputedAlike() {
    return derivation().traced()
        && !hasOtherCode()
        && derivations.values().stream().map(Derivation::format).distinct().count() == 1;
  }

  /** The run in which a gradient has terms that it lacks in the other, if either. */
  @Nullable Side sideWithMoreTerms() {
    for (Side side : Side.values()) {
      List<TensorNode> own = gradientSources(side);
      List<TensorNode> others = gradientSources(side.other());
      if (own.size() > others.size() && own.containsAll(others)) {
        return side;
      }
    }
    return null;
  }

  /** The gradients that one run computed it from. */
  List<TensorNode> gradientSources(Side side) {
    return derivations.getOrDefault(side, Derivation.UNKNOWN).sources().stream()
        .filter(source -> source.phase == Phase.BACKWARD)
        .toList();
  }

  /** The lineage that the actual run recorded, or else the expected run. */
  @Nullable Lineage lineage() {
    return entries()
        .map(entry -> entry.provenance().lineage())
        .filter(Objects::nonNull)
        .reduce((_, actual) -> actual)
        .orElse(null);
  }

  /** The error that it passes on. */
  double error() {
    return judgement == null ? 0 : judgement.error();
  }

  Stream<TensorEntry> entries() {
    return Stream.of(Side.values()).filter(this::isIn).map(this::entry);
  }

  private Stream<DataType> types() {
    return entries().map(entry -> entry.numeric().type());
  }

  private TensorEntry firstEntry() {
    return entry(isIn(Side.EXPECTED) ? Side.EXPECTED : Side.ACTUAL);
  }
}
