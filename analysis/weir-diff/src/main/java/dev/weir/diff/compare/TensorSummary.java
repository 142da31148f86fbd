package dev.weir.diff.compare;

import dev.weir.diff.source.TensorEntry;
import dev.weir.diff.source.TensorSet;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summarizer;
import dev.weir.tensor.data.Summary;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code weir show} says of one tensor.
 *
 * @param head its first elements in row-major order; null if only statistics were kept
 */
public record TensorSummary(TensorEntry entry, Summary summary, @Nullable List<Scalar> head) {
  private static final int HEAD = 4;

  /**
   * Reads every tensor of a side that has numbers, on so many threads.
   *
   * @throws IOException if there are tensors, and none has any
   */
  public static List<TensorSummary> of(TensorSet side, int threads, ReadProgress progress)
      throws IOException {
    List<TensorEntry> readable = side.entries.stream().filter(TensorEntry::isReadable).toList();
    if (readable.isEmpty() && !side.entries.isEmpty()) {
      throw TensorSet.refusal(side.entries.getFirst(), "");
    }
    for (TensorEntry entry : readable) {
      if (entry.content() instanceof TensorEntry.Elements elements) {
        progress.expect(elements.values().length());
      }
    }
    try (var workers = new OrderedExecutor(threads)) {
      return workers.map(
          readable.size(),
          number -> {
            TensorEntry entry = readable.get(number);
            return new TensorSummary(
                entry,
                statistics(entry.known(), progress).summary(),
                entry.content() instanceof TensorEntry.Elements elements
                    ? headOf(elements.values())
                    : null);
          });
    }
  }

  static TensorEntry.Statistics statistics(TensorEntry.Known known, ReadProgress progress)
      throws IOException {
    return switch (known) {
      case TensorEntry.Statistics kept -> kept;
      case TensorEntry.Incomplete _ -> throw new AssertionError("it has no numbers");
      case TensorEntry.Elements all ->
          new TensorEntry.Statistics(
              all.type(), all.shape(), Summarizer.of(all.values(), all.keys(), progress::advance));
    };
  }

  private static List<Scalar> headOf(StoredTensor tensor) throws IOException {
    var head = new ArrayList<Scalar>();
    try (var cursor = new TensorReader(tensor, 0, Math.min(HEAD, tensor.length()))) {
      while (cursor.advance()) {
        for (int i = 0; i < cursor.block.length; i++) {
          head.add(cursor.block.value(i));
        }
      }
    }
    return head;
  }
}
