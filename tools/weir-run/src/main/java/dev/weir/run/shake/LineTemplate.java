package dev.weir.run.shake;

import java.util.Collection;
import java.util.DoubleSummaryStatistics;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Splits lines of {@link CapturedOutput} into words, and finds which words several lines share. */
final class LineTemplate {
  /** A comma or a colon ends it, since what follows may be another value. */
  private static final String NUMBER =
      "[-+]?(?:[0-9]++(?:\\.[0-9]++)?+|\\.[0-9]++)(?:[eE][-+]?[0-9]++)?";

  private static final Pattern WORD =
      Pattern.compile("0[xX]\\p{XDigit}++|" + NUMBER + "|[A-Za-z_\\x80-\\xFF]++|\\S");
  private static final Pattern A_NUMBER = Pattern.compile(NUMBER);
  private static final Pattern FIELD = Pattern.compile("[^\\s,;]++");

  /** How much a number must grow from one run to the next to count as growing with time. */
  private static final double GROWTH = 1.5;

  /**
   * A result that varies by so little in program order is still held to within {@link #FAR_OFF}.
   */
  private static final double ROUND_OFF = 1e-4;

  private static final double FAR_OFF = 1e-2;

  /** The words that some lines have in common. */
  static final class CommonWords {
    private final List<List<String>> known;
    private final boolean equallyLong;
    private final boolean[] fromStart;
    private final boolean[] fromEnd;
    private final Set<String> phrases = new HashSet<>();

    CommonWords(Collection<String> lines) {
      known = lines.stream().map(LineTemplate::words).toList();
      equallyLong = known.stream().map(List::size).distinct().count() == 1;
      fromStart = agreement(known);
      fromEnd = agreement(known.stream().map(List::reversed).toList());
      if (!equallyLong) {
        phrases.addAll(phrases(lines.iterator().next()));
        lines.forEach(line -> phrases.retainAll(phrases(line)));
      }
    }

    /**
     * Whether a line has them too: each word at its position if those lines are equally long;
     * otherwise those at the two ends, and the rest anywhere.
     */
    boolean isIn(String line) {
      List<String> words = words(line);
      List<String> first = known.getFirst();
      if (equallyLong) {
        return words.size() == first.size()
            && IntStream.range(0, first.size())
                .allMatch(
                    i ->
                        fromStart[i]
                            ? first.get(i).equals(words.get(i))
                            : !exceedsRoundOff(i, words.get(i)));
      }
      return startsAlike(words, first, fromStart)
          && startsAlike(words.reversed(), first.reversed(), fromEnd)
          && phrases(line).containsAll(phrases);
    }

    /** Whether the lines differ here only in a fraction's last digits, and a word is far off. */
    private boolean exceedsRoundOff(int place, String word) {
      List<String> seen = known.stream().map(words -> words.get(place)).toList();
      if (!seen.stream().allMatch(each -> each.contains(".") && A_NUMBER.matcher(each).matches())) {
        return false;
      }
      DoubleSummaryStatistics values =
          seen.stream().mapToDouble(Double::parseDouble).summaryStatistics();
      double size = Math.abs(values.getAverage());
      return values.getMax() - values.getMin() <= ROUND_OFF * size
          && (!A_NUMBER.matcher(word).matches()
              || Math.abs(Double.parseDouble(word) - values.getAverage()) > FAR_OFF * size);
    }

    private static boolean[] agreement(List<List<String>> lines) {
      List<String> first = lines.getFirst();
      boolean[] agreed = new boolean[first.size()];
      for (int i = 0; i < agreed.length; i++) {
        int at = i;
        agreed[i] =
            lines.stream().allMatch(each -> at < each.size() && each.get(at).equals(first.get(at)));
      }
      return agreed;
    }

    private static boolean startsAlike(List<String> words, List<String> first, boolean[] agreed) {
      for (int i = 0; i < agreed.length && agreed[i]; i++) {
        if (i == words.size() || !words.get(i).equals(first.get(i))) {
          return false;
        }
      }
      return true;
    }

    /** What stands between separators, and each two words in a row. */
    private static Set<String> phrases(String line) {
      Set<String> phrases =
          FIELD
              .matcher(line)
              .results()
              .map(MatchResult::group)
              .collect(Collectors.toCollection(HashSet::new));
      List<String> words = words(line);
      for (int i = 1; i < words.size(); i++) {
        phrases.add(words.get(i - 1) + " " + words.get(i));
      }
      return phrases;
    }
  }

  private LineTemplate() {}

  static List<String> words(String line) {
    return WORD.matcher(line).results().map(MatchResult::group).toList();
  }

  /** Equal for lines that differ only in their numbers and their spacing. */
  static String shape(String line) {
    return words(line).stream()
        .filter(word -> word.chars().noneMatch(Character::isDigit))
        .collect(Collectors.joining(" "));
  }

  /** A line with those of its numbers replaced that grow from each of some others to the next. */
  static String withGrowing(String line, List<String> others) {
    List<MatchResult> words = WORD.matcher(line).results().toList();
    List<List<String>> series = others.stream().map(LineTemplate::words).toList();
    if (series.stream().anyMatch(each -> each.size() != words.size())) {
      return line;
    }
    var changed = new StringBuilder(line);
    for (int i = words.size() - 1; i >= 0; i--) {
      int at = i;
      List<String> values = series.stream().map(each -> each.get(at)).toList();
      if (grows(values)) {
        changed.replace(words.get(i).start(), words.get(i).end(), values.getLast());
      }
    }
    return changed.toString();
  }

  private static boolean grows(List<String> words) {
    if (!words.stream().allMatch(A_NUMBER.asMatchPredicate())) {
      return false;
    }
    double[] values = words.stream().mapToDouble(Double::parseDouble).toArray();
    return values[0] > 0
        && IntStream.range(1, values.length).allMatch(i -> values[i] >= GROWTH * values[i - 1]);
  }
}
