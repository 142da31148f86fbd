package dev.weir.diff.judge;

import dev.weir.diff.file.Contents;
import dev.weir.diff.judge.PassedOver.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The sentences about what was passed over. Unless {@code all} is set, long lists are cut short.
 */
public final class PassedOverText {
  private static final int MOST_NAMED = 100;

  private PassedOverText() {}

  /** A sentence for each thing that may hide a difference. */
  public static List<String> doubts(Comparison comparison, boolean all) {
    return doubts(comparison.passedOver(), all);
  }

  /** The same of some things. */
  public static List<String> doubts(List<PassedOver> things, boolean all) {
    List<PassedOver> doubts = things.stream().filter(PassedOver::isDoubt).toList();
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
  public static List<String> notes(List<PassedOver> things, boolean all) {
    var notes = new ArrayList<String>();
    for (boolean could : List.of(true, false)) {
      List<PassedOver> group =
          things.stream()
              .filter(each -> !each.isDoubt() && each.couldHoldTensors() == could)
              .toList();
      if (!group.isEmpty()) {
        String names =
            group.stream()
                .limit(all ? group.size() : MOST_NAMED)
                .map(PassedOverText::brief)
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
  public static String reason(PassedOver thing) {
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
  static String sentence(PassedOver thing) {
    String when = Wording.when(thing.place());
    String subject;
    if (thing.name().equals(Contents.NAMELESS)) {
      subject = thing.file() + when;
    } else {
      boolean isFile = ("/" + thing.file()).endsWith("/" + thing.name());
      subject = "`" + thing.name() + "`" + when + (isFile ? "" : " in " + thing.file());
    }
    return subject + " " + reason(thing);
  }

  private static String brief(PassedOver thing) {
    Bytes bytes = thing.bytes();
    return "`"
        + thing.name()
        + "`"
        + Wording.when(thing.place())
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
