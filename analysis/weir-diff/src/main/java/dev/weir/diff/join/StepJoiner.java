package dev.weir.diff.join;

import dev.weir.diff.join.BatchFinder.Batch;
import dev.weir.diff.join.JoinedPair.Joined;
import dev.weir.diff.join.JoinedPair.LeftOut;
import dev.weir.diff.join.LossFactors.Counts;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Joins the activations of one step of both runs. */
final class StepJoiner {
  private final PieceSorter expected;
  private final PieceSorter actual;
  private final @Nullable String inputOfOtherSize;
  private final @Nullable Batch batch;
  private final StepScaler scaler;
  private final boolean divided;

  /** Two losses of one call give it two gradients, and their sum gives it one. */
  private final boolean equalBackwardPasses;

  /** The tensors that both runs have, by name. */
  private final Map<String, JoinedPair> pairs = new HashMap<>();

  private LossFactors factors;

  StepJoiner(StepLayout expectedLayout, StepLayout actualLayout, double lossScaleRatio)
      throws IOException {
    expected = new PieceSorter(expectedLayout);
    actual = new PieceSorter(actualLayout);
    scaler =
        new StepScaler(
            countsOf(expectedLayout, expected), countsOf(actualLayout, actual), lossScaleRatio);
    var whole = new Counts(1, 1);
    divided = !scaler.expected().equals(whole) || !scaler.actual().equals(whole);
    equalBackwardPasses = expectedLayout.lossesPerPass() == actualLayout.lossesPerPass();
    var finder = new BatchFinder(expected.tensors(), actual.tensors());
    batch = divided ? finder.find() : null;
    inputOfOtherSize = divided ? finder.inputOfOtherSize() : null;
    factors = LossFactors.usual(scaler.expected(), scaler.actual());
  }

  /** Joins the forward tensors, then their gradients, and last the losses. */
  void join(OrderedExecutor executor) throws IOException {
    List<Pieces> shared =
        expected.tensors().values().stream().filter(each -> namesakeOf(each) != null).toList();
    List<Pieces> gradients = shared.stream().filter(Pieces::isGradient).toList();
    joinAll(shared.stream().filter(each -> !each.isGradient() && !isLoss(each)).toList(), executor);
    omitRouted();
    joinAll(gradients, executor);
    LossFactors ofGradients = null;
    for (int i = 0; i < gradients.size() && ofGradients == null && divided; i++) {
      if (pairs.get(gradients.get(i).name()) instanceof Joined joined) {
        ofGradients = scaler.factorsOf(joined);
      }
    }
    factors = Objects.requireNonNullElse(ofGradients, factors);
    for (Pieces loss : shared.stream().filter(this::isLoss).toList()) {
      Pieces other = Objects.requireNonNull(namesakeOf(loss));
      LossFactors own = scaler.factorsOf(loss, other, ofGradients);
      pairs.put(loss.name(), StepScaler.joinLosses(loss, other, own));
      factors = Objects.requireNonNullElse(ofGradients, own);
    }
  }

  List<LogicalTensor> expectedTensors() throws IOException {
    return tensorsOf(
        expected, Joined::expected, batch == null ? null : batch.expected(), factors.expected());
  }

  List<LogicalTensor> actualTensors() throws IOException {
    return tensorsOf(
        actual, Joined::actual, batch == null ? null : batch.actual(), factors.actual());
  }

  /** A result of the forward pass that was left out. One number for each piece need not agree. */
  @Nullable String omittedOutput() {
    List<Pieces> outputs = results();
    boolean anyJoined = outputs.stream().anyMatch(each -> pairs.get(each.name()) instanceof Joined);
    return outputs.stream()
        .filter(
            each ->
                pairs.get(each.name()) instanceof LeftOut(OmissionReason why)
                    && (why != OmissionReason.PER_PIECE
                        || !anyJoined
                        || !StepScaler.isScalar(each)))
        .map(Pieces::name)
        .findFirst()
        .orElse(null);
  }

  /** Null if neither run divides the batch. */
  @Nullable StepSplit split(int step) throws IOException {
    if (!divided) {
      return null;
    }
    return new StepSplit(
        step,
        splitOf(
            expected,
            scaler.expected(),
            batch == null ? null : batch.expected(),
            factors.expected()),
        splitOf(actual, scaler.actual(), batch == null ? null : batch.actual(), factors.actual()),
        batch == null ? scaler.expected().equals(scaler.actual()) : batch.dividedAlike(),
        inputOfOtherSize);
  }

  /** Whether the rows of a run that is divided came in another order than the other run's. */
  boolean reordersRows() {
    return batch != null && !(batch.expected().isInOrder() && batch.actual().isInOrder());
  }

  /** The model's outputs, or the last module's if the dump has none of those. */
  private List<Pieces> results() {
    List<Pieces> outputs =
        expected.tensors().values().stream()
            .filter(each -> each.role() == TensorRole.OUTPUT)
            .toList();
    List<Pieces> ofModel = outputs.stream().filter(Pieces::isModelOutput).toList();
    return ofModel.isEmpty() && !outputs.isEmpty() ? List.of(outputs.getLast()) : ofModel;
  }

  private void omitRouted() throws IOException {
    // A model's input or output has the batch's order, however it was computed.
    for (String name :
        RoutedTensors.among(
            expected.tensors().values().stream()
                .filter(each -> !each.isData() && !each.isModelOutput())
                .toList())) {
      if (pairs.get(name) instanceof Joined joined
          && joined.byRows()
          && !TensorJoiner.agrees(joined)) {
        pairs.put(name, new LeftOut(OmissionReason.ROUTED));
      }
    }
  }

  private void joinAll(List<Pieces> tensors, OrderedExecutor executor) throws IOException {
    List<JoinedPair> joined = executor.map(tensors.size(), index -> join(tensors.get(index)));
    for (int i = 0; i < tensors.size(); i++) {
      pairs.put(tensors.get(i).name(), joined.get(i));
    }
  }

  private JoinedPair join(Pieces own) throws IOException {
    Pieces other = Objects.requireNonNull(namesakeOf(own));
    if (own.calls() == Pieces.IRREGULAR
        || own.calls() != other.calls()
        || (own.isGradient() && !equalBackwardPasses)) {
      return new LeftOut(OmissionReason.IRREGULAR);
    }
    if (own.name().equals(inputOfOtherSize)) {
      return joinUnequalBatches(own, other);
    }
    JoinedPair output = own.isGradient() ? pairs.get(TensorNames.baseOf(own.name())) : null;
    return switch (output) {
      case LeftOut omitted -> omitted;
      case Joined forward ->
          new TensorJoiner(batch).join(own, other, forward.byRows(), forward.byRows());
      case null -> new TensorJoiner(batch).join(own, other, true, false);
    };
  }

  /** The input's two shapes are the best account of a batch that has too few rows, or too many. */
  private static JoinedPair joinUnequalBatches(Pieces own, Pieces other) throws IOException {
    List<TensorBlock> one = PeerJoin.of(own).getFirst().blocks();
    List<TensorBlock> two = PeerJoin.of(other).getFirst().blocks();
    int axis = BatchFinder.axisOfOtherSize(one, two);
    return new Joined(TensorBlock.concatenate(one, axis), TensorBlock.concatenate(two, axis), true);
  }

  /** Null also if both runs have the tensor whole, so that it is compared as it is. */
  private @Nullable Pieces namesakeOf(Pieces own) {
    Pieces other = actual.tensors().get(own.name());
    boolean passesThrough =
        other != null && !divided && equalBackwardPasses && own.isSingle() && other.isSingle();
    return passesThrough ? null : other;
  }

  private boolean isLoss(Pieces own) {
    Pieces other = actual.tensors().get(own.name());
    return other != null
        && own.role() == TensorRole.LOSS
        && StepScaler.isScalar(own)
        && StepScaler.isScalar(other);
  }

  private List<LogicalTensor> tensorsOf(
      PieceSorter run, Function<Joined, TensorBlock> side, @Nullable BatchRows rows, double factor)
      throws IOException {
    var tensors = new ArrayList<LogicalTensor>();
    for (Pieces tensor : run.tensors().values()) {
      JoinedPair pair = pairs.get(tensor.name());
      TensorBlock block =
          switch (pair) {
            case Joined joined -> side.apply(joined);
            case LeftOut _ -> null;
            case null -> TensorJoiner.joinAlone(tensor, rows);
          };
      if (block == null) {
        OmissionReason why =
            pair instanceof LeftOut omitted
                ? omitted.why()
                : tensor.spansPasses() ? OmissionReason.IRREGULAR : OmissionReason.UNNAMED;
        tensors.add(LogicalTensor.leftOut(tensor.name(), tensor.parts(), why.reason));
      } else {
        TensorBlock scaled = tensor.isGradient() ? block.times(factor) : block;
        tensors.add(
            LogicalTensor.of(tensor.name(), scaled.content(), tensor.parts())
                .withRegions(scaled.regions()));
      }
    }
    tensors.addAll(run.omitted());
    return tensors;
  }

  private static StepSplit.Split splitOf(
      PieceSorter run, Counts counts, @Nullable BatchRows rows, double factor) throws IOException {
    PieceWeights weights =
        PieceWeights.of(run.tensors().values(), rows == null ? List.of() : rows.counts());
    return new StepSplit.Split(
        counts.ranks(),
        counts.passes(),
        weights.counts(),
        weights.unit(),
        weights.tokens(),
        counts.conventions().getFirst() / factor);
  }

  /** A pipeline's stages have other tensors, so the ranks are those that have the same one. */
  private static Counts countsOf(StepLayout layout, PieceSorter run) {
    long ranks = 1;
    for (Pieces tensor : run.tensors().values()) {
      long own =
          tensor.parts().stream()
              .map(part -> layout.batchIndexOf(StepLayout.rankOf(part)))
              .distinct()
              .count();
      ranks = Math.max(ranks, own);
    }
    return new Counts((int) ranks, layout.mostPasses());
  }
}
