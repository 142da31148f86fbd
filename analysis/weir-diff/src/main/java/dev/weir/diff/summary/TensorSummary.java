package dev.weir.diff.summary;

import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code weir show} prints for one tensor.
 *
 * @param head its first elements in row-major order; null if only statistics were kept
 */
public record TensorSummary(TensorEntry entry, Summary summary, @Nullable List<Scalar> head) {
  private static final int HEAD_LENGTH = 4;

  /**
   * Summarizes every readable tensor of a set, in parallel.
   *
   * @throws IOException if the set has tensors, and none is readable
   */
  public static List<TensorSummary> of(TensorSet set, int threads, ReadProgress progress)
      throws IOException {
    List<TensorEntry> readable = set.entries().stream().filter(TensorEntry::isReadable).toList();
    if (readable.isEmpty() && !set.entries().isEmpty()) {
      throw set.entries().getFirst().unreadableError("");
    }
    for (TensorEntry entry : readable) {
      if (entry.content() instanceof TensorEntry.Elements elements) {
        progress.expect(elements.values().length());
      }
    }
    try (var executor = new OrderedExecutor(threads)) {
      return executor.map(
          readable.size(),
          index -> {
            TensorEntry entry = readable.get(index);
            return new TensorSummary(
                entry,
                entry.numeric().statistics(progress::advance).summary(),
                entry.content() instanceof TensorEntry.Elements elements
                    ? headOf(elements.values())
                    : null);
          });
    }
  }

  private static List<Scalar> headOf(StoredTensor tensor) throws IOException {
    var head = new ArrayList<Scalar>();
    try (var reader = new TensorReader(tensor, 0, Math.min(HEAD_LENGTH, tensor.length()))) {
      while (reader.advance()) {
        for (int i = 0; i < reader.block.length; i++) {
          head.add(reader.block.value(i));
        }
      }
    }
    return head;
  }
}
