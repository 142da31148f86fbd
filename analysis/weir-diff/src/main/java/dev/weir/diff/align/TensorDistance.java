package dev.weir.diff.align;

import dev.weir.diff.Verdict;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.DifferenceEstimate;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Sketch;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the relative L2 distance of any two tensors from their sketches, so that a tensor is
 * read once however many candidates it is tried against. Not thread-safe.
 */
public final class TensorDistance {
  /** The distance of tensors that have nothing to do with each other, or cannot be compared. */
  static final double UNRELATED = Double.POSITIVE_INFINITY;

  /** With no sketches, statistics show equality only if they agree to their last digits. */
  private static final double EQUAL_STATISTICS = 1e-9;

  private final OrderedExecutor executor;
  private final Function<Link, @Nullable Outcome> outcomes;
  private final IdentityHashMap<TensorEntry, Summary> summaries = new IdentityHashMap<>();

  /** Creates an instance that reuses the outcomes of the links that have been compared. */
  public TensorDistance(OrderedExecutor executor, Function<Link, @Nullable Outcome> outcomes) {
    this.executor = executor;
    this.outcomes = outcomes;
  }

  /** Whether a link has been compared, and was found to be within the tolerance. */
  boolean agrees(Link link) {
    Outcome outcome = outcomes.apply(link);
    return outcome != null && outcome.verdict().agrees();
  }

  double of(Link link) throws IOException {
    Outcome outcome = outcomes.apply(link);
    if (outcome != null && outcome.verdict() == Verdict.IDENTICAL) {
      return 0;
    }
    if (outcome != null && outcome.metrics() != null) {
      double error = outcome.metrics().relativeL2();
      return Double.isNaN(error) ? UNRELATED : error;
    }
    return between(link.expectedView(), link.actualView());
  }

  double between(TensorEntry one, TensorEntry other) throws IOException {
    if (!StepPair.hasPlainValues(one)
        || !StepPair.hasPlainValues(other)
        || !one.numeric().shape().equals(other.numeric().shape())) {
      return UNRELATED;
    }
    long length = Shapes.length(one.numeric().shape());
    if (length == 0) {
      return 0;
    }
    Summary summary = summaryOf(one);
    DifferenceEstimate estimate =
        DifferenceEstimate.of(summary, summaryOf(other), length).orElse(null);
    if (estimate == null) {
      return UNRELATED;
    }
    double distance =
        estimate.norm() == 0 ? 0 : estimate.norm() / Objects.requireNonNull(summary.norm());
    boolean mustBeEqual = estimate.samples() < Sketch.SIZE || one.numeric().type().isIntegral();
    return mustBeEqual && distance > EQUAL_STATISTICS ? UNRELATED : distance;
  }

  /** Reads the tensors in parallel, ahead of their use. */
  void prepare(List<TensorEntry> entries) throws IOException {
    List<TensorEntry> unread =
        entries.stream().filter(entry -> !summaries.containsKey(entry)).toList();
    List<Summary> read = executor.map(unread.size(), index -> summarize(unread.get(index)));
    for (int i = 0; i < unread.size(); i++) {
      summaries.put(unread.get(i), read.get(i));
    }
  }

  Summary summaryOf(TensorEntry entry) throws IOException {
    if (!summaries.containsKey(entry)) {
      prepare(List.of(entry));
    }
    return Objects.requireNonNull(summaries.get(entry));
  }

  private static Summary summarize(TensorEntry entry) throws IOException {
    return entry.numeric().statistics(_ -> {}).summary();
  }
}
