package dev.weir.diff.message;

import dev.weir.base.text.Units;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Words a note that gives a few examples and counts the rest. */
public final class Listing {
  private static final int MAX_EXAMPLES = 4;

  private Listing() {}

  /** The lead, followed by the distinct items; empty if there are none. */
  public static Optional<String> of(String lead, Stream<String> all) {
    List<String> items = all.distinct().toList();
    int shown = Math.min(items.size(), MAX_EXAMPLES);
    return items.isEmpty()
        ? Optional.empty()
        : Optional.of(
            lead
                + String.join(", ", items.subList(0, shown))
                + (shown < items.size()
                    ? ", and " + Units.groupedCount(items.size() - shown, "other")
                    : ""));
  }
}
