package dev.weir.sanitizer;

import dev.weir.base.file.RuleFile;
import dev.weir.sanitizer.finding.SuppressionRule;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rules that silence known findings, one to a line; {@code docs/reference/suppressions.md} has the
 * details.
 *
 * <pre>
 * # Every term of a rule must match.
 * kind=race name=blur site=Pipeline.java:31
 * kind=leak site="third party/*"
 * </pre>
 *
 * <p>Immutable.
 */
public final class Suppressions {
  /** Silences nothing. */
  public static final Suppressions NONE = new Suppressions(List.of(), "");

  private final List<SuppressionRule> rules;

  private final String text;

  private Suppressions(List<SuppressionRule> rules, String text) {
    this.rules = rules;
    this.text = text;
  }

  /**
   * Reads a file of rules: UTF-8, or UTF-16 with a byte-order mark.
   *
   * @throws IllegalArgumentException naming the file, the line and the cause, if a rule is
   *     malformed
   */
  public static Suppressions read(Path file) throws IOException {
    return parse(RuleFile.read(file), file.toString());
  }

  /**
   * Parses rules from a text that error messages call {@code name}.
   *
   * @throws IllegalArgumentException naming the line and the cause, if a rule is malformed
   */
  public static Suppressions parse(String text, String name) {
    var rules = new ArrayList<SuppressionRule>();
    var lines = new StringBuilder();
    RuleFile.forEachLine(
        text,
        name,
        (line, _) ->
            SuppressionRule.parse(line)
                .ifPresent(
                    rule -> {
                      rules.add(rule);
                      lines.append(line).append('\n');
                    }));
    return new Suppressions(List.copyOf(rules), lines.toString());
  }

  /** The rules of both. */
  public Suppressions and(Suppressions other) {
    var both = new ArrayList<>(rules);
    both.addAll(other.rules);
    return new Suppressions(List.copyOf(both), text + other.text);
  }

  /** Whether a rule silences a finding with these parts. */
  public boolean matches(
      FindingKind kind, Call call, @Nullable Call other, @Nullable String buffer) {
    for (SuppressionRule rule : rules) {
      if (rule.matches(kind, call, other, buffer)) {
        return true;
      }
    }
    return false;
  }

  /** A rule that silences this finding, and as little else as its call sites and names allow. */
  public static String ruleFor(Finding finding) {
    return SuppressionRule.textFor(finding);
  }

  /** The rules, one to a line, as {@link #parse} reads them. */
  @Override
  public String toString() {
    return text;
  }
}
