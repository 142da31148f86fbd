package dev.weir.diff.align;

import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Links the operators of one step, and tells whether the tensors that they read correspond. */
final class OperatorLinks {
  /** Bounds the walk along a tensor that is passed on through thousands of calls. */
  private static final int MAX_COPIES = 8;

  final Alignment alignment;
  final Dataflow expectedFlow;
  final Dataflow actualFlow;
  private final CacheDetector.Windows windows;

  OperatorLinks(StepPair step, Alignment alignment, CacheDetector.Windows windows) {
    this.alignment = alignment;
    this.windows = windows;
    expectedFlow = step.expected.dataflow();
    actualFlow = step.actual.dataflow();
  }

  /** Whether only one run has a KV cache in some of the step. */
  boolean hasCache() {
    return !windows.isEmpty();
  }

  /** The link of the value that a tensor holds, under whichever name it was dumped. */
  @Nullable Link valueOf(TensorEntry entry, boolean actual) {
    Dataflow flow = actual ? actualFlow : expectedFlow;
    Link link = linkOf(flow.originOf(entry), actual);
    TensorEntry copy = entry;
    for (int i = 0; link == null && copy != null && i < MAX_COPIES; i++) {
      link = linkOf(copy, actual);
      copy = flow.copiedFrom(copy);
    }
    return link;
  }

  @SuppressWarnings("ReferenceEquality") // An alignment has one instance of each link.
  boolean haveOneValue(TensorEntry expected, TensorEntry actual) {
    Link link = valueOf(expected, false);
    return alignment.areLinked(expected, actual) || (link != null && link == valueOf(actual, true));
  }

  /** Links two results tentatively, if their shapes can be made equal. */
  void add(Link results) {
    Link link = comparable(results);
    if (link != null) {
      boolean alike =
          Dataflow.operatorOf(link.expected()).equals(Dataflow.operatorOf(link.actual()));
      alignment.add(
          link.with(alike ? Inference.ALIGNED_OPERATOR : Inference.REPLACED_OPERATOR)
              .tentativeIf(true));
    }
  }

  private @Nullable Link comparable(Link link) {
    if (link.hasEqualShapes()) {
      return link;
    }
    List<Long> shape = link.expected().numeric().shape();
    if (TensorViews.differByMergedAxes(shape, link.actual().numeric().shape())) {
      return link.withViews(link.expected(), TensorViews.reshaped(link.actual(), shape));
    }
    CacheWindow window = windows.at(link.expected());
    return window == null ? null : window.narrow(link);
  }

  private @Nullable Link linkOf(TensorEntry entry, boolean actual) {
    return actual ? alignment.ofActual(entry) : alignment.ofExpected(entry);
  }
}
