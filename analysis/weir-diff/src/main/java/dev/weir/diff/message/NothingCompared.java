package dev.weir.diff.message;

import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;

/** The errors for a comparison in which no values were compared, which must never pass. */
public final class NothingCompared {
  private static final int MAX_UNREAD_PER_SET = 10;
  private static final int MAX_UNREAD = 20;

  private NothingCompared() {}

  /** No tensor of one set has a counterpart in the other. */
  public static IOException noPairs(TensorSet expected, TensorSet other) {
    return noPairs(expected, other, List.of());
  }

  /** The same, with notes that may help to pair them. */
  public static IOException noPairs(TensorSet expected, TensorSet other, List<String> notes) {
    return new IOException(
        "no tensor has a partner, so nothing was compared: %s, and %s. Names, steps and ranks must match; see --rename and --steps"
                .formatted(describeStart(expected), describeStart(other))
            + unreadIn(expected)
            + unreadIn(other)
            + notes.stream().map(note -> "; " + note).collect(Collectors.joining()));
  }

  /** There are pairs, but none whose values could be read on both sides. */
  public static IOException noValues(List<UnreadInput> unread) {
    List<String> sentences =
        unread.stream()
            .filter(UnreadInput::couldHoldTensors)
            .map(UnreadMessages::sentence)
            .toList();
    return new IOException(
        "no tensor's values could be compared: "
            + String.join(". ", sentences.subList(0, Math.min(sentences.size(), MAX_UNREAD)))
            + (sentences.size() > MAX_UNREAD
                ? ". So are " + (sentences.size() - MAX_UNREAD) + " more"
                : ""));
  }

  /** Sentences to append about unread input that could hold the missing tensors. */
  private static String unreadIn(TensorSet set) {
    return set.unread().stream()
        .map(UnreadInput::of)
        .filter(UnreadInput::couldHoldTensors)
        .limit(MAX_UNREAD_PER_SET)
        .map(each -> ". In " + set.path() + ", " + UnreadMessages.sentence(each))
        .collect(Collectors.joining());
  }

  private static String describeStart(TensorSet set) {
    if (set.entries().isEmpty()) {
      return set.path() + " has none that the filters choose";
    }
    TensorEntry first = set.entries().getFirst();
    return set.path()
        + " has a first tensor named `"
        + first.name()
        + "`"
        + DiffMessages.stepAndRank(first.position());
  }
}
