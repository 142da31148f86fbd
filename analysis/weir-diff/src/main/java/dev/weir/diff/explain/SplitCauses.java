package dev.weir.diff.explain;

import dev.weir.diff.explain.SuspectContext.Run;
import dev.weir.diff.join.StepSplit;
import dev.weir.diff.join.StepSplit.Split;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.TensorRole;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Names the causes that come from dividing a batch among passes or ranks.
 *
 * @param factor the multiple of the expected tensor that is nearest to the actual one
 * @param gradientFactor the same for a parameter's gradient in the step, or NaN if none is compared
 * @param operators those that computed the suspect from the tensors that were compared
 * @param startsBackward whether no gradient was compared before the suspect
 * @param setup the actual run's
 */
public record SplitCauses(
    Difference suspect,
    double factor,
    double gradientFactor,
    Set<String> operators,
    boolean startsBackward,
    StepSplit split,
    StepSetup setup) {
  private static final Pattern BATCH_NORM =
      Pattern.compile("_?(native|cudnn|miopen|npu)_batch_norm(_legit.*)?|_batch_norm_with_update");

  /** Pieces of unequal weight leave a missing factor this inexact. */
  private static final double MAX_MISFIT = 0.25;

  private static final int MAX_LISTED = 8;

  /**
   * A cause.
   *
   * @param sentence with no capital and no final stop
   * @param inLoss whether the code to mend is that which computes the loss
   */
  public record Cause(String sentence, boolean inLoss) {}

  /** The cause, if dividing the batch is a likely one. */
  public Optional<Cause> find() {
    TensorRole role = suspect.provenanceEntry().provenance().role();
    boolean ofLoss =
        role == TensorRole.LOSS
            || (startsBackward
                && (role == TensorRole.OUTPUT_GRADIENT || role == TensorRole.GRADIENT));
    Cause missing = role == TensorRole.GRADIENT || ofLoss ? missingDivision() : null;
    Cause unequal = ofLoss && !split.alike() && role != TensorRole.GRADIENT ? meanOfMeans() : null;
    if (missing != null && unequal != null) {
      return Optional.of(new Cause(missing.sentence + "; also, " + unequal.sentence, true));
    }
    return Optional.ofNullable(missing)
        .or(() -> Optional.ofNullable(otherBatchSize()))
        .or(() -> Optional.ofNullable(split.alike() ? null : dependsOnPieces()))
        .or(() -> Optional.ofNullable(ofLoss ? extraDivision() : null))
        .or(() -> Optional.ofNullable(ofLoss && !split.alike() ? meanOfMeans() : null))
        .or(() -> Optional.ofNullable(role == TensorRole.GRADIENT ? notAccumulated() : null));
  }

  private @Nullable Cause missingDivision() {
    double excess = split.excess();
    if (isNear(excess, 1) || !isNear(gradientFactor, excess)) {
      return null;
    }
    Run run = split.actual().excess() == 1 ? Run.EXPECTED : Run.ACTUAL;
    Split own = splitOf(run);
    String subject = run == Run.ACTUAL ? "the gradient" : "the expected run's gradient";
    if (own.excess() < 1) {
      return new Cause(
          ("%s is %s times too small: %s averages it over %d ranks whose losses already add up to"
                  + " the other run's, as when the loss is a sum, or is divided by the ranks")
              .formatted(subject, DiffMessages.number(1 / own.excess()), run.title, own.ranks()),
          true);
    }
    return new Cause(
        ("%s is %s times too large: %s adds up the gradients of %d micro-batches, most likely"
                + " without dividing each one's mean loss by %d")
            .formatted(
                subject, DiffMessages.number(own.excess()), run.title, own.passes(), own.passes()),
        true);
  }

  private @Nullable Cause extraDivision() {
    for (Run run : Run.values()) {
      int passes = splitOf(run).passes();
      if (passes > 1 && Math.abs((run == Run.ACTUAL ? factor : 1 / factor) * passes - 1) < 0.05) {
        return new Cause(
            ("the %d losses of %s add up to %d times too little, as when they are divided by the"
                    + " number of micro-batches twice, or are sums and not means")
                .formatted(passes, run.title, passes),
            true);
      }
    }
    return null;
  }

  private @Nullable Cause otherBatchSize() {
    if (suspect.name().equals(split.inputOfOtherSize())) {
      return new Cause(
          "the runs work on batches of other sizes, even with %s joined"
              .formatted(piecesOf(dividedRun())),
          false);
    }
    return split.hasOtherTokenCounts()
        ? new Cause(
            "the batch has %d tokens in the expected run and %d in the actual run, even with %s joined"
                .formatted(
                    split.expected().tokens(), split.actual().tokens(), piecesOf(dividedRun())),
            false)
        : null;
  }

  private @Nullable Cause dependsOnPieces() {
    if (operators.stream().anyMatch(BATCH_NORM.asMatchPredicate()) && trainsBatchNorm()) {
      return new Cause(
          ("batch norm uses the statistics of the rows that it is given, so it really does compute"
                  + " something else on %s; to look past it, put it in eval mode in both runs")
              .formatted(piecesOf(dividedRun())),
          false);
    }
    boolean bothDraw =
        Stream.of(Run.values())
            .map(run -> run.entryOf(suspect))
            .allMatch(
                entry -> {
                  Lineage lineage = entry == null ? null : entry.provenance().lineage();
                  return lineage != null
                      && (lineage.operators().isEmpty()
                          || lineage.operators().stream().anyMatch(RandomStateCauses::isDropout));
                });
    if (bothDraw && operators.stream().anyMatch(RandomStateCauses::isDropout)) {
      return new Cause(
          ("dropout draws other masks for %s than for the other run's batch, even from one seed;"
                  + " to look past it, turn it off in both runs")
              .formatted(piecesOf(dividedRun())),
          false);
    }
    return null;
  }

  private boolean trainsBatchNorm() {
    return setup.modules().values().stream()
        .filter(module -> module.className().contains("BatchNorm"))
        .anyMatch(
            module -> module.isNonZero("training") || !module.isNonZero("track_running_stats"));
  }

  private @Nullable Cause meanOfMeans() {
    for (Run run : List.of(Run.ACTUAL, Run.EXPECTED)) {
      Split own = splitOf(run);
      if (own.weights().stream().distinct().count() > 1 && factor > 0.5 && factor < 2) {
        String counts =
            own.weights().stream()
                .limit(MAX_LISTED)
                .map(String::valueOf)
                .collect(Collectors.joining(", "));
        return new Cause(
            ("%s have unequal numbers of %s (%s%s), so the average of their mean losses is not the"
                    + " batch's mean; if that is what it takes, sum each piece's loss and divide by"
                    + " the whole batch's count")
                .formatted(
                    piecesOf(run),
                    own.unit(),
                    counts,
                    own.weights().size() > MAX_LISTED ? ", ..." : ""),
            true);
      }
    }
    return null;
  }

  /** Autograd adds each pass's gradient to those before it, unless they have been dropped. */
  private @Nullable Cause notAccumulated() {
    for (Run run : Run.values()) {
      TensorEntry gradient = run.entryOf(suspect);
      Lineage lineage = gradient == null ? null : gradient.provenance().lineage();
      Split own = splitOf(run);
      if (own.passes() > 1
          && own.ranks() == 1
          && lineage != null
          && !lineage.operators().isEmpty()
          && !lineage.operators().contains("add")) {
        return new Cause(
            "it is not the sum over %s, as when `zero_grad` is called between them"
                .formatted(piecesOf(run)),
            true);
      }
    }
    return null;
  }

  private Run dividedRun() {
    return split.actual().pieces() >= split.expected().pieces() ? Run.ACTUAL : Run.EXPECTED;
  }

  /** Such as {@code the actual run's 4 micro-batches}. */
  private String piecesOf(Run run) {
    Split own = splitOf(run);
    String pieces =
        own.ranks() == 1
            ? own.passes() + " micro-batches"
            : own.passes() == 1
                ? own.ranks() + " ranks' batches"
                : "%d micro-batches on each of %d ranks".formatted(own.passes(), own.ranks());
    return run.title + "'s " + pieces;
  }

  private Split splitOf(Run run) {
    return run == Run.EXPECTED ? split.expected() : split.actual();
  }

  private static boolean isNear(double value, double target) {
    return Math.abs(value / target - 1) < MAX_MISFIT;
  }
}
