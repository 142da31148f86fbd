package dev.weir.diff.judge;

import dev.weir.diff.source.Entry;
import dev.weir.diff.source.Side;
import dev.weir.tensor.data.Cursor;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summarizer;
import dev.weir.tensor.data.Summary;
import dev.weir.tensor.data.Value;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code weir show} says of one tensor.
 *
 * @param head its first elements in row-major order; null if only statistics were kept
 */
public record Overview(Entry entry, Summary summary, @Nullable List<Value> head) {
  private static final int HEAD = 4;

  /**
   * Reads every tensor of a side that has numbers, on so many threads.
   *
   * @throws IOException if there are tensors, and none has any
   */
  public static List<Overview> of(Side side, int threads, Progress progress) throws IOException {
    List<Entry> readable = side.entries.stream().filter(Entry::isReadable).toList();
    if (readable.isEmpty() && !side.entries.isEmpty()) {
      throw Side.refusal(side.entries.getFirst(), "");
    }
    for (Entry entry : readable) {
      if (entry.content() instanceof Entry.Elements elements) {
        progress.expect(elements.values().length());
      }
    }
    try (var workers = new Workers(threads)) {
      return workers.map(
          readable.size(),
          number -> {
            Entry entry = readable.get(number);
            return new Overview(
                entry,
                statistics(entry.known(), progress).summary(),
                entry.content() instanceof Entry.Elements elements
                    ? headOf(elements.values())
                    : null);
          });
    }
  }

  static Entry.Statistics statistics(Entry.Known known, Progress progress) throws IOException {
    return switch (known) {
      case Entry.Statistics kept -> kept;
      case Entry.Incomplete _ -> throw new AssertionError("it has no numbers");
      case Entry.Elements all ->
          new Entry.Statistics(
              all.type(), all.shape(), Summarizer.of(all.values(), all.keys(), progress::advance));
    };
  }

  private static List<Value> headOf(StoredTensor tensor) throws IOException {
    var head = new ArrayList<Value>();
    try (var cursor = new Cursor(tensor, 0, Math.min(HEAD, tensor.length()))) {
      while (cursor.advance()) {
        for (int i = 0; i < cursor.block.length; i++) {
          head.add(cursor.block.value(i));
        }
      }
    }
    return head;
  }
}
