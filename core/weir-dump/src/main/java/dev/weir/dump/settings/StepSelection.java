package dev.weir.dump.settings;

import java.util.BitSet;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An immutable set of steps, written as in {@code 1,2,10-12}. */
public final class StepSelection {
  /** No step. */
  public static final StepSelection NONE = new StepSelection(new BitSet(), "");

  private static final int MAX_STEP = 100_000_000;
  private static final int MAX_COUNT = 1_000_000;
  private static final Pattern RANGE = Pattern.compile("([0-9]{1,9})(?: *- *([0-9]{1,9}))?");

  private final BitSet steps;
  private final String text;

  private StepSelection(BitSet steps, String text) {
    this.steps = steps;
    this.text = text;
  }

  /** Parses steps and ranges, and rejects any step before {@code first}. */
  public static StepSelection parse(String text, int first) {
    var steps = new BitSet();
    for (String part : text.split(",", -1)) {
      Matcher range = RANGE.matcher(part.strip());
      if (!range.matches()) {
        throw new IllegalArgumentException("`" + text + "` is not steps, such as 1,2 or 10-12");
      }
      int from = Integer.parseInt(range.group(1));
      int to = range.group(2) == null ? from : Integer.parseInt(range.group(2));
      if (from < first || to > MAX_STEP) {
        throw new IllegalArgumentException(
            "`%s` is out of range: steps are counted from %s, up to %s"
                .formatted(part, first, MAX_STEP));
      }
      if (to < from) {
        throw new IllegalArgumentException("the steps `" + part + "` run backwards");
      }
      steps.set(from, to + 1);
    }
    if (steps.cardinality() > MAX_COUNT) {
      throw new IllegalArgumentException("`" + text + "` is more than " + MAX_COUNT + " steps");
    }
    return new StepSelection(steps, text.replace(" ", ""));
  }

  /** Whether a step is selected. */
  public boolean contains(int step) {
    return step >= 0 && steps.get(step);
  }

  /** The selected steps, in ascending order. */
  public List<Integer> toList() {
    return steps.stream().boxed().toList();
  }

  @Override
  public String toString() {
    return text;
  }
}
