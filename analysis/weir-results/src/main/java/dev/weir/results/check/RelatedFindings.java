package dev.weir.results.check;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Selects the sanitizer's findings that may explain a wrong value in a dumped tensor. */
public final class RelatedFindings {
  private RelatedFindings() {}

  /** The traces of some tensors' ranks, reduced to the findings that are related to them. */
  public static List<CheckedTrace> among(List<CheckedTrace> traces, List<TensorEntry> tensors) {
    var related = new ArrayList<CheckedTrace>();
    for (CheckedTrace trace : traces) {
      List<TensorEntry> own = tensors.stream().filter(each -> isOfRank(each, trace)).toList();
      List<Finding> found =
          trace.verdict().findings().stream()
              .filter(finding -> own.stream().anyMatch(tensor -> touches(finding, tensor)))
              .toList();
      if (!found.isEmpty()) {
        related.add(trace.withFindings(found));
      }
    }
    return related;
  }

  /**
   * Whether a finding is about the tensor's buffer, or about the command that wrote or dumped it. A
   * leak changes no number.
   */
  public static boolean touches(Finding finding, TensorEntry tensor) {
    Provenance provenance = tensor.provenance();
    if (finding.kind() == FindingKind.LEAK) {
      return false;
    }
    Provenance.Producer producer = provenance.producer();
    return isAboutItsBytes(finding, tensor)
        || Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other()))
            .anyMatch(
                call ->
                    isAt(call, provenance.site())
                        || (producer != null && isAt(call, producer.site())));
  }

  private static boolean isOfRank(TensorEntry tensor, CheckedTrace trace) {
    Integer rank = tensor.position().rank();
    return rank == null || trace.rank() == null || rank.equals(trace.rank());
  }

  /** A finding that was seen many times records only the first of its ranges. */
  private static boolean isAboutItsBytes(Finding finding, TensorEntry tensor) {
    Provenance provenance = tensor.provenance();
    Finding.Range range = finding.range();
    if (provenance.buffer() == null || !provenance.buffer().equals(finding.buffer())) {
      return false;
    }
    if (range == null
        || finding.count() > 1
        || !(tensor.content() instanceof TensorEntry.Numeric numbers)) {
      return true;
    }
    long bytes = numbers.shape().stream().reduce((long) numbers.type().bytes(), (a, b) -> a * b);
    return range.offset() - provenance.offset() < bytes
        && provenance.offset() - range.offset() < range.bytes();
  }

  /**
   * A PyTorch module's call site is the line that called it, which is an outer frame of its
   * operators.
   */
  private static boolean isAt(Call call, List<String> site) {
    return !site.isEmpty()
        && Collections.indexOfSubList(call.site(), site.subList(0, Math.min(2, site.size()))) >= 0;
  }
}
