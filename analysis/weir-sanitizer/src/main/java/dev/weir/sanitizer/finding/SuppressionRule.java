package dev.weir.sanitizer.finding;

import dev.weir.base.text.Glob;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One line of a suppression file: terms that must all match. */
public final class SuppressionRule {
  private final List<Glob> kinds = new ArrayList<>();
  private final List<Glob> names = new ArrayList<>();
  private final List<Glob> sites = new ArrayList<>();

  private SuppressionRule() {}

  /**
   * Parses one line. A blank line or a comment has no rule.
   *
   * @throws IllegalArgumentException with the cause, if the line is malformed
   */
  public static Optional<SuppressionRule> parse(String line) {
    var rule = new SuppressionRule();
    var terms = new RuleLexer(line);
    if (!terms.hasNext()) {
      return Optional.empty();
    }
    while (terms.hasNext()) {
      String key = terms.key();
      switch (key) {
        case "kind" -> rule.kinds.add(requireKind(terms.value()));
        case "name" -> rule.names.add(terms.value());
        case "site" -> rule.sites.add(terms.value());
        default ->
            throw new IllegalArgumentException(
                "`" + key + "` is not a key; use kind=, name= or site=");
      }
    }
    if (rule.kinds.size() > 1) {
      throw new IllegalArgumentException(
          "a finding has one kind; write a rule for each on its own line");
    }
    return Optional.of(rule);
  }

  private static Glob requireKind(Glob glob) {
    for (FindingKind kind : FindingKind.values()) {
      if (glob.matches(kind.toString(), 0)) {
        return glob;
      }
    }
    throw new IllegalArgumentException(
        "`%s` is not a kind of finding; the kinds are %s"
            .formatted(String.join("*", glob.parts()), Arrays.toString(FindingKind.values())));
  }

  /** Whether every term matches one side or the other. */
  public boolean matches(
      FindingKind kind, Call call, @Nullable Call other, @Nullable String buffer) {
    for (Glob glob : kinds) {
      if (!glob.matches(kind.toString(), 0)) {
        return false;
      }
    }
    for (Glob glob : names) {
      if (!matchesName(glob, buffer)
          && !matchesName(glob, call.name())
          && (other == null || !matchesName(glob, other.name()))) {
        return false;
      }
    }
    for (Glob glob : sites) {
      if (!matchesSite(glob, call) && (other == null || !matchesSite(glob, other))) {
        return false;
      }
    }
    return true;
  }

  private static boolean matchesName(Glob glob, @Nullable String name) {
    return name != null && (glob.matches(name, 0) || glob.matches(Phrases.withoutSerial(name), 0));
  }

  /** A frame matches with or without its leading folders, and with or without its line number. */
  private static boolean matchesSite(Glob glob, Call call) {
    for (String frame : call.site()) {
      String file = Phrases.withoutLine(frame);
      int start = 0;
      do {
        if (glob.matches(frame, start) || glob.matches(file, start)) {
          return true;
        }
        start = frame.indexOf('/', start) + 1;
      } while (start > 0);
    }
    return false;
  }

  /** The text of a rule that matches the finding. */
  public static String textFor(Finding finding) {
    var terms = new LinkedHashSet<String>();
    terms.add("kind=" + finding.kind());
    boolean hasCallSite = false;
    for (Call call : Arrays.asList(finding.call(), finding.other())) {
      if (call != null && !call.site().isEmpty()) {
        hasCallSite = true;
        terms.add("site=" + RuleLexer.quote(call.site().getFirst()));
      } else if (call != null && call.name() != null) {
        terms.add("name=" + RuleLexer.quote(call.name()));
      }
    }
    if (!hasCallSite && finding.buffer() != null) {
      terms.add("name=" + RuleLexer.quote(finding.buffer()));
    }
    return String.join(" ", terms);
  }
}
