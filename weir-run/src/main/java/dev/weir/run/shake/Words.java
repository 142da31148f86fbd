package dev.weir.run.shake;

import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A line of output as words, of which those that vary between runs can be left open. */
final class Words {
  static final String NUMBER = "[-+]?(?:[0-9]++(?:[.,:][0-9]++)*+|\\.[0-9]++)(?:[eE][-+]?[0-9]++)?";

  private static final Pattern WORD =
      Pattern.compile("0[xX]\\p{XDigit}++|" + NUMBER + "|[\\p{L}_]++|\\S");

  private Words() {}

  static List<String> of(String line) {
    return WORD.matcher(line).results().map(MatchResult::group).toList();
  }

  /**
   * Whether a line has all the words on which some others agree: each in its place if those are
   * equally long, and otherwise at its two ends.
   */
  static boolean fit(String line, List<String> others) {
    List<String> words = of(line);
    List<List<String>> known = others.stream().map(Words::of).toList();
    List<String> first = known.getFirst();
    if (known.stream().allMatch(each -> each.size() == first.size())) {
      return words.size() == first.size()
          && IntStream.range(0, first.size())
              .allMatch(i -> !agree(known, i) || first.get(i).equals(words.get(i)));
    }
    return startsAlike(words, known)
        && startsAlike(words.reversed(), known.stream().map(List::reversed).toList());
  }

  /** Equal for lines that differ only in their numbers and their spacing. */
  static String shape(String line) {
    return of(line).stream()
        .filter(word -> word.chars().noneMatch(Character::isDigit))
        .collect(Collectors.joining(" "));
  }

  private static boolean startsAlike(List<String> words, List<List<String>> known) {
    for (int i = 0; agree(known, i); i++) {
      if (i == words.size() || !words.get(i).equals(known.getFirst().get(i))) {
        return false;
      }
    }
    return true;
  }

  private static boolean agree(List<List<String>> lines, int i) {
    return lines.stream()
        .allMatch(each -> i < each.size() && each.get(i).equals(lines.getFirst().get(i)));
  }
}
