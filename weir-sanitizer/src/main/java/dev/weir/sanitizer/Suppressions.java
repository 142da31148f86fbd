package dev.weir.sanitizer;

import dev.weir.sanitizer.finding.Rule;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rules that silence known findings, one to a line; {@code docs/suppressions.md} has the details.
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
  public static final Suppressions NONE = new Suppressions(List.of());

  private static final int MAX_FILE_BYTES = 16 << 20;

  private final List<Rule> rules;

  private Suppressions(List<Rule> rules) {
    this.rules = rules;
  }

  /**
   * Reads a file of rules: UTF-8, or UTF-16 with a byte-order mark.
   *
   * @throws IllegalArgumentException naming the file, the line and the cause, if a rule is broken
   */
  public static Suppressions read(Path file) throws IOException {
    byte[] bytes;
    try (var in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_FILE_BYTES + 1);
    }
    if (bytes.length > MAX_FILE_BYTES) {
      throw new IllegalArgumentException(file + ": is larger than the limit of 16 MiB");
    }
    boolean wide = bytes.length >= 2 && (bytes[0] ^ bytes[1]) == 1 && (bytes[0] | 1) == -1;
    var decoder = (wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).newDecoder();
    var text = CharBuffer.allocate(bytes.length);
    if (decoder.decode(ByteBuffer.wrap(bytes), text, true).isError()) {
      long line = text.flip().chars().filter(c -> c == '\n').count() + 1;
      throw new IllegalArgumentException(
          file + ": line " + line + ": is not UTF-8; save the file as UTF-8");
    }
    return parse(text.flip().toString(), file.toString());
  }

  /**
   * Parses rules from a text that error messages call {@code name}.
   *
   * @throws IllegalArgumentException naming the line and the cause, if a rule is broken
   */
  public static Suppressions parse(String text, String name) {
    var rules = new ArrayList<Rule>();
    List<String> lines = (text.startsWith("\uFEFF") ? text.substring(1) : text).lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      try {
        Rule.parse(lines.get(i)).ifPresent(rules::add);
      } catch (IllegalArgumentException broken) {
        throw new IllegalArgumentException(
            name + ": line " + (i + 1) + ": " + broken.getMessage(), broken);
      }
    }
    return new Suppressions(List.copyOf(rules));
  }

  /** The rules of both. */
  public Suppressions and(Suppressions other) {
    var both = new ArrayList<>(rules);
    both.addAll(other.rules);
    return new Suppressions(List.copyOf(both));
  }

  /** Whether a rule silences a finding with these parts. */
  public boolean matches(
      FindingKind kind, Call call, @Nullable Call other, @Nullable String buffer) {
    for (Rule rule : rules) {
      if (rule.matches(kind, call, other, buffer)) {
        return true;
      }
    }
    return false;
  }

  /** A rule that silences this finding, and as little else as its sites and names allow. */
  public static String ruleFor(Finding finding) {
    return Rule.describing(finding);
  }
}
