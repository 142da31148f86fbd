package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tensor as one device would have computed it in one pass.
 *
 * @param content null if it is left out
 * @param parts the dumped tensors of one step that it stands for, replicas included. The first
 *     gives it its role, its module and its site
 * @param regions which rank computed which of its elements; empty if that is not known
 * @param whyLeftOut a clause that follows "since"
 */
public record LogicalTensor(
    String name,
    TensorEntry.@Nullable Content content,
    List<TensorEntry> parts,
    List<Region> regions,
    @Nullable String whyLeftOut) {
  /** A block of a tensor's elements that one rank computed. */
  public record Region(int rank, List<Long> start, List<Long> shape) {}

  /** A tensor that can be compared. */
  public static LogicalTensor of(
      String name, TensorEntry.Content content, List<TensorEntry> parts) {
    return new LogicalTensor(name, content, parts, List.of(), null);
  }

  /** A tensor whose parts cannot be joined with certainty. */
  public static LogicalTensor leftOut(String name, List<TensorEntry> parts, String why) {
    return new LogicalTensor(name, null, parts, List.of(), why);
  }

  /** A copy that says which rank computed which elements. */
  public LogicalTensor withRegions(List<Region> others) {
    return new LogicalTensor(name, content, parts, others, whyLeftOut);
  }
}
