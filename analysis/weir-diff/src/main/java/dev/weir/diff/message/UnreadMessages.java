package dev.weir.diff.message;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.result.UnreadInput.ByteComparison;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Formats the sentences about unread input. Long lists are truncated unless {@code all} is set. */
public final class UnreadMessages {
  private static final int MAX_NAMED = 100;

  private UnreadMessages() {}

  /** A sentence for each unread input of a comparison that may hide a difference. */
  public static List<String> unverified(Comparison comparison, boolean all) {
    return unverified(comparison.unread(), all);
  }

  /** A sentence for each of these inputs that may hide a difference. */
  public static List<String> unverified(List<UnreadInput> inputs, boolean all) {
    List<UnreadInput> unverified = inputs.stream().filter(UnreadInput::isUnverified).toList();
    var lines = new ArrayList<String>();
    unverified.stream()
        .limit(all ? unverified.size() : MAX_NAMED)
        .forEach(each -> lines.add(sentence(each)));
    if (lines.size() < unverified.size()) {
      lines.add(remainder(unverified.size() - lines.size()));
    }
    return lines;
  }

  /** One sentence for the inputs whose bytes are equal, and one for those that hold no tensors. */
  public static List<String> notes(List<UnreadInput> inputs, boolean all) {
    var notes = new ArrayList<String>();
    for (boolean couldHoldTensors : List.of(true, false)) {
      List<UnreadInput> group =
          inputs.stream()
              .filter(each -> !each.isUnverified() && each.couldHoldTensors() == couldHoldTensors)
              .toList();
      if (!group.isEmpty()) {
        String names =
            group.stream()
                .limit(all ? group.size() : MAX_NAMED)
                .map(UnreadMessages::brief)
                .collect(Collectors.joining(", "));
        notes.add(
            (couldHoldTensors
                    ? "not read, but equal byte for byte: "
                    : "passed over, with no tensors to compare: ")
                + names
                + (all || group.size() <= MAX_NAMED
                    ? ""
                    : " " + remainder(group.size() - MAX_NAMED)));
      }
    }
    return notes;
  }

  /** Why an input was not read, and how its bytes compare. */
  public static String reason(UnreadInput input) {
    return input.reason()
        + switch (input.bytes()) {
          case null -> "";
          case EQUAL -> "; its bytes are equal";
          case DIFFERENT -> "; its bytes differ";
          case ONLY_EXPECTED -> "; only the expected side has it";
          case ONLY_ACTUAL -> "; only the actual side has it";
          case UNKNOWN -> "";
        };
  }

  /** An input's name and location, followed by its {@link #reason}. */
  static String sentence(UnreadInput input) {
    String when = DiffMessages.stepAndRank(input.position());
    String subject;
    if (input.name().equals(TensorFileContents.NAMELESS)) {
      subject = input.file() + when;
    } else {
      boolean isFile = ("/" + input.file()).endsWith("/" + input.name());
      subject = "`" + input.name() + "`" + when + (isFile ? "" : " in " + input.file());
    }
    return subject + " " + reason(input);
  }

  private static String brief(UnreadInput input) {
    ByteComparison bytes = input.bytes();
    return "`"
        + input.name()
        + "`"
        + DiffMessages.stepAndRank(input.position())
        + switch (bytes) {
          case null -> "";
          case DIFFERENT -> " (differs)";
          case ONLY_EXPECTED -> " (only expected)";
          case ONLY_ACTUAL -> " (only actual)";
          case EQUAL, UNKNOWN -> "";
        };
  }

  private static String remainder(int count) {
    return "and " + count + " more, which --format json lists";
  }
}
