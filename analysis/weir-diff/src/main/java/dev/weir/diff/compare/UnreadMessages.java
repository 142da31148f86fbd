package dev.weir.diff.compare;

import dev.weir.diff.compare.UnreadInput.Bytes;
import dev.weir.diff.file.TensorFileContents;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The sentences about what was passed over. Unless {@code all} is set, long lists are cut short.
 */
public final class UnreadMessages {
  private static final int MOST_NAMED = 100;

  private UnreadMessages() {}

  /** A sentence for each thing that may hide a difference. */
  public static List<String> doubts(Comparison comparison, boolean all) {
    return doubts(comparison.passedOver(), all);
  }

  /** The same of some things. */
  public static List<String> doubts(List<UnreadInput> things, boolean all) {
    List<UnreadInput> doubts = things.stream().filter(UnreadInput::isDoubt).toList();
    var lines = new ArrayList<String>();
    doubts.stream()
        .limit(all ? doubts.size() : MOST_NAMED)
        .forEach(each -> lines.add(sentence(each)));
    if (lines.size() < doubts.size()) {
      lines.add(rest(doubts.size() - lines.size()));
    }
    return lines;
  }

  /** A sentence for the things whose bytes are equal, and one for those that hold no tensors. */
  public static List<String> notes(List<UnreadInput> things, boolean all) {
    var notes = new ArrayList<String>();
    for (boolean could : List.of(true, false)) {
      List<UnreadInput> group =
          things.stream()
              .filter(each -> !each.isDoubt() && each.couldHoldTensors() == could)
              .toList();
      if (!group.isEmpty()) {
        String names =
            group.stream()
                .limit(all ? group.size() : MOST_NAMED)
                .map(UnreadMessages::brief)
                .collect(Collectors.joining(", "));
        notes.add(
            (could
                    ? "not read, but equal byte for byte: "
                    : "passed over, with no tensors to compare: ")
                + names
                + (all || group.size() <= MOST_NAMED ? "" : " " + rest(group.size() - MOST_NAMED)));
      }
    }
    return notes;
  }

  /** What it is, and how its bytes compare. */
  public static String reason(UnreadInput thing) {
    return thing.why()
        + switch (thing.bytes()) {
          case null -> "";
          case EQUAL -> "; its bytes are equal";
          case DIFFERENT -> "; its bytes differ";
          case ONLY_EXPECTED -> "; only the expected side has it";
          case ONLY_ACTUAL -> "; only the actual side has it";
          case UNKNOWN -> "";
        };
  }

  /** Its name, where it lies, and the {@link #reason}. */
  static String sentence(UnreadInput thing) {
    String when = DiffMessages.when(thing.place());
    String subject;
    if (thing.name().equals(TensorFileContents.NAMELESS)) {
      subject = thing.file() + when;
    } else {
      boolean isFile = ("/" + thing.file()).endsWith("/" + thing.name());
      subject = "`" + thing.name() + "`" + when + (isFile ? "" : " in " + thing.file());
    }
    return subject + " " + reason(thing);
  }

  private static String brief(UnreadInput thing) {
    Bytes bytes = thing.bytes();
    return "`"
        + thing.name()
        + "`"
        + DiffMessages.when(thing.place())
        + switch (bytes) {
          case null -> "";
          case DIFFERENT -> " (differs)";
          case ONLY_EXPECTED -> " (only expected)";
          case ONLY_ACTUAL -> " (only actual)";
          case EQUAL, UNKNOWN -> "";
        };
  }

  private static String rest(int count) {
    return "and " + count + " more, which --format json lists";
  }
}
