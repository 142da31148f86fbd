package dev.weir.diff.checkpoint;

import dev.weir.diff.checkpoint.Weight.Basis;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Writes the {@code --rename} options that give the inferred pairs, and tries them on all names.
 */
final class RenameWriter {
  private static final Pattern SPECIAL = Pattern.compile("[\\p{Punct}&&[^_/:]]");
  private static final Pattern TOKEN = Pattern.compile("[0-9]+|[^0-9]+");
  private static final Pattern UNWRITABLE = Pattern.compile("[=\\p{C}]");

  private record Rule(String regex, String replacement) {}

  private final List<Weight> actual;
  private final Set<String> expectedNames = new HashSet<>();
  private final List<Rule> rules = new ArrayList<>();
  private List<String> names;

  private RenameWriter(WeightSets weights) {
    actual = weights.actual;
    weights.expected.forEach(each -> expectedNames.add(each.name.text()));
    names = actual.stream().map(each -> each.name.text()).toList();
  }

  /** The options, quoted for a shell; empty if none are needed, or if a few do not suffice. */
  static Optional<String> optionsFor(WeightSets weights, int maxRules) {
    var writer = new RenameWriter(weights);
    return writer.write(maxRules) && !writer.rules.isEmpty()
        ? Optional.of(
            writer.rules.stream()
                .map(each -> (each.regex + "=" + each.replacement).replace("'", "'\\''"))
                .collect(Collectors.joining("' --rename '", "--rename '", "'")))
        : Optional.empty();
  }

  private boolean write(int maxRules) {
    for (String wrapper : WeightName.WRAPPERS) {
      String inner = "." + wrapper + ".";
      if (names.stream().anyMatch(name -> name.contains(inner))
          && expectedNames.stream().noneMatch(name -> name.contains(wrapper))) {
        add(new Rule("\\b" + wrapper + "\\.", ""));
      }
    }
    for (int i = 0; i < names.size(); i++) {
      if (isWrong(i, names.get(i))) {
        if (rules.size() >= maxRules || UNWRITABLE.matcher(names.get(i) + target(i)).find()) {
          return false;
        }
        Rule best = null;
        long most = 0;
        for (Rule rule : candidates(names.get(i), target(i))) {
          long fixed = fixedBy(rule, i);
          if (fixed > most) {
            best = rule;
            most = fixed;
          }
        }
        if (best == null) {
          return false;
        }
        add(best);
      }
    }
    return new HashSet<>(names).size() == names.size();
  }

  /** The rules that may turn one name into another, the most general first. */
  private static List<Rule> candidates(String from, String to) {
    int end = 0;
    for (int i = 1; i <= Math.min(from.length(), to.length()); i++) {
      int own = from.length() - i;
      if (from.charAt(own) != to.charAt(to.length() - i)) {
        break;
      }
      end = startsSegment(from, own) && startsSegment(to, to.length() - i) ? i : end;
    }
    String head = from.substring(0, from.length() - end);
    String newHead = to.substring(0, to.length() - end);
    int start = 0;
    for (int i = 0;
        i < Math.min(head.length(), newHead.length()) && from.charAt(i) == to.charAt(i);
        i++) {
      start = startsSegment(from, i + 1) ? i + 1 : start;
    }
    var rules = new ArrayList<Rule>();
    rules.add(new Rule("^" + escaped(head), Matcher.quoteReplacement(newHead)));
    if (head.isEmpty()) {
      // A prefix that only some top-level modules have.
      String first = from.substring(0, from.indexOf('.') + 1);
      rules.add(new Rule("^" + escaped(first), Matcher.quoteReplacement(newHead + first)));
    }
    if (start < head.length()) {
      rules.add(
          new Rule(
              escaped(head.substring(start)), Matcher.quoteReplacement(newHead.substring(start))));
    }
    rules.add(new Rule("/", "."));
    rules.add(new Rule("\\.", "/"));
    rules.add(withIndices(head, newHead, ""));
    rules.add(withIndices(from, to, "$"));
    rules.add(new Rule("^" + escaped(from) + "$", Matcher.quoteReplacement(to)));
    return rules;
  }

  /** A rule that carries over each number that both names have, in order. */
  private static Rule withIndices(String from, String to, String anchor) {
    List<String> targets = TOKEN.matcher(to).results().map(each -> each.group()).toList();
    var replacement = new ArrayList<>(targets.stream().map(Matcher::quoteReplacement).toList());
    var regex = new StringBuilder("^");
    int next = 0;
    int groups = 0;
    for (String token : TOKEN.matcher(from).results().map(each -> each.group()).toList()) {
      int at = targets.subList(next, targets.size()).indexOf(token);
      if (at >= 0 && Character.isDigit(token.charAt(0))) {
        regex.append("(\\d+)");
        replacement.set(next + at, "$" + ++groups);
        next += at + 1;
      } else {
        regex.append(escaped(token));
      }
    }
    return new Rule(regex + anchor, String.join("", replacement));
  }

  /**
   * The names that a rule makes right; none if it does not fix the given one, or spoils another.
   */
  private long fixedBy(Rule rule, int wanted) {
    List<String> after = applied(rule);
    int[] changed =
        IntStream.range(0, names.size()).filter(i -> !after.get(i).equals(names.get(i))).toArray();
    boolean spoils =
        IntStream.of(changed)
            .anyMatch(
                i ->
                    actual.get(i).isFree()
                        ? expectedNames.contains(after.get(i))
                        : !after.get(i).equals(target(i)));
    return spoils || isWrong(wanted, after.get(wanted))
        ? 0
        : IntStream.of(changed).filter(i -> !actual.get(i).isFree()).count();
  }

  private void add(Rule rule) {
    rules.add(rule);
    names = applied(rule);
  }

  private List<String> applied(Rule rule) {
    Pattern pattern = Pattern.compile(rule.regex);
    return names.stream().map(name -> pattern.matcher(name).replaceAll(rule.replacement)).toList();
  }

  private boolean isWrong(int index, String name) {
    Weight weight = actual.get(index);
    return !weight.isFree()
        && !name.equals(target(index))
        && !(weight.isPairedBy(Basis.NAME) && name.equals(weight.name.text()));
  }

  private String target(int index) {
    return actual.get(index).partner().name.text();
  }

  private static boolean startsSegment(String name, int at) {
    return at == 0 || name.charAt(at - 1) == '.' || name.charAt(at - 1) == '/';
  }

  private static String escaped(String text) {
    return SPECIAL.matcher(text).replaceAll("\\\\$0");
  }
}
