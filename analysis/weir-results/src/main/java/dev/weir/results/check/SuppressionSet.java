package dev.weir.results.check;

import dev.weir.base.file.RuleFile;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.SuppressionRule;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Suppression rules together with their source lines. A run stores the lines in {@code
 * findings.json}, so that checking it again applies the same rules.
 *
 * @param lines one rule each, without blank lines and comment lines
 */
public record SuppressionSet(Suppressions rules, List<String> lines) {
  /** Silences nothing. */
  public static final SuppressionSet NONE = new SuppressionSet(Suppressions.NONE, List.of());

  /**
   * Reads the rules of all of these files.
   *
   * @throws IOException naming the file and the line, if a rule is malformed
   */
  public static SuppressionSet read(List<Path> files) throws IOException {
    SuppressionSet all = NONE;
    for (Path file : files) {
      try {
        all = all.and(parse(RuleFile.read(file), file.toString()));
      } catch (IllegalArgumentException malformed) {
        throw new IOException(malformed.getMessage(), malformed);
      }
    }
    return all;
  }

  /**
   * Parses rules from a text that error messages call {@code name}.
   *
   * @throws IOException naming the line, if a rule is malformed
   */
  public static SuppressionSet parse(String text, String name) throws IOException {
    try {
      var lines = new ArrayList<String>();
      RuleFile.forEachLine(
          text, name, (line, _) -> SuppressionRule.parse(line).ifPresent(_ -> lines.add(line)));
      return new SuppressionSet(Suppressions.parse(text, name), List.copyOf(lines));
    } catch (IllegalArgumentException malformed) {
      throw new IOException(malformed.getMessage(), malformed);
    }
  }

  /** The rules of both. */
  public SuppressionSet and(SuppressionSet other) {
    return new SuppressionSet(
        rules.and(other.rules), Stream.concat(lines.stream(), other.lines.stream()).toList());
  }

  /** Whether a rule matches the first occurrence of a finding, which is the one it describes. */
  public boolean matchesFirstOccurrence(Finding finding) {
    return rules.matches(finding.kind(), finding.call(), finding.other(), finding.buffer());
  }
}
